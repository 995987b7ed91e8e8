package domain

import (
	"encoding/json"
	"flag"
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkSeeded runs a property with a fixed seed, unless -rapid.seed gives another.
func checkSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// wantInvalidInput fails unless err is an InvalidInput error that names the cause and is safe to show.
func wantInvalidInput(t *testing.T, input string, err error, cause string) {
	t.Helper()
	if err == nil || AsError(err).Code != InvalidInput || !strings.Contains(err.Error(), cause) || Visible(err.Error()) != err.Error() {
		t.Errorf("%q: got error %v, want INVALID_INPUT naming %q", input, err, cause)
	}
}

func amountsOfBytes(most int) *rapid.Generator[Amount] {
	return rapid.Map(rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, most), rapid.SliceOfN(rapid.Byte(), most, most)), AmountFromBytes)
}

func TestAmountArithmeticIsBigIntArithmeticClamped(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		a, b := amountsOfBytes(32).Draw(t, "a"), amountsOfBytes(32).Draw(t, "b")
		num, den := rapid.Uint64().Draw(t, "num"), rapid.Uint64Min(1).Draw(t, "den")
		check := func(op string, got Amount, want *big.Int) {
			if want.Sign() < 0 {
				want.SetInt64(0)
			} else if want.BitLen() > 256 {
				want.Lsh(big.NewInt(1), 256).Sub(want, big.NewInt(1))
			}
			if got.String() != want.String() {
				t.Fatalf("%s: got %s, want %s", op, got, want)
			}
		}
		x, y := a.Big(), b.Big()
		check("add", a.Add(b), new(big.Int).Add(x, y))
		check("sub", a.Sub(b), new(big.Int).Sub(x, y))
		check("mul", a.Mul(b), new(big.Int).Mul(x, y))
		check("max-min", a.Max(b).Sub(a.Min(b)), new(big.Int).Abs(new(big.Int).Sub(x, y)))
		if !b.IsZero() {
			check("div", a.Div(b), new(big.Int).Div(x, y))
		}
		scaled := new(big.Int).Mul(x, new(big.Int).SetUint64(num))
		scaled.Add(scaled, new(big.Int).SetUint64(den-1))
		check("scale", a.Scale(num, den), scaled.Div(scaled, new(big.Int).SetUint64(den)))
		if a.Cmp(b) != x.Cmp(y) || a.Greater(b) != (x.Cmp(y) > 0) {
			t.Fatal("order differs")
		}
	})
}

func TestAmountNeverWrapsAround(t *testing.T) {
	one, most := NewAmount(1), saturatedAmount
	for name, c := range map[string]struct{ got, want Amount }{
		"add":          {most.Add(one), most},
		"div by 0":     {one.Div(Amount{}), Amount{}},
		"scale by 1/0": {one.Scale(1, 0), Amount{}},
		"scale by 7/7": {most.Sub(one).Scale(7, 7), most.Sub(one)},
		"33 bytes":     {AmountFromBytes(append([]byte{1}, make([]byte, 32)...)), most},
		"uint64":       {NewAmount(NewAmount(math.MaxUint64).Add(one).Uint64()), NewAmount(math.MaxUint64)},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", name, c.got, c.want)
		}
	}
	for _, n := range []*big.Int{nil, big.NewInt(-1), new(big.Int).Lsh(big.NewInt(1), 256)} {
		if a, ok := AmountFromBig(n); ok {
			t.Errorf("%v became %s", n, a)
		}
	}
}

func TestAmountFormatsWholeTokens(t *testing.T) {
	for want, units := range map[string]uint64{"0": 0, "0.000001": 1, "0.1": 100_000, "1.5": 1_500_000, "1000": 1e9} {
		if got := NewAmount(units).Format(6); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAmountSurvivesEveryEncoding(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		a := amountsOfBytes(32).Draw(t, "a")
		var fromJSON, fromBinary Amount
		text, _ := json.Marshal(a)
		if err := json.Unmarshal(text, &fromJSON); err != nil || fromJSON != a || string(text) != `"`+a.Big().String()+`"` {
			t.Fatalf("JSON %s gave %s, %v", text, fromJSON, err)
		}
		data, _ := a.MarshalBinary()
		if err := fromBinary.UnmarshalBinary(data); err != nil || fromBinary != a || len(data) != len(a.Big().Bytes()) {
			t.Fatalf("binary %x gave %s, %v", data, fromBinary, err)
		}
		word := a.Bytes32()
		if fromBig, ok := AmountFromBig(a.Big()); !ok || fromBig != a || AmountFromBytes(word[:]) != a {
			t.Fatal("a big.Int or a word changed it")
		}
	})
}

func TestStoredAmountsAreReadStrictly(t *testing.T) {
	var a Amount
	for _, text := range []string{"", "01", "+1", "-1", " 1", "1.0", "0x1", "1_0", strings.Repeat("9", 78)} {
		wantInvalidInput(t, text, a.UnmarshalText([]byte(text)), "base units")
	}
	wantInvalidInput(t, "33 bytes", a.UnmarshalBinary(make([]byte, 33)), "32 bytes")
}

func BenchmarkAmountArithmetic(b *testing.B) {
	total, step := NewAmount(1e18), NewAmount(30e6)
	b.ReportAllocs()
	for b.Loop() {
		total = total.Add(step.Scale(9, 8)).Sub(step)
	}
}

func BenchmarkAmountFormat(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		NewAmount(30_500_000).Format(6)
	}
}
