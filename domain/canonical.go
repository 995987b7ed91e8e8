package domain

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"
)

// canonical is the one encoding that is journalled and hashed: compact JSON, members in declared
// order, empty optional members left out, nothing escaped for HTML, nothing that acts on a terminal.
// use gets the prefix and the encoding, which last only until it returns.
func canonical[T any](prefix string, value T, use func([]byte)) {
	out := buffers.Get().(*bytes.Buffer) //nolint:forcetypeassert // the pool holds nothing else
	defer buffers.Put(out)
	out.Reset()
	out.WriteString(prefix)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("domain: encoding %T: %v", value, err))
	}
	use(escapeActive(out.Bytes()[:out.Len()-1]))
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// escapeActive spells out the characters that JSON leaves bare although they command a terminal or
// reorder a line, and U+FFFD, which JSON spells out only when it stands for invalid bytes. Hashes
// depend on this list, so it follows no Unicode table.
func escapeActive(text []byte) []byte {
	active := func(r rune) bool {
		return r >= 0x7f && (r <= 0x9f || r == 0x61c || r == 0x200e || r == 0x200f ||
			r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069 || r == utf8.RuneError)
	}
	first := slices.IndexFunc(text, func(b byte) bool { return b >= 0x7f })
	if first < 0 {
		return text
	}
	escaped := text[:first:first]
	for _, r := range string(text[first:]) {
		if active(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// contentHash is the SHA-256 of a label, a line feed and the canonical encoding.
func contentHash[T any](label string, value T) (hash Hash) {
	canonical(label+"\n", value, func(text []byte) { hash = sha256.Sum256(text) })
	return hash
}

func encodedSize[T any](value T) (size int) {
	canonical("", value, func(text []byte) { size = len(text) })
	return size
}
