package domain

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// canonical is the one encoding that is journalled and hashed: compact JSON, members in declared
// order, empty optional members left out, nothing escaped for HTML, nothing that acts on a terminal.
func canonical[T any](prefix string, value T) []byte {
	out := bytes.NewBuffer(append(make([]byte, 0, 1024), prefix...))
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("domain: encoding %T: %v", value, err))
	}
	return escapeActive(out.Bytes()[:out.Len()-1])
}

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
func contentHash[T any](label string, value T) Hash {
	return sha256.Sum256(canonical(label+"\n", value))
}
