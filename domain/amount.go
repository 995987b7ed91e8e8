package domain

import (
	"bytes"
	"math"
	"math/big"
	"strings"

	"github.com/holiman/uint256"
)

// Amount is a quantity of an asset in base units. It compares with ==, and its arithmetic never wraps around.
type Amount struct{ n uint256.Int }

var saturatedAmount = Amount{uint256.Int{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}}

// NewAmount makes an amount of so many base units.
func NewAmount(units uint64) Amount { return Amount{uint256.Int{units}} }

// AmountFromBig reports false for a number that is nil, negative or wider than 256 bits.
func AmountFromBig(units *big.Int) (Amount, bool) {
	var a Amount
	if units == nil || units.Sign() < 0 || a.n.SetFromBig(units) {
		return Amount{}, false
	}
	return a, true
}

// AmountFromBytes reads a big-endian number of at most 32 bytes. A larger number saturates.
func AmountFromBytes(b []byte) Amount {
	if b = bytes.TrimLeft(b, "\x00"); len(b) > 32 {
		return saturatedAmount
	}
	var a Amount
	a.n.SetBytes(b)
	return a
}

// Big returns the base units as a new big.Int.
func (a Amount) Big() *big.Int { return a.n.ToBig() }

// Bytes32 returns the base units as a big-endian word.
func (a Amount) Bytes32() [32]byte { return a.n.Bytes32() }

// Uint64 returns the base units, saturating.
func (a Amount) Uint64() uint64 {
	if !a.n.IsUint64() {
		return math.MaxUint64
	}
	return a.n.Uint64()
}

// IsZero reports whether a is nothing.
func (a Amount) IsZero() bool { return a.n.IsZero() }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Cmp(b Amount) int { return a.n.Cmp(&b.n) }

// Greater reports whether a > b.
func (a Amount) Greater(b Amount) bool { return a.n.Gt(&b.n) }

// Add returns a+b, saturating at 2^256-1.
func (a Amount) Add(b Amount) Amount {
	if _, overflow := a.n.AddOverflow(&a.n, &b.n); overflow {
		return saturatedAmount
	}
	return a
}

// Sub returns a-b, or zero if b is greater.
func (a Amount) Sub(b Amount) Amount {
	if _, underflow := a.n.SubOverflow(&a.n, &b.n); underflow {
		return Amount{}
	}
	return a
}

// Mul returns a*b, saturating.
func (a Amount) Mul(b Amount) Amount {
	var product Amount
	if _, overflow := product.n.MulOverflow(&a.n, &b.n); overflow {
		return saturatedAmount
	}
	return product
}

// Div returns a/b rounded down, or zero if b is zero.
func (a Amount) Div(b Amount) Amount {
	var quotient Amount
	quotient.n.Div(&a.n, &b.n)
	return quotient
}

// Scale returns a*num/den rounded up, saturating, or zero if den is zero.
func (a Amount) Scale(num, den uint64) Amount {
	if den == 0 {
		return Amount{}
	}
	// Dividing first keeps a result that fits from overflowing on the way.
	n, d := NewAmount(num), NewAmount(den)
	whole := a.Div(d)
	rest := a.Sub(whole.Mul(d))
	return whole.Mul(n).Add(rest.Mul(n).Add(NewAmount(den - 1)).Div(d))
}

// Min returns the smaller of a and b.
func (a Amount) Min(b Amount) Amount {
	if a.Greater(b) {
		return b
	}
	return a
}

// Max returns the greater of a and b.
func (a Amount) Max(b Amount) Amount {
	if a.Greater(b) {
		return a
	}
	return b
}

// String returns the base units in decimal.
func (a Amount) String() string { return a.n.Dec() }

// Format returns whole tokens, without grouping or trailing zeros: "1.5".
func (a Amount) Format(decimals uint8) string {
	digits := a.String()
	if missing := int(decimals) + 1 - len(digits); missing > 0 {
		digits = strings.Repeat("0", missing) + digits
	}
	point := len(digits) - int(decimals)
	fraction := strings.TrimRight(digits[point:], "0")
	if fraction == "" {
		return digits[:point]
	}
	return digits[:point] + "." + fraction
}

// MarshalText writes base units in decimal, so that JSON carries a string.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads only what MarshalText writes. ParseAmount reads what people write.
func (a *Amount) UnmarshalText(text []byte) error {
	var read Amount
	digits := string(text)
	canonical := onlyDigits(digits) && (digits == "0" || digits != "" && digits[0] != '0')
	if !canonical || read.n.SetFromDecimal(digits) != nil {
		return Invalidf("amount %s is not a count of base units: write plain digits, below 2^256", Quote(digits))
	}
	*a = read
	return nil
}

// MarshalBinary writes the shortest big-endian form, which is empty for zero.
func (a Amount) MarshalBinary() ([]byte, error) { return a.n.Bytes(), nil }

// UnmarshalBinary reads a big-endian number of at most 32 bytes.
func (a *Amount) UnmarshalBinary(data []byte) error {
	if len(data) > 32 {
		return Invalidf("an amount has at most 32 bytes, not %d", len(data))
	}
	a.n.SetBytes(data)
	return nil
}
