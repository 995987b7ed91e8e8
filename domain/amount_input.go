package domain

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxValueRunes bounds a typed amount, duration or time.
	maxValueRunes = 100
	// maxAmountBits leaves room to add and multiply typed amounts without saturating.
	maxAmountBits = 128
	// digitGroupMarks can only group digits, whereas a dot or a comma can also start the decimals.
	digitGroupMarks = " \u00a0\u2009\u202f'’_"
)

var exponentNotation = regexp.MustCompile(`^[0-9.,]+[eE][+-]?[0-9]+$`)

// ParseAmount reads a positive amount in whole tokens as people and models write it.
// It never rounds, and it refuses text that could mean two amounts.
func ParseAmount(text string, decimals uint8) (Amount, error) {
	a, err := ParseAmountOrZero(text, decimals)
	if err == nil && a.IsZero() {
		return Amount{}, Invalidf("amount %s is zero: it must be more than that", Quote(text))
	}
	return a, err
}

// ParseAmountOrZero is ParseAmount for a field in which zero has a meaning.
func ParseAmountOrZero(text string, decimals uint8) (Amount, error) {
	text, err := trimValue("amount", text, "30 or 1.5")
	if err != nil {
		return Amount{}, err
	}
	number := strings.TrimPrefix(text, "+")
	if err := checkAmountCharacters(number); err != nil {
		return Amount{}, err
	}
	whole, fraction, err := splitDecimal("amount", number)
	if err != nil {
		return Amount{}, err
	}
	if len(fraction) > int(decimals) {
		return Amount{}, Invalidf("amount %s has too many decimals: the asset has %d, and nothing is rounded", Quote(text), decimals)
	}
	var a Amount
	err = a.n.SetFromDecimal("0" + whole + fraction + strings.Repeat("0", int(decimals)-len(fraction)))
	if err != nil || a.n.BitLen() > maxAmountBits {
		return Amount{}, Invalidf("amount %s is too large: it must be below 2^%d base units", Quote(text), maxAmountBits)
	}
	return a, nil
}

// trimValue trims a typed value and refuses one that is empty or too long.
func trimValue(field, text, example string) (string, error) {
	text = trimBlank(text)
	if text == "" {
		return "", Invalidf("%s is empty: write one such as %s", field, example)
	}
	if utf8.RuneCountInString(text) > maxValueRunes {
		return "", Invalidf("%s is longer than %d characters", field, maxValueRunes)
	}
	return text, nil
}

func checkAmountCharacters(text string) error {
	at := strings.IndexFunc(text, func(r rune) bool {
		return (r < '0' || r > '9') && !strings.ContainsRune(".,"+digitGroupMarks, r)
	})
	if at < 0 {
		return nil
	}
	stray, _ := utf8.DecodeRuneInString(text[at:])
	switch {
	case at == 0 && strings.ContainsRune("-−–", stray):
		return Invalidf("amount %s is negative", Quote(text))
	case hasHexPrefix(text):
		return Invalidf("amount %s is hexadecimal: write whole tokens in decimal, such as 1.5", Quote(text))
	case exponentNotation.MatchString(text):
		return Invalidf("amount %s has an exponent: write out all its digits", Quote(text))
	case unicode.Is(unicode.Sc, stray):
		return Invalidf("amount %s has a currency sign: write only the number, in whole tokens", Quote(text))
	case unicode.IsLetter(stray):
		return Invalidf("amount %s has a unit or other letters: write only the number, in whole tokens", Quote(text))
	}
	return Invalidf("amount %s contains %s: write only the digits 0-9 and a decimal point", Quote(text), Quote(string(stray)))
}

// splitDecimal returns the digits before and after the decimal mark, without grouping or trailing zeros.
func splitDecimal(field, number string) (whole, fraction string, err error) {
	if !strings.ContainsAny(number, "0123456789") {
		return "", "", Invalidf("%s %s has no digits", field, Quote(number))
	}
	whole = number
	// The last dot or comma is the decimal mark, unless it repeats: then it groups.
	if at := strings.LastIndexAny(number, ".,"); at >= 0 && strings.IndexByte(number, number[at]) == at {
		whole, fraction = number[:at], number[at+1:]
		if couldBeThousands(whole, number[at], fraction) {
			return "", "", twoReadings(field, number, whole, fraction)
		}
		// In "1,000." the dot may be punctuation, which says nothing about the comma.
		if fraction == "" && strings.ContainsAny(whole, ".,") {
			return "", "", badGrouping(field, number)
		}
	}
	whole, ok := ungroupDigits(whole)
	if !ok || !onlyDigits(fraction) {
		return "", "", badGrouping(field, number)
	}
	return whole, strings.TrimRight(fraction, "0"), nil
}

// couldBeThousands reports whether a lone mark might group digits. "1.234" does not count:
// Amount.Format prints that form, and whatever it prints must read back.
func couldBeThousands(before string, mark byte, after string) bool {
	return isLeadingGroup(before) && len(after) == 3 && onlyDigits(after) && (mark == ',' || after[2] == '0')
}

func twoReadings(field, number, before, after string) error {
	small, spelled := before, before+".0"
	if fraction := strings.TrimRight(after, "0"); fraction != "" {
		small = before + "." + fraction
		spelled = small
	}
	large := before + after
	return Invalidf("%s %s could mean %s or %s: write %s or %s", field, Quote(number), small, large, large, spelled)
}

func badGrouping(field, number string) error {
	return Invalidf("%s %s has unclear digit grouping: write it without grouping, such as 1234.5", field, Quote(number))
}

// ungroupDigits removes one kind of mark from between groups of three digits.
func ungroupDigits(text string) (string, bool) {
	rest := strings.TrimLeft(text, "0123456789")
	if rest == "" {
		return text, true
	}
	_, size := utf8.DecodeRuneInString(rest)
	groups := strings.Split(text, rest[:size])
	for _, group := range groups[1:] {
		if len(group) != 3 || !onlyDigits(group) {
			return "", false
		}
	}
	return strings.Join(groups, ""), isLeadingGroup(groups[0])
}

func isLeadingGroup(text string) bool {
	return text != "" && len(text) <= 3 && text[0] != '0' && onlyDigits(text)
}

func onlyDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// AmountText is an amount in whole tokens as it was written, kept until its asset's decimals are known.
type AmountText string

// UnmarshalJSON accepts a string, or null, which changes nothing.
func (t *AmountText) UnmarshalJSON(data []byte) error {
	text := strings.TrimSpace(string(data))
	switch {
	case text == "null" || strings.HasPrefix(text, `"`):
		return json.Unmarshal(data, (*string)(t))
	case strings.IndexAny(text, "-0123456789") == 0:
		return Invalidf("amount is a JSON number, which can lose digits on the way: send it as a string, such as %s", Quote(text))
	}
	return Invalidf(`amount must be a JSON string of whole tokens, such as "1.5"`)
}
