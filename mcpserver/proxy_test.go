package mcpserver_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver"
)

// host is the other end of a proxy's standard input and output.
type host struct {
	t       *testing.T
	in      io.Writer
	replies *json.Decoder
}

type rpcReply struct {
	ID     string
	Result json.RawMessage
}

func startProxy(t *testing.T, url, token string) *host {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	done := make(chan error)
	go func() {
		done <- mcpserver.Proxy(t.Context(), mcpserver.Environment{URL: url, Token: token}, "test", stdin, stdout, slog.New(slog.DiscardHandler))
	}()
	t.Cleanup(func() {
		in.Close()
		out.Close()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	h := &host{t: t, in: in, replies: json.NewDecoder(out)}
	h.ask(handshake("2025-11-25"))
	return h
}

func (h *host) send(message string) {
	if _, err := io.WriteString(h.in, message+"\n"); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) next() (reply rpcReply) {
	if err := h.replies.Decode(&reply); err != nil {
		h.t.Fatal(err)
	}
	return reply
}

func (h *host) ask(message string) json.RawMessage {
	h.send(message)
	return h.next().Result
}

func (h *host) call(tool, arguments string) error {
	result := decode[toolResult](h.t, h.ask(toolCall("call", tool, arguments)))
	if result.IsError {
		return decode[*domain.Error](h.t, []byte(result.Content[0].Text))
	}
	return nil
}

func TestTheProxyListsToolsWhileTheDeskIsDownAndReconnects(t *testing.T) {
	s := serve(t)
	var up atomic.Bool
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		s.server.Config.Handler.ServeHTTP(w, r)
	}))
	defer flaky.Close()
	h := startProxy(t, flaky.URL+"/mcp/", " "+s.token+"\n")
	if listed := h.ask(listTools); !bytes.Contains(listed, []byte(`"name":"plan_transfers"`)) || !bytes.Contains(listed, []byte(`"name":"pay_url"`)) {
		t.Errorf("without a desk, the proxy lists only %s", listed)
	}
	up.Store(true)
	if got, want := h.ask(listTools), s.rpc(listTools); !bytes.Equal(got, want) {
		t.Errorf("the proxy lists %s\nand the desk %s", got, want)
	}
	for range 2 {
		up.Store(false)
		wantError(t, h.call("get_context", "{}"), domain.DeskUnavailable, "mandate serve", "same operationId is safe")
		up.Store(true)
		s.Must(h.call("get_context", "{}"))
	}
}

func TestTheProxyPassesArgumentsOnUntouched(t *testing.T) {
	s := serve(t)
	h := startProxy(t, s.server.URL, s.token)
	wantError(t, h.call("get_receipt", `{"operationId":"a","operationId":"b"}`), domain.InvalidInput, "twice")
	wantError(t, h.call("plan_transfers", `{"transfers":[{"amount":9007199254740993}]}`), domain.InvalidInput, "9007199254740993")
}

func TestTheProxyNamesTheSettingThatIsWrong(t *testing.T) {
	s := serve(t)
	for token, says := range map[string]string{"": "MANDATE_TOKEN is not set", "mdt_wrong": "MANDATE_TOKEN was refused", "mdt_a b": "MANDATE_TOKEN: "} {
		t.Run(says, func(t *testing.T) {
			wantError(t, startProxy(t, s.server.URL, token).call("get_context", "{}"), domain.Unauthorized, says)
		})
	}
	wrongScheme := strings.Replace(s.server.URL, "http", "ws", 1)
	wantError(t, startProxy(t, wrongScheme, s.token).call("get_context", "{}"), domain.InvalidInput, "MANDATE_URL")
}

func TestLongWaitsDoNotBlockOtherCallsThroughTheProxy(t *testing.T) {
	const waits = 20
	s := serve(t)
	planned := s.Request("buyer", "x", "Supplier", "1")
	h := startProxy(t, s.server.URL, s.token)
	for i := range waits {
		h.send(toolCall(strconv.Itoa(i), "get_receipt", `{"operationId":"x","waitSeconds":45}`))
	}
	h.send(toolCall("quick", "get_context", "{}"))
	if first := h.next(); first.ID != "quick" {
		t.Fatalf("call %s returned first", first.ID)
	}
	s.Approve(planned)
	for range waits {
		if got := decode[desk.Receipt](t, decode[toolResult](t, h.next().Result).StructuredContent); got.Status != domain.Approved {
			t.Errorf("a wait ended as %s", got.Status)
		}
	}
}

func TestCallsPipedIntoTheProxyAreAnsweredBeforeItEnds(t *testing.T) {
	s := serve(t)
	var out bytes.Buffer
	in := strings.NewReader(handshake("2025-11-25") + "\n" + toolCall("last", "get_context", "{}") + "\n")
	s.Must(mcpserver.Proxy(t.Context(), mcpserver.Environment{URL: s.server.URL, Token: s.token}, "test", in, &out, slog.New(slog.DiscardHandler)))
	if !strings.Contains(out.String(), `"agent":"buyer"`) {
		t.Errorf("got %s", &out)
	}
}

func TestASubscriptionDoesNotBlockTheProxy(t *testing.T) {
	s := serve(t)
	h := startProxy(t, s.server.URL, s.token)
	h.send(subscribe)
	h.send(toolCall("call", "get_context", "{}"))
	reply := h.next()
	for reply.ID != "call" {
		reply = h.next()
	}
	if result := decode[toolResult](t, reply.Result); result.IsError {
		t.Errorf("got %+v", result.Content)
	}
}
