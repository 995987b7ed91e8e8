package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/httpapi/client"
)

func TestADumpThatIsCutShortIsNeverASuccess(t *testing.T) {
	const one, two = `{"seq":1,"a":0}` + "\n", `{"seq":2,"a":0}` + "\n"
	cutAfter := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, text)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	}
	reply := func(status int, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, text)
		}
	}
	for name, c := range map[string]struct {
		first, again  http.HandlerFunc
		want, failure string
	}{
		"it resumes":            {cutAfter(one + two[:9]), reply(200, two), one + two, ""},
		"the desk names why":    {cutAfter(one), reply(500, `{"code":"INTERNAL","message":"record 2 is bad"}`), one, "after record 1: record 2 is bad"},
		"it breaks again":       {cutAfter(one), cutAfter(""), one, "cut short after record 1"},
		"it ends within a line": {reply(200, one+two[:9]), reply(200, two[:9]), one, "cut short after record 1"},
	} {
		t.Run(name, func(t *testing.T) {
			// A stand-in for a desk whose connection fails.
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				map[string]http.HandlerFunc{"0": c.first, "1": c.again}[r.URL.Query().Get("after")](w, r)
			}))
			defer server.Close()
			var got strings.Builder
			err := client.New(server.URL, "token").DumpJournal(t.Context(), client.JournalQuery{}, &got)
			if got.String() != c.want || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("got %q and %v; want %q and %q", got.String(), err, c.want, c.failure)
			}
		})
	}
}
