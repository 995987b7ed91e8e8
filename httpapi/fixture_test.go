package httpapi_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi"
	"github.com/mandate-desk/mandate/httpapi/client"
)

const (
	ownerToken = "the-owner's-token"
	publicURL  = "https://desk.example:8443"
)

// served is a real desk behind the handler. MCP, the workspace and metrics are stand-ins that
// answer with their name and the body that they got.
type served struct {
	*desktest.Desk
	handler http.Handler
	api     *client.Client
}

func serve(tb testing.TB, adjust ...func(*desk.Config)) *served {
	d := desktest.New(tb, adjust...)
	named := func(name string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(append([]byte(name), body...))
		})
	}
	handler := httpapi.New(httpapi.Config{
		Desk: d.Desk, Journal: d.Journal, DataDir: tb.TempDir(), OwnerToken: ownerToken, Version: "v1.2.3", PublicURL: publicURL,
		MCP: named("mcp"), Workspace: named("workspace"), Metrics: named("metrics"), Logger: slog.New(slog.DiscardHandler),
		SignInLink: func(viewer bool) string { return map[bool]string{false: "owner link", true: "viewer link"}[viewer] },
		EnrollLink: func() string { return "enroll link" },
	})
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	api := client.New(server.URL, ownerToken)
	tb.Cleanup(api.Close)
	return &served{d, handler, api}
}

// ownerRequest is a request as the owner's own tools send it, which a test may then change.
func ownerRequest(method, path, body string) *http.Request {
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.Host, r.RemoteAddr = "localhost:4327", "127.0.0.1:50000"
	r.Header.Set("Authorization", "Bearer "+ownerToken)
	r.Header.Set("Content-Type", "application/json")
	return r
}

// answer hands a request straight to the handler, so no host in it is ever contacted.
func (s *served) answer(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return w
}

func wantRefusal(t *testing.T, w *httptest.ResponseRecorder, status int, code domain.Code, cause string) {
	t.Helper()
	var members map[string]string
	err := json.Unmarshal(w.Body.Bytes(), &members)
	if err != nil || len(members) != 2 || w.Code != status || members["code"] != string(code) || !strings.Contains(members["message"], cause) ||
		w.Header().Get("Content-Type") != "application/json" {
		t.Errorf("got %d %s, want %d %s with %q", w.Code, w.Body, status, code, cause)
	}
}

func wantCode(t *testing.T, err error, code domain.Code) {
	t.Helper()
	if err == nil || domain.AsError(err).Code != code {
		t.Errorf("got %v, want %s", err, code)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// ok is the result of a call that must succeed.
func ok[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}
