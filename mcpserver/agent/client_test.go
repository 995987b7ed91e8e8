package agent

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/domain"
)

// New opens no connection, so nothing is sent to these addresses.
func TestTheDesksURLIsReadAsPeopleWriteIt(t *testing.T) {
	for typed, want := range map[string]string{
		"http://127.0.0.1:1":           "http://127.0.0.1:1/mcp",
		" \"http://127.0.0.1:1/\"\r\n": "http://127.0.0.1:1/mcp",
		"LOCALHOST:1/mcp":              "http://LOCALHOST:1/mcp",
		"http://[::1]:1/mcp/":          "http://[::1]:1/mcp",
		"https://desk.invalid/team":    "https://desk.invalid/team/mcp",
		"http://desk.invalid":          "",
		"desk.invalid":                 "",
		"http://localhost.invalid":     "",
		"http://127.0.0.1.invalid":     "",
		"http://127.0.0.1@x.invalid":   "",
		"http://127.0.0.1:1/?token=t":  "",
		"":                             "",
	} {
		c, err := New(typed, "token")
		switch {
		case want == "" && (err == nil || domain.AsError(err).Code != domain.InvalidInput):
			t.Errorf("%q was not refused: %v", typed, err)
		case want != "" && (err != nil || c.endpoint != want):
			t.Errorf("%q gave %+v (%v)", typed, c, err)
		case want != "" && (c.transport.Proxy != nil) != strings.HasPrefix(want, "https"):
			t.Errorf("%q: only a desk beyond loopback may be reached through a proxy", typed)
		}
	}
}

func TestAServerThatIsNoDeskIsUnavailableAndNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	for says, handler := range map[string]http.Handler{
		"redirect": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect),
		"HTTP 404": http.NotFoundHandler(),
		"HTTP 200": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }),
	} {
		server := httptest.NewServer(handler)
		defer server.Close()
		c, err := New(server.URL, "token")
		if err == nil {
			_, err = c.GetContext(t.Context())
		}
		if err == nil || domain.AsError(err).Code != domain.DeskUnavailable || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", says, err)
		}
	}
}
