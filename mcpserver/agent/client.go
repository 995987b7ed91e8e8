// Package agent calls a desk's MCP tools from Go, as one agent. Every error is a *domain.Error.
package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mandate-desk/mandate/domain"
)

const (
	// patience is above the longest wait, and below the minute after which MCP hosts give up.
	patience      = domain.MaxWait + 10*time.Second
	maxReplyBytes = 16 << 20
	idleConns     = 256

	meta = `{"` + mcp.MetaKeyProtocolVersion + `":"` + mcp.ProtocolVersion20260728 + `","` + mcp.MetaKeyClientCapabilities + `":{}}`
)

// Client speaks the MCP revision that needs no handshake, so it outlives restarts of the desk.
// It is safe for concurrent use.
type Client struct {
	endpoint      string
	authorization string
	transport     *http.Transport // used directly, so that no redirect is followed
	calls         atomic.Int64
}

// New makes a client for the desk at address, with or without /mcp. It does not connect yet.
// It refuses plain http beyond this machine, which would expose the token.
func New(address, token string) (*Client, error) {
	address = unquote(address)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, domain.Invalidf("the desk's URL must look like http://127.0.0.1:4327 or https://HOST, with no password or query")
	}
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute, ResponseHeaderTimeout: patience,
		MaxIdleConnsPerHost: idleConns, DisableCompression: true,
	}
	if !isLoopback(u.Hostname()) {
		if u.Scheme == "http" {
			return nil, domain.Invalidf("the token is not sent over plain http to %s, which is not a loopback address: use https, or a tunnel to 127.0.0.1", domain.Quote(u.Host))
		}
		transport.Proxy = http.ProxyFromEnvironment
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/mcp")+"/mcp", ""

	token = strings.TrimPrefix(unquote(token), "Bearer ")
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, domain.Errorf(domain.Unauthorized, "the token is empty, or holds a space or a character that no token has: copy it again")
	}
	return &Client{endpoint: u.String(), authorization: "Bearer " + token, transport: transport}, nil
}

// unquote drops what copying from a file or a shell leaves around a value.
func unquote(value string) string { return strings.Trim(value, "\"' \t\r\n") }

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Call runs any tool and returns its result. The arguments, which are JSON or empty, go as they are.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, tool, arguments)
}

// reply is a JSON-RPC response to a tool call.
type reply[R any] struct {
	Result *struct {
		Content R    `json:"structuredContent"`
		IsError bool `json:"isError"`
	} `json:"result"`
	Error *struct {
		Message string `json:"message"`
	} `json:"error"`
}

func call[R any](ctx context.Context, c *Client, tool string, arguments []byte) (R, error) {
	var none R
	status, body, err := c.post(ctx, mcp.MethodToolsCall, tool, arguments)
	if err != nil {
		return none, c.unavailable("did not answer (" + causeOf(err) + ")")
	}
	var answer reply[R]
	if json.Unmarshal(body, &answer) == nil && status == http.StatusOK && answer.Result != nil && !answer.Result.IsError {
		return answer.Result.Content, nil
	}
	return none, c.refusal(status, body)
}

// Tools lists the names of the desk's tools.
func (c *Client) Tools(ctx context.Context) (names []string, err error) {
	status, body, err := c.post(ctx, mcp.MethodToolsList, "", nil)
	if err != nil {
		return nil, c.unavailable("did not answer (" + causeOf(err) + ")")
	}
	var answer struct {
		Result struct{ Tools []struct{ Name string } }
	}
	if json.Unmarshal(body, &answer) != nil || len(answer.Result.Tools) == 0 {
		return nil, c.refusal(status, body)
	}
	for _, tool := range answer.Result.Tools {
		names = append(names, tool.Name)
	}
	return names, nil
}

func (c *Client) post(ctx context.Context, method mcp.MCPMethod, tool string, arguments []byte) (status int, body []byte, err error) {
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	message := append(make([]byte, 0, 256+len(arguments)), `{"jsonrpc":"2.0","method":"`+method+`","id":`...)
	message = strconv.AppendInt(message, c.calls.Add(1), 10)
	message = strconv.AppendQuote(append(message, `,"params":{"_meta":`+meta+`,"name":`...), tool)
	message = append(append(append(message, `,"arguments":`...), arguments...), "}}"...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(message))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{
		"Authorization": {c.authorization}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		mcp.HeaderProtocolVersion: {mcp.ProtocolVersion20260728}, mcp.HeaderMethod: {string(method)}, mcp.HeaderName: {tool},
		// Every tool is safe to repeat. This key, which is not sent, lets net/http retry on a stale connection.
		"Idempotency-Key": nil,
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, body, err
}

// refusal explains a reply that holds no result.
func (c *Client) refusal(status int, body []byte) error {
	var (
		fromTool reply[domain.Error]
		fromHTTP domain.Error
	)
	isRPC := json.Unmarshal(body, &fromTool) == nil
	switch {
	case status/100 == 3:
		return c.unavailable("answered with a redirect, which is not followed because the request holds the token")
	case isRPC && fromTool.Result != nil && fromTool.Result.Content.Code != "":
		return &fromTool.Result.Content
	case isRPC && fromTool.Error != nil:
		return domain.Invalidf("the desk refused the call: %s", fromTool.Error.Message)
	case json.Unmarshal(body, &fromHTTP) == nil && fromHTTP.Code != "":
		return &fromHTTP
	}
	return c.unavailable("did not answer as a desk does (HTTP " + strconv.Itoa(status) + ")")
}

func (c *Client) unavailable(what string) error {
	return domain.Errorf(domain.DeskUnavailable, "the desk at %s %s. Ask the owner to start it with `mandate serve`, or to check that URL. "+
		"This call may or may not have been recorded: repeating it with the same operationId is safe, and a new id could pay twice", c.endpoint, what)
}

func causeOf(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	return err.Error()
}
