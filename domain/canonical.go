package domain

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// canonical is the one encoding that is journalled and hashed: compact JSON, members in declared
// order, empty optional members left out, nothing escaped for HTML.
func canonical[T any](prefix string, value T) []byte {
	out := bytes.NewBuffer(append(make([]byte, 0, 1024), prefix...))
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("domain: encoding %T: %v", value, err))
	}
	return out.Bytes()[:out.Len()-1]
}

// contentHash is the SHA-256 of a label, a line feed and the canonical encoding.
func contentHash[T any](label string, value T) Hash {
	return sha256.Sum256(canonical(label+"\n", value))
}
