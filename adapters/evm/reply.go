package evm

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// trouble is why there is no answer, from one source or from all of them. Its text is safe to show.
type trouble struct {
	reading domain.Reading
	text    string

	pauses     bool // the source is backed off
	passing    bool // asking again may help
	retryAfter time.Duration
	pruned     bool       // the state or history is gone for good
	node       *nodeError // what the node said, not yet scrubbed
}

func (t *trouble) Error() string { return t.text }

func troublef(reading domain.Reading, format string, args ...any) *trouble {
	return &trouble{reading: reading, text: fmt.Sprintf(format, args...)}
}

var (
	errNull      = troublef(domain.Behind, "does not have it yet")
	errLate      = troublef(domain.Unavailable, "did not answer in time")
	errMalformed = troublef(domain.Unavailable, "sent a malformed result")
	errClosed    = troublef(domain.Unavailable, "is no longer in use")
	errGaveUp    = troublef(domain.Unavailable, "the wait for an answer ended")
)

func troubleOf(err error) *trouble {
	if t, ok := errors.AsType[*trouble](err); ok {
		return t
	}
	return troublef(domain.Unavailable, "%v", err)
}

func readingOf(err error) domain.Reading {
	if err == nil {
		return domain.Agreed
	}
	return troubleOf(err).reading
}

// Every request has its own HTTP exchange, so one id serves for all.
const requestID = 1

type request struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  []any  `json:"params"`
}

type nodeError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data"`
}

// says matches lower-case phrases, because codes collide between clients and suffixes change.
func (e *nodeError) says(phrases ...string) bool {
	message := strings.ToLower(e.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// executionFailed tells a verdict on the simulated call from a fault of the source.
func (e *nodeError) executionFailed() bool {
	return e.Code == 3 || e.says("revert", "insufficient funds", "insufficient balance", "insufficient sender balance", "exceeds account balance",
		"out of gas", "outofgas", "outoffunds", "gas required exceeds", "intrinsic gas", "floor data gas",
		"invalid opcode", "invalid jump", "stack underflow", "evm error", "vm execution error")
}

func (e *nodeError) throttles() bool {
	// -32005 is a quota at Infura and a gas limit at Besu.
	return e.Code == http.StatusTooManyRequests || e.Code == -32016 || e.Code == -32029 || e.Code == -32005 && !e.says("gas") ||
		e.says("rate limit", "too many requests", "quota")
}

func (e *nodeError) trouble(scrubber *scrubber) *trouble {
	t := &trouble{reading: domain.Unavailable, text: `answered "` + scrubber.clean(e.Message) + `"`, node: e}
	switch {
	case e.executionFailed(): // a contract's own words must not pass for the source's
	case e.Code == 4444 || e.says("missing trie node", "historical state", "pruned", "state is not available", "state unavailable"):
		t.pruned = true
	case e.says("canonical", "invalid input", "header not found", "hash not found", "block not found", "resource not found",
		"unknown block", "blockoutofrange", "indexing is in progress"):
		t.reading = domain.Behind
	case e.throttles():
		t.text, t.pauses, t.passing = "is limiting our calls: it "+t.text, true, true
	case e.Code == -32603:
		t.passing = true
	}
	return t
}

// decodeReply returns the result in an HTTP reply, which may be null. Each trouble is a new value.
func decodeReply(status int, body []byte, scrubber *scrubber) (json.RawMessage, error) {
	broken := func(passing bool, format string, args ...any) error {
		t := troublef(domain.Unavailable, format, args...)
		t.pauses, t.passing = true, passing
		return t
	}
	switch {
	case status == http.StatusTooManyRequests:
		return nil, broken(true, "is limiting our calls (HTTP 429)")
	case status >= http.StatusInternalServerError:
		return nil, broken(true, "answered HTTP %d", status)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, broken(false, "refuses access (HTTP %d): check the key in its URL", status)
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return nil, broken(false, "redirects (HTTP %d): configure the URL that it leads to", status)
	case len(body) > maxReplyBytes:
		return nil, troublef(domain.Unavailable, "sent more than %d MiB", maxReplyBytes>>20)
	}
	var reply struct {
		ID     json.RawMessage `json:"id"`
		Result json.RawMessage `json:"result"`
		Error  *nodeError      `json:"error"`
	}
	err := json.Unmarshal(body, &reply)
	switch {
	case err == nil && reply.Error != nil:
		return nil, reply.Error.trouble(scrubber)
	case status != http.StatusOK:
		return nil, broken(false, "answered HTTP %d", status)
	case err != nil || reply.Result == nil || string(reply.ID) != fmt.Sprint(requestID):
		return nil, broken(true, "sent something that is not a JSON-RPC reply")
	}
	return reply.Result, nil
}

// decodeResult drops the decoder's own message, which would quote the source unscrubbed.
func decodeResult[T any](raw json.RawMessage) (result T, err error) {
	if string(raw) == "null" {
		return result, errNull
	}
	if json.Unmarshal(raw, &result) != nil {
		var none T
		return none, errMalformed
	}
	return result, nil
}
