package workspace

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

type role string

const (
	owner  role = "owner"
	viewer role = "viewer"
)

// session is one signed-in browser.
//
// A browser sends a localhost cookie to every port, and an agent may serve one. So the page's script
// also keeps a random seal in storage, which belongs to one port alone, and adds it to every form.
// No page ever contains it: a leaked cookie can read and freeze, but decide nothing.
type session struct {
	role    role
	origin  string
	seal    domain.Hash
	passkey string // the ID of the key that signed in, whose removal ends the session
	notice  atomic.Pointer[notice]
}

// notice is the result of a command, shown once on the next page.
type notice struct {
	Text    string
	Warning bool
}

// admit is the one place where roles are enforced.
func (ws *Workspace) admit(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{ws: ws, w: w, r: r, status: http.StatusOK, origin: ws.originFor(r)}
		v.session = ws.sessionOf(v)
		err := r.ParseForm()
		switch {
		case err != nil:
			err = domain.Invalidf("the form could not be read, or is larger than %d KB", maxFormBytes>>10)
		case route.access == anyone:
			err = route.serve(v)
		case v.session == nil:
			err = ws.askToSignIn(v)
		case route.access != reads && v.session.role != owner:
			err = domain.Errorf(domain.Unauthorized, "this sign-in only reads")
		case route.access == decides && v.session.seal != domain.HashToken(v.field("seal")):
			err = domain.Errorf(domain.Unauthorized, "this is not the browser that signed in, or its storage was cleared: sign in again")
		default:
			err = route.serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// originFor takes whatever may have come from afar as public: the public host name on any port, and
// what a proxy says that it passed on, even if it rewrote the host.
func (ws *Workspace) originFor(r *http.Request) string {
	public, _ := url.Parse(ws.PublicURL) // originOf wrote it
	named := strings.EqualFold((&url.URL{Host: r.Host}).Hostname(), public.Hostname()) && !strings.HasSuffix(ws.URL, "//"+r.Host)
	if ws.PublicURL != "" && (named || r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "") {
		return ws.PublicURL
	}
	return ws.URL
}

func (ws *Workspace) sessionOf(v *visit) *session {
	// Another port can plant a cookie of the same name, so each is tried.
	for _, cookie := range v.r.CookiesNamed(v.cookieName("session")) {
		for _, sessions := range ws.sessions {
			if s, found := sessions.get(cookie.Value); found && s.origin == v.origin && (s.passkey == "" || ws.hasKey(s.passkey)) {
				return s
			}
		}
	}
	return nil
}

func (ws *Workspace) hasKey(id string) bool {
	owners := ws.owners()
	return owners.Key(id) != nil
}

func (v *visit) public() bool { return v.origin == v.ws.PublicURL }

func (v *visit) secure() bool { return strings.HasPrefix(v.origin, "https:") }

// cookieName carries the port, so that two desks on one machine keep their own sessions.
func (v *visit) cookieName(purpose string) string {
	origin, _ := url.Parse(v.origin) // originOf wrote it
	name := "mandate_" + purpose + "_" + cmp.Or(origin.Port(), "default")
	if v.secure() {
		return "__Host-" + name
	}
	return name
}

// setCookie deletes the cookie if life is negative.
func (v *visit) setCookie(purpose, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
	})
}

type signInPage struct {
	Link    string // the path of an unused link, which the page posts
	Command string
	Public  bool
	Passkey *ceremony
	Home    string // set if the visitor came under another name for this machine
}

func (ws *Workspace) askToSignIn(v *visit) error {
	if v.r.Method == http.MethodGet && !v.live() && v.r.URL.Path != "/events" {
		v.setCookie("next", url.QueryEscape(v.r.URL.RequestURI()), linkLifetime)
	}
	return ws.showSignIn(v)
}

func (ws *Workspace) showSignIn(v *visit) error {
	page := signInPage{Command: ws.command("open"), Public: v.public(), Passkey: v.assertion(ws.challenge(), ws.owners().Keys)}
	if v.public() { // a stranger is not told this machine's paths
		page.Command = "mandate owner enroll"
	}
	if !v.public() && !strings.HasSuffix(ws.URL, "//"+v.r.Host) {
		page.Home = ws.URL
	}
	v.status, v.session = http.StatusUnauthorized, nil
	return v.show("signin", "Sign in", page)
}

var errLinkSpent = domain.Errorf(domain.Unauthorized, "this link has been used or has expired: each works once, for 15 minutes")

// showLink uses nothing up, since previewers fetch links too. The page's script posts its form.
func (ws *Workspace) showLink(v *visit) error {
	if _, err := ws.linkRole(v); err != nil && v.session != nil {
		return v.relayed("/", notice{Text: sentence(err.Error()) + " This browser is still signed in.", Warning: true}, desk.Relay{})
	} else if err != nil {
		return v.again(err, ws.showSignIn)
	}
	v.session = nil
	return v.show("signin", "Sign in", signInPage{Link: v.r.URL.Path})
}

func (ws *Workspace) useLink(v *visit) error {
	granted, err := ws.linkRole(v)
	if err != nil {
		return v.again(err, ws.showSignIn)
	}
	if _, first := ws.links.take(v.r.PathValue("token")); !first {
		return v.again(errLinkSpent, ws.showSignIn)
	}
	return ws.startSession(v, granted, "")
}

func (ws *Workspace) linkRole(v *visit) (role, error) {
	granted, found := ws.links.get(v.r.PathValue("token"))
	switch {
	case !found:
		return "", errLinkSpent
	case granted == owner && v.public():
		return "", domain.Errorf(domain.Unauthorized, "at this address the owner signs in by passkey only")
	}
	return granted, nil
}

func (ws *Workspace) startSession(v *visit, granted role, passkey string) error {
	ws.endSession(v)
	token := rand.Text()
	ws.sessions[granted].put(token, &session{role: granted, origin: v.origin, seal: domain.HashToken(v.field("seal")), passkey: passkey})
	v.setCookie("session", token, sessionLife)
	next := ""
	if cookie, err := v.r.Cookie(v.cookieName("next")); err == nil {
		next, _ = url.QueryUnescape(cookie.Value)
		v.setCookie("next", "", -time.Second)
	}
	return v.redirect(localPath(next))
}

func (ws *Workspace) endSession(v *visit) {
	for _, cookie := range v.r.CookiesNamed(v.cookieName("session")) {
		for _, sessions := range ws.sessions {
			sessions.take(cookie.Value)
		}
	}
}

func (ws *Workspace) signOut(v *visit) error {
	ws.endSession(v)
	v.setCookie("session", "", -time.Second)
	return v.redirect("/")
}

// localPath is the path if it stays on this site, and otherwise the inbox.
func localPath(path string) string {
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}
