package domain

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var typedAmounts = map[string]uint64{
	"30": 30e6, " 30.50 ": 30.5e6, "30,5": 30.5e6, ".5": 0.5e6, ",5": 0.5e6, "0,500": 0.5e6, "0.500": 0.5e6,
	"30.": 30e6, "+30": 30e6, "007": 7e6, "\ufeff30\r\n": 30e6, "0.000001": 1, "1.500000000000": 1.5e6,
	"1,000.50": 1000.5e6, "1.000,50": 1000.5e6, "1,000.500": 1000.5e6, "1,000,000": 1e12, "1.000.000": 1e12,
	"1 000": 1e9, "1\u00a0000": 1e9, "1\u2009000": 1e9, "1\u202f000,500": 1000.5e6, "1'000": 1e9, "1’000.5": 1000.5e6, "1_000": 1e9,
	"1.234": 1.234e6, "1000,500": 1000.5e6, "1000.000": 1e9, "1,0000": 1e6, "1.0": 1e6,
}

func TestAmountsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range typedAmounts {
		if got, err := ParseAmount(text, 6); err != nil || got != NewAmount(want) {
			t.Errorf("%q: got %s, %v, want %d", text, got, err, want)
		}
	}
}

func TestBadAmountsAreRefusedWithTheCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		`amount "1,000" could mean 1 or 1000: write 1000 or 1.0`: {"1,000"},
		"could mean 1 or 1000: write 1000 or 1.0":                {"1.000", "+1.000"},
		"could mean 12.5 or 12500: write 12500 or 12.5":          {"12.500", "12,500"},
		"could mean 1.234 or 1234":                               {"1,234"},

		"empty":             {"", " \u200b"},
		"negative":          {"-1", "−1", "-0"},
		"zero":              {"0", "0.000", "0,0"},
		"exponent":          {"1e6", "1.5E-3"},
		"hexadecimal":       {"0x1e"},
		"currency sign":     {"$30", "30 €"},
		"unit":              {"30 USDC", "5k", "1ETH", "NaN"},
		"only the digits":   {"1/2", "50%", "３０", "1\u200b0", "1\n0", "1\xff"},
		"no digits":         {".", ",", "+"},
		"grouping":          {"1,00,000", "1.2.3", "1 00", "1000 000", "0,000,001", "1,000.000,5", "1 000,000.5", "1,000.", "0.000 001", "_100", "1,,000"},
		"too many decimals": {"0.0000001", "1.0000005"},
		"too large":         {"340282366920938463463374607431768.211456", strings.Repeat("9", 100)},
		"100 characters":    {strings.Repeat("0", 100) + "1"},
	} {
		for _, text := range texts {
			_, err := ParseAmount(text, 6)
			wantInvalidInput(t, text, err, cause)
		}
	}
}

func TestTheEndsOfTheAmountRangeAreRead(t *testing.T) {
	for _, text := range []string{"0", "340282366920938463463374607431768.211455"} {
		if got, err := ParseAmountOrZero(text, 6); err != nil || got.Format(6) != text {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestEveryPrintedAmountReadsBack(t *testing.T) {
	readsBack := func(t rapid.TB, a Amount, decimals uint8) {
		if got, err := ParseAmountOrZero(a.Format(decimals), decimals); err != nil || got != a {
			t.Fatalf("%s with %d decimals: got %s, %v", a, decimals, got, err)
		}
	}
	// Three decimals are where a dot could pass for grouping.
	for units := range uint64(13_000) {
		readsBack(t, NewAmount(units), 3)
	}
	checkSeeded(t, func(t *rapid.T) {
		readsBack(t, amountsOfBytes(16).Draw(t, "a"), rapid.Uint8Max(maxValueRunes-2).Draw(t, "decimals"))
	})
}

func TestAmountTextTakesOnlyJSONStrings(t *testing.T) {
	for data, want := range map[string]AmountText{`"1,5"`: "1,5", `"\u0031"`: "1", `null`: ""} {
		var got AmountText
		if err := json.Unmarshal([]byte(data), &got); err != nil || got != want {
			t.Errorf("%s: got %q, %v", data, got, err)
		}
	}
	for data, cause := range map[string]string{`1.5`: `as a string, such as "1.5"`, `-1`: "JSON number", `true`: "JSON string", `["1"]`: "JSON string", `{}`: "JSON string"} {
		wantInvalidInput(t, data, json.Unmarshal([]byte(data), new(AmountText)), cause)
	}
}

func FuzzParseAmount(f *testing.F) {
	for text := range typedAmounts {
		f.Add(text, uint8(6))
	}
	significant := func(text string) string {
		return strings.Trim(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), ""), "0")
	}
	f.Fuzz(func(t *testing.T, text string, decimals uint8) {
		a, err := ParseAmount(text, decimals)
		if err != nil {
			wantInvalidInput(t, text, err, "amount")
		} else if a.IsZero() || significant(a.String()) != significant(text) {
			t.Errorf("%q lost or gained digits: %s", text, a)
		}
	})
}

func BenchmarkParseAmount(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ParseAmount("30.50", 6); err != nil {
			b.Fatal(err)
		}
	}
}
