package domain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const maxQuotedRunes = 60

// CleanText trims free text and checks its encoding and length. It changes nothing else: Visible makes it safe to show.
func CleanText(field, text string, maxRunes int) (string, error) {
	text = strings.TrimSpace(text)
	if !utf8.ValidString(text) {
		return "", Invalidf("%s is not valid UTF-8 text", field)
	}
	if length := utf8.RuneCountInString(text); length > maxRunes {
		return "", Errorf(LimitExceeded, "%s has %d characters, and the limit is %d", field, length, maxRunes)
	}
	return text, nil
}

// Visible puts untrusted text on one line and spells out, like \u202e, each character that could hide,
// reorder text or command a terminal. It does not escape HTML.
func Visible(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafeToShow) {
		return text
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	shown := make([]byte, 0, len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			shown = fmt.Appendf(shown, `\x%02x`, text[0])
		case !unsafeToShow(r):
			shown = append(shown, text[:size]...)
		case strings.ContainsRune("\n\r\u2028\u2029", r):
			shown = append(shown, ' ')
		case r > 0xffff:
			shown = fmt.Appendf(shown, `\U%08x`, r)
		default:
			shown = fmt.Appendf(shown, `\u%04x`, r)
		}
		text = text[size:]
	}
	return string(shown)
}

// Quote repeats input in an error message: visible, cut to 60 characters and in double quotes.
func Quote(text string) string {
	// The first cut bounds the work, and the second the length once escapes have grown it.
	shown := cutForQuote(Visible(cutForQuote(text)))
	return `"` + strings.ReplaceAll(shown, `"`, `\"`) + `"`
}

func cutForQuote(text string) string {
	count := 0
	for at := range text {
		if count++; count > maxQuotedRunes {
			return text[:at] + "…"
		}
	}
	return text
}

// FoldText returns a key under which names and references are equal if they differ only in
// letter case, spacing, Unicode form or invisible characters.
func FoldText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = strings.Map(func(r rune) rune {
			if isInvisibleRune(r) {
				return -1
			}
			return r
		}, text)
		// Folding can leave text unnormalized, so it is normalized on both sides.
		text = norm.NFKC.String(cases.Fold().String(norm.NFKC.String(text)))
	}
	return strings.Join(strings.Fields(strings.ToLower(text)), " ")
}

// trimBlank removes the space and invisible characters that copying picks up around a value.
func trimBlank(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || isInvisibleRune(r) })
}

func isInvisibleRune(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func unsafeToShow(r rune) bool {
	const emojiStyle = '\ufe0f' // Part of many ordinary emoji.
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || isInvisibleRune(r) && r != emojiStyle
}
