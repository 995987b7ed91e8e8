package mcpserver_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

func handshake(revision string) string {
	return `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"` + revision +
		`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
}

func TestHandshakeRevisionsWorkWithoutASession(t *testing.T) {
	s := serve(t)
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		_, header, body := s.send(http.MethodPost, "bearer  "+s.token, handshake(revision))
		got := decode[struct {
			Result struct{ ProtocolVersion, Instructions string }
		}](t, body).Result
		if got.ProtocolVersion != revision || !strings.Contains(got.Instructions, "operationId") || header.Get("Mcp-Session-Id") != "" {
			t.Errorf("%s: %v %s", revision, header, body)
		}
	}
	if status, _, _ := s.send(http.MethodGet, "Bearer "+s.token, ""); status != http.StatusMethodNotAllowed {
		t.Errorf("asking for an event stream gave HTTP %d", status)
	}
}

func TestEveryRequestNeedsACurrentToken(t *testing.T) {
	s := serve(t)
	for _, authorization := range []string{"", "Bearer", "Bearer mdt_wrong", s.token, "Basic " + s.token} {
		status, header, body := s.send(http.MethodPost, authorization, listTools)
		if status != http.StatusUnauthorized || header.Get("WWW-Authenticate") == "" {
			t.Errorf("%q gave HTTP %d", authorization, status)
		}
		wantError(t, decode[*domain.Error](t, body), domain.Unauthorized, "mandate agent add")
	}
	_, err := s.buyer.GetContext(t.Context())
	s.Must(err)
	_, err = s.RotateAgent("buyer")
	s.Must(err)
	_, err = s.buyer.GetContext(t.Context()) // on the same connection
	wantError(t, err, domain.Unauthorized, "mandate agent rotate")
}

func TestALongBodyIsRefusedWithItsLimit(t *testing.T) {
	s := serve(t, func(c *desk.Config) { c.Limits.BodyBytes = 600 })
	request := payment("x", "1")
	for _, length := range []int{600, 8 << 20} {
		request.Memo = strings.Repeat("m", length)
		_, err := s.buyer.PlanTransfers(t.Context(), request)
		wantError(t, err, domain.LimitExceeded, "600 bytes")
	}
}

// watched is a desk that counts how often its clock is read, which shows that a call has reached it.
type watched struct {
	*served
	readings atomic.Int64
}

func watch(t *testing.T, adjust ...func(*desk.Config)) *watched {
	w := &watched{}
	w.served = serve(t, append(adjust, func(c *desk.Config) {
		clock := c.Clock
		c.Clock = func() domain.Time { w.readings.Add(1); return clock() }
	})...)
	return w
}

// wait starts a long get_receipt, and returns once the desk has it.
func (w *watched) wait(ctx context.Context, client *agent.Client, id string) func() (desk.Receipt, error) {
	var (
		receipt desk.Receipt
		err     error
	)
	before, done := w.readings.Load(), make(chan struct{})
	go func() {
		defer close(done)
		receipt, err = client.GetReceipt(ctx, id, domain.MaxWait)
	}()
	eventually(w.t, "the call has reached the desk", func() bool { return w.readings.Load() > before })
	return func() (desk.Receipt, error) { <-done; return receipt, err }
}

func TestAWaitEndsWhenTheOwnerApproves(t *testing.T) {
	s := watch(t)
	planned := s.Request("buyer", "x", "Supplier", "1")
	result := s.wait(t.Context(), s.buyer, "x")
	s.Approve(planned)
	if receipt, err := result(); err != nil || receipt.Status != domain.Approved {
		t.Errorf("got %s (%v)", receipt.Status, err)
	}
}

func TestCallsInFlightAreLimitedAndFreedWhenTheClientGoes(t *testing.T) {
	s := watch(t, func(c *desk.Config) { c.Limits.CallsInFlight = 1 })
	s.Request("buyer", "x", "Supplier", "1")
	ctx, hangUp := context.WithCancel(t.Context())
	result := s.wait(ctx, s.buyer, "x")
	_, err := s.buyer.GetContext(t.Context())
	wantError(t, err, domain.LimitExceeded, "under way")
	hangUp()
	_, err = result()
	wantError(t, err, domain.DeskUnavailable)
	eventually(t, "the call is released", func() bool { _, err := s.buyer.GetContext(t.Context()); return err == nil })
}

func TestAWaitReturnsItsReceiptAtShutdown(t *testing.T) {
	for _, by := range []string{"Shutdown", "BaseContext"} {
		s := watch(t)
		base, cancelBase := context.WithCancel(t.Context())
		defer cancelBase()
		server := httptest.NewUnstartedServer(mcpserver.Handler(s.Desk.Desk, "test"))
		server.Config.BaseContext = func(net.Listener) context.Context { return base }
		server.Start()
		defer server.Close()
		s.Request("buyer", "x", "Supplier", "1")
		ctx, cancel := context.WithTimeout(t.Context(), domain.MaxWait*2/3)
		defer cancel()
		result := s.wait(ctx, connect(t, server.URL, s.token), "x")
		if by == "Shutdown" {
			s.Must(server.Config.Shutdown(ctx))
		} else {
			cancelBase()
		}
		if receipt, err := result(); err != nil || receipt.Status != domain.AwaitingApproval {
			t.Errorf("after %s: %s (%v)", by, receipt.Status, err)
		}
	}
}

func TestAWaitThatRunsOutReturnsTheOperationAsItStands(t *testing.T) {
	s := serve(t)
	s.Request("buyer", "x", "Supplier", "1")
	if receipt, err := s.buyer.GetReceipt(t.Context(), "x", time.Second); err != nil || receipt.Status != domain.AwaitingApproval {
		t.Errorf("got %s (%v)", receipt.Status, err)
	}
}

// impatientRail gives up with its context, as a rail on a real network does.
type impatientRail struct{ desk.Rail }

func (r impatientRail) Read(ctx context.Context, question *domain.Question) (*domain.Facts, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return r.Rail.Read(ctx, question)
}

func TestACommandOutlivesAClientThatGaveUp(t *testing.T) {
	s := serve(t, func(c *desk.Config) { c.Rails[0] = impatientRail{c.Rails[0]} })
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	request := httptest.NewRequestWithContext(gone, http.MethodPost, "/mcp",
		strings.NewReader(toolCall("1", "plan_transfers", `{"operationId":"x","transfers":[{"to":"Supplier","amount":"1"}]}`)))
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}}
	s.server.Config.Handler.ServeHTTP(httptest.NewRecorder(), request)
	if retry, err := s.buyer.PlanTransfers(t.Context(), payment("x", "1")); err != nil || !retry.Repeated {
		t.Errorf("the retry gave %+v (%v)", retry, err)
	}
}

const subscribe = `{"jsonrpc":"2.0","id":"listen","method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` +
	`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`

func TestASubscriptionHoldsNoConnectionOpen(t *testing.T) {
	s := serve(t)
	request := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(subscribe))
	request.Header = http.Header{
		"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"subscriptions/listen"},
	}
	reply := httptest.NewRecorder()
	s.server.Config.Handler.ServeHTTP(reply, request)
	if !strings.Contains(reply.Body.String(), "Streaming unsupported") {
		t.Errorf("got %s", reply.Body)
	}
}

func TestTextThatLooksLikeTheTransportsStandInComesBackAsItIs(t *testing.T) {
	s := serve(t)
	const tricky = `{"result":"follows"}`
	quoted, _ := json.Marshal(tricky)
	_, _, body := s.send(http.MethodPost, "Bearer "+s.token, `{"jsonrpc":"2.0","id":`+string(quoted)+`,"method":"tools/call","params":{"name":"plan_transfers",
		"arguments":{"operationId":"x","transfers":[{"to":"Supplier","amount":"1","reference":`+string(quoted)+`}]}}}`)
	got := decode[struct {
		ID     string
		Result struct {
			Content           []struct{ Text string }
			StructuredContent json.RawMessage
		}
	}](t, body)
	receipt := decode[desk.Receipt](t, got.Result.StructuredContent)
	if got.ID != tricky || *receipt.Steps[0].Reference != tricky || got.Result.Content[0].Text != string(got.Result.StructuredContent) {
		t.Errorf("the reply is %s", body)
	}
}
