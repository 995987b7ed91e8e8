package workspace_test

import (
	"bufio"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/workspace"
)

// site is a workspace on loopback in front of a real desk.
type site struct {
	*desktest.Desk
	ws  *workspace.Workspace
	url string
	tb  testing.TB
}

func serve(tb testing.TB, d *desktest.Desk, adjust ...func(*workspace.Config)) *site {
	server := httptest.NewUnstartedServer(nil)
	s := &site{Desk: d, tb: tb, url: "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)}
	config := workspace.Config{Desk: d.Desk, Journal: d.Journal, URL: s.url}
	for _, change := range adjust {
		change(&config)
	}
	s.ws = workspace.New(config)
	server.Config.Handler = s.ws
	server.Start()
	tb.Cleanup(func() { s.ws.Close(); server.Close() })
	return s
}

// withBuyer serves a desk on which buyer may spend 100 MDT, and returns the mandate's id.
func withBuyer(tb testing.TB, adjust ...func(*workspace.Config)) (*site, string) {
	s := serve(tb, desktest.New(tb), adjust...)
	s.Agent("buyer")
	return s, s.Grant("buyer", desk.AssetTerms{Asset: "MDT", PerTransfer: "60", Total: "100"})
}

// visitor keeps cookies and follows redirects, but runs no script.
type visitor struct {
	*http.Client
	site *site
	seal string
}

type page struct {
	status     int
	path, html string
	header     http.Header
}

func (s *site) stranger() *visitor {
	jar, err := cookiejar.New(nil)
	s.Must(err)
	return &visitor{Client: &http.Client{Jar: jar}, site: s, seal: "the seal of this browser"}
}

func (s *site) link(readOnly bool) string {
	link, err := url.Parse(s.ws.SignInLink(readOnly))
	s.Must(err)
	return link.Path
}

func (s *site) signIn(readOnly bool) *visitor {
	v := s.stranger()
	v.post(s.link(readOnly)).expect(s.tb, http.StatusOK, "Inbox")
	return v
}

func (v *visitor) do(method, path, body string) page {
	request, err := http.NewRequest(method, v.site.url+path, strings.NewReader(body))
	v.site.Must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.Do(request)
	v.site.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	v.site.Must(err)
	return page{response.StatusCode, response.Request.URL.Path, string(text), response.Header}
}

func (v *visitor) get(path string) page { return v.do(http.MethodGet, path, "") }

// post sends names and values in turn.
func (v *visitor) post(path string, fields ...string) page {
	form := url.Values{"seal": {v.seal}}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.do(http.MethodPost, path, form.Encode())
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(p.html, ""))), " ")
}

func (p page) expect(tb testing.TB, status int, phrases ...string) page {
	tb.Helper()
	if p.status != status {
		tb.Fatalf("%s answered %d, not %d: %s", p.path, p.status, status, p.text())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.text(), phrase) {
			tb.Fatalf("%s does not say %q: %s", p.path, phrase, p.text())
		}
	}
	return p
}

// shown is a plan as its page's form names it.
func shown(r desk.Receipt) string { return r.Agent + "/" + r.OperationID + " " + r.PlanHash }

// stream is the server-sent events that a page would hear.
type stream struct {
	*bufio.Reader
	site *site
}

func (v *visitor) listen() stream {
	response, err := v.Get(v.site.url + "/events") //nolint:bodyclose // at the test's end
	v.site.Must(err)
	v.site.tb.Cleanup(func() { response.Body.Close() })
	return stream{bufio.NewReader(response.Body), v.site}
}

func (s stream) next() string {
	for {
		line, err := s.ReadString('\n')
		if s.site.Must(err); strings.HasPrefix(line, "data: ") {
			return line
		}
	}
}
