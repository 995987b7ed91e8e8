package faultproxy

import (
	"bytes"
	"encoding/json"
	"fmt"
)

type rewrite func(params []json.RawMessage, result json.RawMessage) (json.RawMessage, error)

// Object is a JSON object whose fields survive a Rewrite unless they are changed.
type Object map[string]json.RawMessage

// Set replaces a field with a string, which is how JSON-RPC writes numbers, hashes and addresses.
func (o Object) Set(field, text string) { o[field], _ = json.Marshal(text) }

// Rewrite makes the source lie: each result of a method is decoded as a T and replaced by what lie
// returns, until Heal or the method's next Rewrite. Errors and null results pass untouched, except
// that a T of json.RawMessage sees null too. Calls to lie may overlap.
func Rewrite[T any](p *Proxy, method string, lie func(params []json.RawMessage, result T) T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rewrites[method] = func(params []json.RawMessage, raw json.RawMessage) (json.RawMessage, error) {
		var result T
		if _, seesNull := any(result).(json.RawMessage); !seesNull && bytes.Equal(raw, null) {
			return raw, nil
		}
		if err := json.Unmarshal(raw, &result); err != nil {
			return nil, fmt.Errorf("rewrite %s: %w", method, err)
		}
		return json.Marshal(lie(params, result))
	}
}
