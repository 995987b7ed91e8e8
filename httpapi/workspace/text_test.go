package workspace_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/synthetic"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/workspace"
)

const hostile = "=1+1\"'><img src=x onerror=alert(1)>\u202egnp"

// hostileSite has markup, a formula and a change of direction in a memo, a reference, a name, a
// reason and a token symbol. It returns the pages that show them.
func hostileSite(t *testing.T) (*site, []string) {
	token := domain.SyntheticAsset(hostile, 0)
	d := desktest.New(t, func(c *desk.Config) {
		balance := func(domain.Address) domain.Amount { return domain.NewAmount(100) }
		c.Rails, c.Opening = []desk.Rail{synthetic.New(balance, []domain.Asset{token})}, []domain.Sum{{Asset: token, Amount: domain.NewAmount(100)}}
	})
	d.Agent("buyer")
	_, err := d.NameContact(desktest.Supplier, hostile)
	d.Must(err)
	mandate := d.GrantTerms(desk.Terms{Agent: "buyer", To: []string{desktest.Supplier}, Expires: "7d", Assets: []desk.AssetTerms{{Asset: hostile, Total: "50"}}})
	ask := func(id string) desk.Receipt {
		line := desk.TransferLine{To: desktest.Supplier, Amount: "1", Reference: hostile}
		receipt, err := d.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{OperationID: id, Memo: hostile + strings.Repeat("W", 300), Transfers: []desk.TransferLine{line, line}})
		d.Must(err)
		return receipt
	}
	d.Run(d.Approve(ask("paid")))
	ask("waiting")
	ask("rejected")
	_, err = d.Reject("buyer/rejected", hostile)
	d.Must(err)
	return serve(t, d), []string{
		"/", "/operations", "/operations/buyer/paid", "/operations/buyer/waiting", "/operations/buyer/rejected",
		"/mandates", "/mandates/" + mandate, "/mandates/" + mandate + "/amend", "/contacts", "/wallet",
	}
}

// hostileShop has the same in a seller's reply and its type, and in a run's goal, plan and report, and
// markup in URLs. It returns the pages that show them.
func hostileShop(t *testing.T) (*site, []string) {
	s := openShop(t)
	query := "?q=" + hostileQuery + strings.Repeat("W", 3000)
	s.seller.Next(reply("text/html; "+hostile, "</pre>"+hostile+strings.Repeat("W", 300)))
	s.buy("buyer", "paid", s.seller.URL+"/v2/1"+query)
	s.buy("buyer", "waiting", s.seller.URL+"/v2/9000000"+query)
	s.buy("buyer", "denied", "https://"+strings.Repeat("w", 200)+".example/"+query)
	return s.site, []string{
		"/", "/operations", "/purchases", "/operations/buyer/paid", "/operations/buyer/waiting", "/operations/buyer/denied",
		"/runs", "/runs/" + s.run(hostile, hostile),
	}
}

// hostileQuery has no space, so it stays as it is in a URL.
const hostileQuery = `"'><img/src=x/onerror=alert(1)>`

func TestHostileSellersAndModelsStayText(t *testing.T) {
	s, paths := hostileShop(t)
	owner := s.signIn(false)
	owner.get("/operations/buyer/paid").expect(t, http.StatusOK, "</pre>"+domain.Visible(hostile))
	for _, path := range paths {
		want := hostileQuery
		if strings.HasPrefix(path, "/runs") {
			want = domain.Visible(hostile)
		}
		owner.get(path).expect(t, http.StatusOK, want).isInert(t)
	}
}

func (p page) isInert(t *testing.T) {
	t.Helper()
	if _, content, _ := strings.Cut(p.html, "<main"); strings.Contains(content, "<img") || strings.Contains(p.html, "<img src=x") || strings.Contains(p.html, "\u202e") {
		t.Errorf("%s lets it through", p.path)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	s, paths := hostileSite(t)
	owner := s.signIn(false)
	for _, path := range paths {
		owner.get(path).expect(t, http.StatusOK, domain.Visible(hostile)).isInert(t)
	}
	statement := owner.get("/export/download?month=2027-03").expect(t, http.StatusOK, "1+1")
	if strings.Contains(statement.html, `,"=1+1`) || !strings.Contains(statement.header.Get("Content-Disposition"), "statement-2027-03.csv") {
		t.Errorf("the statement has a formula, or no name: %v\n%s", statement.header, statement.html)
	}
}

func TestPagesLoadNothingInlineOrFromElsewhere(t *testing.T) {
	s, paths := hostileSite(t)
	owner := s.signIn(false)
	for _, path := range append(paths, "/keys", "/health", "/agents", "/export", "/purchases", "/runs", "/nowhere", s.link(false)) {
		page := owner.get(path)
		policy := page.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") || page.header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s has the headers %v", path, page.header)
		}
		for _, banned := range []string{" style=", "<style", "<script>", `src="http`, "ZgotmplZ"} {
			if strings.Contains(page.html, banned) {
				t.Errorf("%s contains %s", path, banned)
			}
		}
	}
}

func TestACutAmountSaysSoAndNeverBecomesZero(t *testing.T) {
	for amount, want := range map[string]string{
		"707.5": "707.5", "0.000001": "0.000001", "12.3456789": "12.345678…", "0.000260487629632352 ETH": "0.000260… ETH", "0.000000000012345": "0.0000000000123…",
	} {
		if got := workspace.Brief(amount); got != want {
			t.Errorf("%s became %s", amount, got)
		}
	}
}
