package workspace_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/httpapi/workspace"
)

func TestALinkSurvivesAPreviewAndWorksOnce(t *testing.T) {
	s, _ := withBuyer(t)
	link, previewer := s.link(false), s.stranger()
	previewer.get(link).expect(t, http.StatusOK, "Open the workspace")
	previewer.get("/").expect(t, http.StatusUnauthorized, "mandate open")
	owner := s.stranger()
	owner.post(link).expect(t, http.StatusOK, "Inbox")
	owner.get(link).expect(t, http.StatusOK, "has been used", "still signed in")
	previewer.post(link).expect(t, http.StatusUnauthorized, "has been used")
	previewer.get("/").expect(t, http.StatusUnauthorized)
}

func TestLinksAndSessionsExpire(t *testing.T) {
	s, _ := withBuyer(t)
	owner, link := s.signIn(false), s.link(false)
	s.Advance(15 * time.Minute)
	s.stranger().post(link).expect(t, http.StatusUnauthorized, "expired")
	owner.get("/").expect(t, http.StatusOK)
	s.Advance(12 * time.Hour)
	owner.get("/").expect(t, http.StatusUnauthorized)
}

func TestSessionsAreBoundedAndViewersCannotCrowdOutTheOwner(t *testing.T) {
	s, _ := withBuyer(t)
	owner, first := s.signIn(false), s.signIn(true)
	for range 64 {
		s.signIn(true)
	}
	first.get("/").expect(t, http.StatusUnauthorized)
	owner.get("/").expect(t, http.StatusOK)
}

func TestSigningOutEndsTheSessionOnTheServer(t *testing.T) {
	s, _ := withBuyer(t)
	owner, copied := s.signIn(false), s.stranger()
	home := httptest.NewRequest(http.MethodGet, s.url, nil).URL
	copied.Jar.SetCookies(home, owner.Jar.Cookies(home))
	copied.get("/").expect(t, http.StatusOK)
	owner.post("/signout")
	copied.get("/").expect(t, http.StatusUnauthorized)
}

func TestSigningInLandsOnThePageThatWasAskedForAndOnNoOtherSite(t *testing.T) {
	s, _ := withBuyer(t)
	s.Request("buyer", "invoice", "Supplier", "30")
	v := s.stranger()
	if text := v.get("/operations/buyer/invoice").expect(t, http.StatusUnauthorized).text(); strings.Contains(text, "30 MDT") {
		t.Fatal("a stranger saw the request")
	}
	if landed := v.post(s.link(false)); landed.path != "/operations/buyer/invoice" {
		t.Fatalf("landed on %s", landed.path)
	}
	for _, planted := range []string{"//other.localhost", "/%5Cother.localhost", "http://other.localhost", "/%09/other.localhost"} {
		request, reply := httptest.NewRequest(http.MethodPost, s.url+s.link(false), nil), httptest.NewRecorder()
		request.AddCookie(&http.Cookie{Name: "mandate_next_" + request.URL.Port(), Value: planted})
		if s.ws.ServeHTTP(reply, request); reply.Header().Get("Location") != "/" {
			t.Errorf("%s led to %s", planted, reply.Header().Get("Location"))
		}
	}
}

func TestOnlyTheOwnersOwnBrowserChangesAnything(t *testing.T) {
	s, mandate := withBuyer(t)
	request := s.Request("buyer", "invoice", "Supplier", "30")
	viewer, leaked, head := s.signIn(true), s.signIn(false), s.Journal.Synced()
	leaked.seal = "" // another port of localhost is sent the cookie, but cannot read the seal
	fill := strings.NewReplacer("/mandates/{id}", "/mandates/"+mandate, "{agent}", "buyer", "{name}", "buyer", "{id}", "invoice", "{$}", "")
	for _, pattern := range s.ws.Patterns() {
		method, path, _ := strings.Cut(fill.Replace(pattern), " ")
		if path == "" || path == "/signout" || strings.HasPrefix(path, "/signin") || strings.HasPrefix(path, "/enroll") {
			continue
		}
		s.stranger().do(method, path, "").expect(t, http.StatusUnauthorized, "Sign in")
		if method != http.MethodPost {
			continue
		}
		viewer.post(path, "plan", shown(request)).expect(t, http.StatusForbidden, "only reads")
		if path != "/freeze" {
			leaked.post(path, "plan", shown(request)).expect(t, http.StatusForbidden, "not the browser that signed in")
		}
	}
	if s.Journal.Synced() != head {
		t.Fatal("something was recorded")
	}
	for _, path := range []string{"/", "/operations/buyer/invoice", "/mandates/" + mandate, "/mandates/new", "/agents", "/contacts", "/wallet", "/keys"} {
		if page := viewer.get(path).expect(t, http.StatusOK, "Read only"); strings.Count(page.html, `method="post"`) != 1 {
			t.Errorf("%s offers a viewer more than signing out", path)
		}
	}
	if strings.Contains(s.signIn(false).get("/").html, viewer.seal) {
		t.Error("a page gives the seal away")
	}
	leaked.post("/freeze").expect(t, http.StatusOK, "No agent can spend.")
}

func TestUnderThePublicNameOnlyViewerLinksWork(t *testing.T) {
	s, _ := withBuyer(t, func(c *workspace.Config) { c.PublicURL = "https://Desk.example:443/" })
	send := func(method, address string, header ...string) *httptest.ResponseRecorder {
		request, reply := httptest.NewRequest(method, address, nil), httptest.NewRecorder()
		for i := 0; i < len(header); i += 2 {
			request.Header.Set(header[i], header[i+1])
		}
		s.ws.ServeHTTP(reply, request)
		return reply
	}
	for _, reply := range []*httptest.ResponseRecorder{
		send(http.MethodPost, "https://desk.example"+s.link(false)),
		send(http.MethodPost, "https://desk.example:8443"+s.link(false)),
		send(http.MethodPost, s.url+s.link(false), "X-Forwarded-For", "192.0.2.1"),
	} {
		if reply.Code != http.StatusUnauthorized || !strings.Contains(reply.Body.String(), "by passkey only") {
			t.Errorf("an owner's link got %d", reply.Code)
		}
	}
	cookie := send(http.MethodPost, s.ws.SignInLink(true)).Header().Get("Set-Cookie")
	for _, part := range []string{"__Host-mandate_session_", "HttpOnly", "Secure", "SameSite=Lax"} {
		if !strings.Contains(cookie, part) {
			t.Errorf("the viewer's cookie lacks %s: %s", part, cookie)
		}
	}
	local, _, _ := strings.Cut(send(http.MethodPost, s.ws.SignInLink(false)).Header().Get("Set-Cookie"), ";")
	_, token, _ := strings.Cut(local, "=")
	if reply := send(http.MethodGet, "https://desk.example/", "Cookie", "__Host-mandate_session_default="+token); token == "" || reply.Code != http.StatusUnauthorized {
		t.Errorf("the local session %q got %d under the public name", token, reply.Code)
	}
}

func TestTheStreamTellsOfARequestAndEndsAtShutdown(t *testing.T) {
	s, _ := withBuyer(t)
	events := s.signIn(true).listen()
	before := events.next()
	s.Request("buyer", "invoice", "Supplier", "30")
	for pulses := 0; events.next() == before; pulses++ {
		if pulses == 2 {
			t.Fatalf("the stream stays at %s", before)
		}
	}
	s.ws.Close()
	_, err := io.ReadAll(events)
	s.Must(err)
}
