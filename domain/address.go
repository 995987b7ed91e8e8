package domain

import (
	"encoding/hex"
	"strings"
	"sync/atomic"
)

// Address names an account or a contract on an EVM network.
type Address [20]byte

// ParseAddress reads an address in a single letter case or with a valid EIP-55 checksum, and refuses the zero address.
func ParseAddress(text string) (Address, error) {
	text = trimBlank(text)
	var a Address
	if err := a.UnmarshalText([]byte(text)); err != nil {
		return Address{}, err
	}
	if a.IsZero() {
		return Address{}, Invalidf("address is the zero address: whatever is sent there is lost")
	}
	digits := text[2:]
	mixedCase := strings.ContainsAny(digits, "abcdef") && strings.ContainsAny(digits, "ABCDEF")
	if mixedCase && digits != a.String()[2:] {
		return Address{}, Invalidf("address %s has a wrong checksum, so it may hold a typo: copy it again from its source", Quote(text))
	}
	return a, nil
}

// LooksLikeAddress tells an attempt at an address from a name.
func LooksLikeAddress(text string) bool { return hasHexPrefix(trimBlank(text)) }

// IsZero reports whether a is the zero address, which stands for none.
func (a Address) IsZero() bool { return a == Address{} }

// String returns the address with its EIP-55 checksum.
func (a Address) String() string {
	text := a.checksummed()
	return string(text[:])
}

// Short returns the two ends of the address, for display only.
func (a Address) Short() string { return shortenHex(a.String()) }

// spellings remembers recent checksums, since the same few addresses appear in every event and plan hash.
var spellings [256]atomic.Pointer[spelling]

type spelling struct {
	address Address
	text    [42]byte
}

func (a Address) checksummed() [42]byte {
	slot := &spellings[a[0]^a[len(a)-1]]
	known := slot.Load()
	if known == nil || known.address != a {
		known = &spelling{a, a.checksum()}
		slot.Store(known)
	}
	return known.text
}

func (a Address) checksum() [42]byte {
	text := [42]byte{'0', 'x'}
	digits := text[2:]
	hex.Encode(digits, a[:])
	for i, pair := range Keccak(digits) {
		for half, bit := range [2]byte{0x80, 0x08} {
			if at := 2*i + half; at < len(digits) && digits[at] >= 'a' && pair&bit != 0 {
				digits[at] -= 'a' - 'A'
			}
		}
	}
	return text
}

// MarshalText writes the address with its EIP-55 checksum.
func (a Address) MarshalText() ([]byte, error) {
	text := a.checksummed()
	return text[:], nil
}

// UnmarshalText reads 0x and any 40 hex digits. It checks no checksum: typed addresses go through ParseAddress.
func (a *Address) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return Invalidf("address is empty: write 0x and 40 hex digits")
	}
	digits, prefixed := cutHexPrefix(string(text))
	var read Address
	if err := decodeFixedHex("address", read[:], digits); err != nil {
		return err
	}
	if !prefixed {
		return Invalidf("address %s must start with 0x", Quote(digits))
	}
	*a = read
	return nil
}

// MarshalBinary writes the 20 bytes.
func (a Address) MarshalBinary() ([]byte, error) { return a[:], nil }

// UnmarshalBinary reads exactly 20 bytes.
func (a *Address) UnmarshalBinary(data []byte) error { return copyFixedBytes("address", a[:], data) }
