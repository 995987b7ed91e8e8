package mcpserver_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

// served is a desk behind the handler, with an agent named buyer who may pay 60 at a time and 100 in all.
type served struct {
	*desktest.Desk
	t      testing.TB
	server *httptest.Server
	token  string
	buyer  *agent.Client
}

func serve(t testing.TB, adjust ...func(*desk.Config)) *served {
	s := &served{Desk: desktest.New(t, adjust...), t: t}
	s.token = s.Agent("buyer")
	s.Grant("buyer", desk.AssetTerms{Asset: "MDT", PerTransfer: "60", Total: "100"})
	s.server = httptest.NewServer(mcpserver.Handler(s.Desk.Desk, "test"))
	t.Cleanup(s.server.Close)
	s.buyer = connect(t, s.server.URL, s.token)
	return s
}

func connect(t testing.TB, url, token string) *agent.Client {
	t.Helper()
	client, err := agent.New(url, token)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func payment(id, amount string) desk.TransferRequest {
	return desk.TransferRequest{OperationID: id, Transfers: []desk.TransferLine{{To: "Supplier", Amount: domain.AmountText(amount)}}}
}

// send makes a request as a client of the handshake revisions does.
func (s *served) send(method, authorization, body string) (int, http.Header, []byte) {
	s.t.Helper()
	request, err := http.NewRequest(method, s.server.URL, strings.NewReader(body))
	s.Must(err)
	request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/json"}}
	response, err := s.server.Client().Do(request)
	s.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.Must(err)
	return response.StatusCode, response.Header, answer
}

func (s *served) rpc(message string) json.RawMessage {
	s.t.Helper()
	status, _, body := s.send(http.MethodPost, "Bearer "+s.token, message)
	result := decode[struct{ Result json.RawMessage }](s.t, body).Result
	if status != http.StatusOK || result == nil {
		s.t.Fatalf("HTTP %d: %s", status, body)
	}
	return result
}

const listTools = `{"jsonrpc":"2.0","id":"list","method":"tools/list"}`

func toolCall(id, name, arguments string) string {
	return `{"jsonrpc":"2.0","id":"` + id + `","method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
}

type toolResult struct {
	Content           []struct{ Type, Text string }
	StructuredContent json.RawMessage
	IsError           bool
}

func decode[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

func wantError(t testing.TB, err error, code domain.Code, phrases ...string) {
	t.Helper()
	if err == nil || domain.AsError(err).Code != code {
		t.Fatalf("got %#v, want %s", err, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
