package domain

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// wrappedEther is the WETH contract on Ethereum, as explorers print it.
const wrappedEther = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"

func TestAddressesAreReadInOneCaseOrWithAChecksum(t *testing.T) {
	for _, text := range []string{wrappedEther, strings.ToLower(wrappedEther), strings.ToUpper(wrappedEther), "\u200e " + wrappedEther + "\u00a0\n"} {
		a, err := ParseAddress(text)
		if err != nil || a.String() != wrappedEther || a.Short() != "0xC02a…6Cc2" || !LooksLikeAddress(text) {
			t.Errorf("%q: got %s, %v", text, a, err)
		}
	}
	if LooksLikeAddress("office 0x") {
		t.Error("a name looks like an address")
	}
}

func TestBadAddressesAreRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                             "empty",
		wrappedEther[2:]:               "start with 0x",
		wrappedEther[:41]:              "not 39",
		wrappedEther + "0":             "not 41",
		wrappedEther[:41] + "3":        "checksum",
		"0xc" + wrappedEther[3:]:       "checksum",
		wrappedEther[:41] + "O":        `"O", which is not a hex digit`,
		"0x\u200b" + wrappedEther[2:]:  `\u200b`,
		"0x" + strings.Repeat("0", 40): "zero address",
	} {
		_, err := ParseAddress(text)
		wantInvalidInput(t, text, err, cause)
	}
	wantInvalidInput(t, "19 bytes", new(Address).UnmarshalBinary(make([]byte, 19)), "20 bytes")
}

func TestAKeyPastedAsAnAddressIsNotRepeated(t *testing.T) {
	key := strings.Repeat("5a", 32)
	for _, text := range []string{key, "0x" + key} {
		if _, err := ParseAddress(text); err == nil || strings.Contains(err.Error(), "5a5a") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAddressSurvivesEveryEncoding(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		a := rapid.OneOf(rapid.Just(Address{}), rapid.Make[Address]()).Draw(t, "a")
		var fromText, fromBinary Address
		text, _ := a.MarshalText()
		data, _ := a.MarshalBinary()
		if fromText.UnmarshalText(text) != nil || fromBinary.UnmarshalBinary(data) != nil || fromText != a || fromBinary != a {
			t.Fatalf("%s became %s and %s", a, fromText, fromBinary)
		}
		if typed, err := ParseAddress(string(text)); typed != a || (err != nil) != a.IsZero() {
			t.Fatalf("%s was read as %s, %v", a, typed, err)
		}
	})
}

func FuzzParseAddress(f *testing.F) {
	f.Add(wrappedEther)
	f.Add(strings.ToLower(wrappedEther))
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseAddress(text)
		if err != nil {
			wantInvalidInput(t, text, err, "address")
		} else if a.IsZero() || !strings.EqualFold(a.String(), trimBlank(text)) {
			t.Errorf("%q became %s", text, a)
		}
	})
}
