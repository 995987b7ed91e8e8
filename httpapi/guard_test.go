package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi"
)

var everyPart = []string{"/mcp", "/api/v1/status", "/api/v1/openapi.json", "/healthz", "/metrics", "/"}

func TestOnlyTheDesksOwnHostNamesAreAnswered(t *testing.T) {
	s := serve(t)
	for _, path := range everyPart {
		r := ownerRequest(http.MethodGet, path, "")
		for _, r.Host = range []string{"localhost", "LOCALHOST:1", "127.0.0.1:4327", "[::1]:4327"} {
			equal(t, r.Host+path, s.answer(r).Code, http.StatusOK)
		}
		for _, r.Host = range []string{"", "other.example", "localhost.other.example", "127.0.0.1.other.example:4327", "desk.example.other.example", "192.0.2.1"} {
			wantRefusal(t, s.answer(r), http.StatusForbidden, domain.Unauthorized, "host")
		}
		if r.Host = "Desk.example:8443"; strings.HasPrefix(path, "/api") {
			wantRefusal(t, s.answer(r), http.StatusForbidden, domain.Unauthorized, "loopback only")
		} else {
			equal(t, r.Host+path, s.answer(r).Code, http.StatusOK)
		}
	}
}

func TestAnotherSitesPageChangesNothing(t *testing.T) {
	s := serve(t)
	for _, path := range []string{"/mcp", "/api/v1/freeze", "/freeze"} {
		for _, header := range [][2]string{{"Origin", "https://other.example"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}} {
			r := ownerRequest(http.MethodPost, path, "")
			r.Header.Set(header[0], header[1])
			wantRefusal(t, s.answer(r), http.StatusForbidden, domain.Unauthorized, "origin")
		}
	}
	equal(t, "frozen", s.Status().Frozen, false)
	r := ownerRequest(http.MethodPost, "/freeze", "")
	r.Header.Set("Origin", "http://localhost:4327")
	equal(t, "the desk's own page", s.answer(r).Body.String(), "workspace")
}

func TestNoRouteOpensWithoutTheOwnersToken(t *testing.T) {
	s := serve(t)
	agentToken := s.Agent("shopper")
	before := s.Status().Head
	for path, methods := range readDocument(t, s).Paths {
		for method := range methods {
			for _, header := range []string{"", "Bearer ", "Bearer " + agentToken, "Bearer " + ownerToken + "x", "Basic " + ownerToken} {
				r := ownerRequest(strings.ToUpper(method), "/api/v1"+path, "{}")
				r.Header.Set("Authorization", header)
				wantRefusal(t, s.answer(r), http.StatusUnauthorized, domain.Unauthorized, "owner's token")
			}
		}
	}
	equal(t, "the journal's head", s.Status().Head, before)

	s.handler = httpapi.New(httpapi.Config{Desk: s.Desk.Desk, Journal: s.Journal})
	r := ownerRequest(http.MethodGet, "/api/v1/status", "")
	r.Header.Set("Authorization", "Bearer ")
	wantRefusal(t, s.answer(r), http.StatusUnauthorized, domain.Unauthorized, "owner's token")
}

func TestMetricsNeedTheTokenUnlessAskedFromThisMachine(t *testing.T) {
	s := serve(t)
	r := ownerRequest(http.MethodGet, "/metrics", "")
	r.Header.Del("Authorization")
	equal(t, "from loopback", s.answer(r).Body.String(), "metrics")
	for _, change := range []func(*http.Request){
		func(r *http.Request) { r.RemoteAddr = "192.0.2.1:50000" },
		func(r *http.Request) { r.Host = "desk.example" },
		func(r *http.Request) { r.Header.Set("X-Forwarded-For", "192.0.2.1") },
	} {
		r := ownerRequest(http.MethodGet, "/metrics", "")
		change(r)
		equal(t, "with the token", s.answer(r).Body.String(), "metrics")
		r.Header.Del("Authorization")
		wantRefusal(t, s.answer(r), http.StatusUnauthorized, domain.Unauthorized, "token")
	}
}

func TestABodyBeyondTheLimitIsRefusedWhetherOrNotItStatesItsLength(t *testing.T) {
	s := serve(t, func(c *desk.Config) { c.Limits.BodyBytes = 100 })
	send := func(path, body string, stated bool) *httptest.ResponseRecorder {
		r := ownerRequest(http.MethodPost, path, body)
		if !stated {
			r.ContentLength = -1
		}
		return s.answer(r)
	}
	full, tooMuch := strings.Repeat("x", 100), strings.Repeat(" ", httpapi.OwnerBodyBytes+1)
	for _, stated := range []bool{true, false} {
		equal(t, "at the limit", send("/mcp", full, stated).Body.String(), "mcp"+full)
		wantRefusal(t, send("/mcp", full+"x", stated), http.StatusRequestEntityTooLarge, domain.LimitExceeded, "100 bytes")
		wantRefusal(t, send("/api/v1/agents", tooMuch, stated), http.StatusRequestEntityTooLarge, domain.LimitExceeded, "33554432")
	}
	wantRefusal(t, send("/approve", tooMuch, true), http.StatusRequestEntityTooLarge, domain.LimitExceeded, "33554432")
}

func BenchmarkGuardOfAnMCPCall(b *testing.B) {
	s := serve(b)
	handler := httpapi.New(httpapi.Config{Desk: s.Desk.Desk, MCP: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})})
	r, w := ownerRequest(http.MethodPost, "/mcp", "{}"), httptest.NewRecorder()
	r.Host = "127.0.0.1:4327"
	b.ReportAllocs()
	for b.Loop() {
		handler.ServeHTTP(w, r)
	}
}

func BenchmarkFirstAPICall(b *testing.B) {
	s := serve(b)
	for b.Loop() {
		s.handler = httpapi.New(httpapi.Config{Desk: s.Desk.Desk, Journal: s.Journal, OwnerToken: ownerToken})
		s.answer(ownerRequest(http.MethodGet, "/api/v1/status", ""))
	}
}
