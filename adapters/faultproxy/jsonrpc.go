package faultproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

var null = json.RawMessage("null")

type call struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params,omitempty"`
}

type reply struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *rpcError) Error() string { return e.Message }

// serverError is an error under the code that geth uses for nearly everything.
func serverError(message string) error { return &rpcError{Code: -32000, Message: message} }

func (c call) succeed(w http.ResponseWriter, result json.RawMessage) {
	c.send(w, reply{Result: result})
}

// fail passes a JSON-RPC error on as it is. Any other is the proxy's own, and becomes a 502.
func (c call) fail(w http.ResponseWriter, err error) {
	if failure, ok := errors.AsType[*rpcError](err); ok {
		c.send(w, reply{Error: failure})
		return
	}
	http.Error(w, "faultproxy: "+err.Error(), http.StatusBadGateway)
}

func (c call) send(w http.ResponseWriter, r reply) {
	r.Version, r.ID = "2.0", c.ID
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(r)
}

// source is the real node behind a proxy.
type source struct {
	url    string
	client *http.Client
}

func (s source) call(ctx context.Context, method string, params ...json.RawMessage) (json.RawMessage, error) {
	body, err := json.Marshal(call{Version: "2.0", ID: json.RawMessage("1"), Method: method, Params: params})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var r reply
	if err := json.NewDecoder(response.Body).Decode(&r); err != nil {
		return nil, fmt.Errorf("the source answered %s without JSON: %w", response.Status, err)
	}
	if r.Error != nil {
		return nil, r.Error
	}
	return r.Result, nil
}

// quantity is a number that JSON-RPC writes in hexadecimal.
type quantity uint64

func (q *quantity) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "0x%x", (*uint64)(q))
	return err
}

func (q quantity) json() json.RawMessage { return fmt.Appendf(nil, `"0x%x"`, uint64(q)) }
