package mcpserver

import (
	"bytes"
	"encoding/json"
	"net/http"
)

// The transport scans a result four times on its way out, which is a tenth of a call's work. So it
// is given a stand-in, and the result, which is compact JSON already, is put in as the reply is written.
var (
	standIn       = json.RawMessage(`{"result":"follows"}`)
	standInAsText = must(json.Marshal(string(standIn)))
)

// reply is the transport's writer. It cannot stream, so that no subscription holds a connection open.
type reply struct {
	http.ResponseWriter
	caller *caller
}

func (reply) Flush()          {}
func (reply) CanStream() bool { return false }

func (r reply) Write(message []byte) (int, error) {
	result, filled := r.caller.result, message
	if result != nil {
		// The text goes in first: escaped, it cannot hold the stand-in's bare quotes, while the result may hold its text.
		filled = replaceLast(replaceLast(message, standInAsText, must(encode(string(result)))), standIn, result)
	}
	_, err := r.ResponseWriter.Write(filled)
	return len(message), err
}

// replaceLast leaves alone the request's id, which comes first and is the caller's to choose.
func replaceLast(message, old, replacement []byte) []byte {
	i := bytes.LastIndex(message, old)
	if i < 0 {
		return message
	}
	return bytes.Join([][]byte{message[:i], message[i+len(old):]}, replacement)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err) // only strings are encoded
	}
	return value
}
