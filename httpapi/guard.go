package httpapi

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// guard keeps out other sites' pages, and anyone without the owner's token.
type guard struct {
	publicHost string
	origins    *http.CrossOriginProtection
	ownerToken domain.Hash
}

func newGuard(publicURL, ownerToken string) guard {
	g := guard{origins: http.NewCrossOriginProtection(), ownerToken: domain.HashToken(ownerToken)}
	if public, err := url.Parse(publicURL); err == nil {
		g.publicHost = public.Hostname()
	}
	return g
}

// checkSite refuses a host name that is not the desk's, which is how DNS rebinding shows, and a
// change that another site's page asks for.
func (g *guard) checkSite(r *http.Request) *failure {
	if !isLoopback(r.Host) && (g.publicHost == "" || !strings.EqualFold(hostName(r.Host), g.publicHost)) {
		return refuse(http.StatusForbidden, domain.Unauthorized, "host %s is not this desk's: use localhost, or set public_url in mandate.toml", domain.Quote(r.Host))
	}
	if g.origins.Check(r) != nil {
		return refuse(http.StatusForbidden, domain.Unauthorized, "a page of another origin may not call the desk")
	}
	return nil
}

func (g *guard) checkOwner(r *http.Request) *failure {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	given := domain.HashToken(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" || subtle.ConstantTimeCompare(given[:], g.ownerToken[:]) != 1 {
		return refuse(http.StatusUnauthorized, domain.Unauthorized, "this needs the owner's token, from desk.json in the data folder of the desk that runs here. It changes at each start, and an agent's token opens only /mcp")
	}
	return nil
}

func hostName(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

func isLoopback(hostPort string) bool {
	name := hostName(hostPort)
	if strings.EqualFold(name, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback()
}

// fromThisMachine is false for what a reverse proxy says that it passed on, though that too comes from loopback.
func fromThisMachine(r *http.Request) bool {
	return isLoopback(r.RemoteAddr) && isLoopback(r.Host) && r.Header.Get("Forwarded") == "" && r.Header.Get("X-Forwarded-For") == ""
}

// limitBody refuses a stated length beyond the limit, and cuts off a body that states none.
func limitBody(w http.ResponseWriter, r *http.Request, limit int64) *failure {
	if r.ContentLength > limit {
		return tooLarge(limit)
	}
	if r.ContentLength < 0 {
		r.Body = http.MaxBytesReader(w, r.Body, limit)
	}
	return nil
}

// bufferBody is limitBody, but reads a body of unstated length first, so that the refusal is the same.
func bufferBody(w http.ResponseWriter, r *http.Request, limit int64) *failure {
	if refusal := limitBody(w, r, limit); refusal != nil || r.ContentLength >= 0 {
		return refusal
	}
	body, err := io.ReadAll(r.Body)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge(limit)
	} else if err != nil {
		return refuse(http.StatusBadRequest, domain.InvalidInput, "reading the request: %v", err)
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return nil
}

func tooLarge(limit int64) *failure {
	return refuse(http.StatusRequestEntityTooLarge, domain.LimitExceeded, "the request is larger than the limit of %d bytes", limit)
}
