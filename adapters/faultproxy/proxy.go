// Package faultproxy stands between a test and one Ethereum JSON-RPC source, and makes that source
// fail, lag or lie on request. Everything can be switched while calls are in flight.
//
// Batches are refused with a single error object, as some hosted sources do.
package faultproxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// AnyMethod stands for every method in Inject, InjectNext, Count and Wait.
const AnyMethod = "*"

const maxRequestBytes = 5 << 20

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	source source
	server *httptest.Server

	mu       sync.Mutex
	rules    []*rule
	chaos    *chaos
	view     view
	rewrites map[string]rewrite
	counts   map[string]int
	sent     []string
	// counted is closed and replaced whenever counts changes.
	counted chan struct{}
}

// Start serves a healthy proxy for sourceURL on a free loopback port. The caller must Close it.
func Start(sourceURL string) *Proxy {
	p := &Proxy{
		source:   source{url: sourceURL, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}},
		rewrites: map[string]rewrite{},
		counts:   map[string]int{},
		counted:  make(chan struct{}),
	}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	return p
}

// URL returns the address to use instead of the source's. Any path or query may be added to it.
func (p *Proxy) URL() string { return p.server.URL }

// Close stops the proxy and abandons the calls in flight.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	p.source.client.CloseIdleConnections()
}

// Heal ends every fault, lag, stall and rewrite. It keeps the counts.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules, p.chaos, p.view = nil, nil, view{}
	clear(p.rewrites)
}

// Count returns how many calls of a method clients have made, failed ones included.
// A call counts once the source has handled it, if it gets that far, and before its client hears back.
func (p *Proxy) Count(method string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts[method]
}

// Sent returns the signed transaction of every send so far, in hexadecimal, whatever became of it.
func (p *Proxy) Sent() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.sent)
}

// Wait blocks until Count(method) is at least n, or ctx ends.
func (p *Proxy) Wait(ctx context.Context, method string, n int) error {
	for {
		p.mu.Lock()
		seen, counted := p.counts[method], p.counted
		p.mu.Unlock()
		if seen >= n {
			return nil
		}
		select {
		case <-counted:
		case <-ctx.Done():
			return fmt.Errorf("saw %d of %d calls of %s: %w", seen, n, method, ctx.Err())
		}
	}
}

func (p *Proxy) count(method string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[method]++
	p.counts[AnyMethod]++
	close(p.counted)
	p.counted = make(chan struct{})
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	var c call
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil || json.Unmarshal(body, &c) != nil {
		c.fail(w, &rpcError{Code: -32600, Message: "expected one JSON-RPC call of at most 5 MiB, with its params in an array"})
		return
	}

	p.mu.Lock()
	fault, view, rewrite := p.faultFor(c.Method), p.view, p.rewrites[c.Method]
	if signed := ""; c.Method == SendMethod && len(c.Params) > 0 && json.Unmarshal(c.Params[0], &signed) == nil {
		p.sent = append(p.sent, signed)
	}
	p.mu.Unlock()

	var result json.RawMessage
	if fault == nil || fault.forwards {
		result, err = view.answer(r.Context(), p.source, c.Method, c.Params)
		if err == nil && rewrite != nil {
			result, err = rewrite(c.Params, result)
		}
	}
	p.count(c.Method)

	switch {
	case fault != nil:
		fault.reply(w, r, c)
	case err != nil:
		c.fail(w, err)
	default:
		c.succeed(w, result)
	}
}
