package runner

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
)

func listed(t *testing.T, table string) *tool {
	settings, err := config.Parse("[tools.t]\ndescription = 'd'\n" + table)
	if err != nil {
		t.Fatal(err)
	}
	return &tool{Tool: settings.Tools[0]}
}

func TestNoArgumentLeavesItsPlace(t *testing.T) {
	subject := listed(t, `url = "https://seller.example/v1/{{p}}/price?q={{q}}&fixed=1"
body = '{"outer":{"q":{{q}}},"fixed":1}'
params = { p = {}, q = {} }`)
	pieces := rapid.SampledFrom([]string{"a", "é", ".", "..", "/", `\`, "%2e", "?", "#", "&fixed=2", "@", ":", ";", `"`, "}", " ", "+", "\n", "{{q}}"})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		p, q := text.Draw(t, "p"), text.Draw(t, "q")
		arguments, _ := json.Marshal(map[string]string{"p": p, "q": q})
		order, err := subject.order(string(arguments))
		if err != nil {
			if strings.Trim(p, ". ") != "" && !strings.ContainsAny(p, `/\%`) {
				t.Fatal(err)
			}
			return
		}
		u, err := url.Parse(order.URL)
		if err != nil || u.Host != "seller.example" || u.Path != "/v1/"+p+"/price" || strings.Count(u.Path, "/") != 3 ||
			u.Query().Encode() != (url.Values{"q": {q}, "fixed": {"1"}}).Encode() {
			t.Fatalf("%s: %v", order.URL, err)
		}
		var body struct {
			Outer struct{ Q string }
			Fixed int
		}
		if json.Unmarshal([]byte(order.Body), &body) != nil || body.Outer.Q != q || body.Fixed != 1 {
			t.Fatal(order.Body)
		}
	})
}

func TestArgumentsKeepToTheirTypes(t *testing.T) {
	subject := listed(t, `url = "https://seller.example/"
body = '[{{n}},{{s}}]'
params = { n = { type = "integer" }, s = { values = ["eth"] } }`)
	for arguments, want := range map[string]string{
		`{"n":12345678901234567890123,"s":"eth"}`: `[12345678901234567890123,"eth"]`,
		`{"n":"5","s":"eth"}`:                     `[5,"eth"]`,
		`{"n":"5,6","s":"eth"}`:                   "of type integer",
		`{"n":1.5,"s":"eth"}`:                     "of type integer",
		`{"n":1,"s":null}`:                        "s is required",
		`{"n":1,"s":"btc"}`:                       "must be one of",
		`{"n":1,"s":"eth","url":"x"}`:             `no parameter "url"`,
		`[1]`:                                     "JSON object",
	} {
		order, err := subject.order(arguments)
		if got := order.Body; err == nil && got != want || err != nil && !strings.Contains(domain.AsError(err).Message, want) {
			t.Errorf("%s gave %s, %v; want %s", arguments, got, err, want)
		}
	}
}
