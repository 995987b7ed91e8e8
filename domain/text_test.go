package domain

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestCleanTextOnlyTrimsAndCountsCharacters(t *testing.T) {
	if got, err := CleanText("memo", " é\n\u202e<語 \n", 5); err != nil || got != "é\n\u202e<語" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := CleanText("memo", "caf\xe9", 5)
	wantInvalidInput(t, "Latin-1", err, "memo is not valid UTF-8")
	_, err = CleanText("memo", "abcdef", 5)
	if err == nil || *AsError(err) != (Error{LimitExceeded, "memo has 6 characters, and the limit is 5"}) {
		t.Errorf("got %v", err)
	}
}

func TestVisibleSpellsOutWhatCouldHide(t *testing.T) {
	for text, want := range map[string]string{
		"Café 請求書 ❤\ufe0f <b>": "Café 請求書 ❤\ufe0f <b>",
		"a\r\nb\nc\rd\u2028e":  "a b c d e",
		"\x1b[2J\x00\u009b\t":  `\u001b[2J\u0000\u009b\u0009`,
		"a\u202eb\u2066\u200b": `a\u202eb\u2066\u200b`,
		"\u3164\U000e0041\xff": `\u3164\U000e0041\xff`,
	} {
		if got := Visible(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if n := testing.AllocsPerRun(10, func() { Visible("Invoice 42, café") }); n != 0 {
		t.Errorf("plain text took %v allocations", n)
	}
}

func TestQuoteIsShortAndCannotBeClosedEarly(t *testing.T) {
	for text, want := range map[string]string{
		"say \"hi\"\n":               `"say \"hi\" "`,
		strings.Repeat("é", 60):      `"` + strings.Repeat("é", 60) + `"`,
		strings.Repeat("é", 61):      `"` + strings.Repeat("é", 60) + `…"`,
		strings.Repeat("\u202e", 60): `"` + strings.Repeat(`\u202e`, 10) + `…"`,
	} {
		if got := Quote(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFoldTextJoinsOnlySpellingsOfTheSameText(t *testing.T) {
	for want, texts := range map[string][]string{
		"inv 42":  {"INV 42", " inv \t\n42 ", "ＩＮＶ\u3000４２", "in\u200bv\u00a0 4\u00ad2\ufe0f"},
		"inv-42":  {"INV-42"},
		"café":    {"CAFÉ", "cafe\u0301", "cafe\u200d\u0301"},
		"strasse": {"Straße", "STRASSE"},
		"οδοσ":    {"ΟΔΟΣ", "οδος"},
	} {
		for _, text := range texts {
			if got := FoldText(text); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func FuzzUntrustedText(f *testing.F) {
	for _, text := range []string{"plain", "a\u202e\r\n\xff", "ＩＮＶ İ ẞ ǰ ͅ ᎠᏸꭰΐΣ"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shown := Visible(text)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Errorf("%q is shown as %q", text, shown)
		}
		if key := FoldText(text); utf8.ValidString(text) && FoldText(" \u200b"+text) != key {
			t.Errorf("padding changed the key of %q", text)
		}
	})
}
