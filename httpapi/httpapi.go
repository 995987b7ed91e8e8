// Package httpapi is the desk's one HTTP handler: the guards that every request passes, and the
// owner's API. It translates calls into the desk's commands and queries, and holds no rules.
package httpapi

import (
	"cmp"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/journal"
)

// OwnerBodyBytes bounds a request of the owner: room to approve 100 plans of 200 lines at once.
const OwnerBodyBytes = 32 << 20

// Config wires the handler. A nil handler or link is a part that this desk does not serve.
type Config struct {
	Desk    *desk.Desk
	Journal *journal.Journal
	DataDir string
	// OwnerToken opens the API. If it is empty, nothing does.
	OwnerToken string
	Version    string
	// URL is the base URL on loopback. PublicURL, if set, is the one other that is answered.
	URL, PublicURL          string
	MCP, Workspace, Metrics http.Handler
	SignInLink              func(viewer bool) string
	EnrollLink              func() string
	Logger                  *slog.Logger
	// Unsigned and Offered are the workspace's drafts and new passkeys that wait for a first signature.
	Unsigned func() []desk.Draft
	Offered  func() []domain.OwnerKey
}

type server struct {
	Config
	guard guard
	api   func() http.Handler // built on first use, which keeps its reflection out of start-up
}

// New serves /mcp, /api/v1, /healthz and /metrics, and leaves every other path to the workspace.
func New(config Config) http.Handler {
	missing := http.Handler(http.HandlerFunc(notFound))
	config.MCP, config.Workspace, config.Metrics = cmp.Or(config.MCP, missing), cmp.Or(config.Workspace, missing), cmp.Or(config.Metrics, missing)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &server{
		Config: config, guard: newGuard(config.PublicURL, config.OwnerToken),
		api: sync.OnceValue(func() http.Handler { return newAPI(config) }),
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	next, refusal := s.admit(w, r)
	if refusal != nil {
		refusal.write(w)
		return
	}
	next.ServeHTTP(w, r)
}

// admit runs the guards and picks the handler.
func (s *server) admit(w http.ResponseWriter, r *http.Request) (http.Handler, *failure) {
	if refusal := s.guard.checkSite(r); refusal != nil {
		return nil, refusal
	}
	switch path := r.URL.Path; {
	case path == "/mcp" || path == "/mcp/":
		return s.MCP, bufferBody(w, r, s.Desk.Limits.BodyBytes)
	case path == "/healthz":
		return http.HandlerFunc(s.health), nil
	case path == "/metrics" && fromThisMachine(r):
		return s.Metrics, nil
	case path == "/metrics":
		return s.Metrics, s.guard.checkOwner(r)
	case path == "/api" || strings.HasPrefix(path, "/api/"):
		if !isLoopback(r.Host) {
			return nil, refuse(http.StatusForbidden, domain.Unauthorized, "the owner's API is served on loopback only, not under the public URL")
		}
		if refusal := s.guard.checkOwner(r); refusal != nil && path != client.Prefix+openAPIPath {
			return nil, refusal
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		return s.api(), limitBody(w, r, OwnerBodyBytes)
	}
	return s.Workspace, limitBody(w, r, OwnerBodyBytes)
}

func (s *server) health(w http.ResponseWriter, _ *http.Request) {
	if err := s.Journal.Trouble(); err != nil {
		refuse(http.StatusServiceUnavailable, domain.DeskUnavailable, "%v", err).write(w)
		return
	}
	writeJSON(w, http.StatusOK, struct {
		Status string `json:"status"`
	}{"ok"})
}

func notFound(w http.ResponseWriter, r *http.Request) {
	refuse(http.StatusNotFound, domain.NotFound, "there is no %s %s; %s lists the routes", r.Method, domain.Quote(r.URL.Path), client.Prefix+openAPIPath).write(w)
}
