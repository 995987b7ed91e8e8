package domain

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// transferEventHash is the topic of the ERC-20 Transfer event.
const transferEventHash = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"

func TestKeccakHashesItsPartsTogether(t *testing.T) {
	h := Keccak([]byte("Transfer("), nil, []byte("address,address,uint256)"))
	if h.String() != transferEventHash || h.Short() != "0xddf2…b3ef" || h.IsZero() {
		t.Errorf("got %s", h)
	}
}

func TestHashesAreReadInAnyCaseWithOrWithoutPrefix(t *testing.T) {
	for _, text := range []string{transferEventHash[2:], strings.ToUpper(transferEventHash), " " + transferEventHash + "\n"} {
		if h, err := ParseHash(text); err != nil || h.String() != transferEventHash {
			t.Errorf("%q: got %s, %v", text, h, err)
		}
	}
}

func TestBadHexIsRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{"": "not 0", transferEventHash[:65]: "not 63", "0xddf2…b3ef": "not a hex digit"} {
		_, err := ParseHash(text)
		wantInvalidInput(t, text, err, cause)
	}
	for text, cause := range map[string]string{"ab": "start with 0x", "0xabc": "odd", "0xzz": "not a hex digit"} {
		wantInvalidInput(t, text, new(Bytes).UnmarshalText([]byte(text)), cause)
	}
}

func TestHashAndBytesSurviveEveryEncoding(t *testing.T) {
	type pair struct {
		Hash Hash
		Data Bytes
	}
	checkSeeded(t, func(t *rapid.T) {
		want, got := rapid.Make[pair]().Draw(t, "pair"), pair{}
		text, _ := json.Marshal(want)
		if err := json.Unmarshal(text, &got); err != nil || got.Hash != want.Hash || !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("%s became %v, %v", text, got, err)
		}
		var fromBinary Hash
		data, _ := want.Hash.MarshalBinary()
		if err := fromBinary.UnmarshalBinary(data); err != nil || fromBinary != want.Hash {
			t.Fatalf("%x became %s, %v", data, fromBinary, err)
		}
	})
}

func FuzzParseHash(f *testing.F) {
	f.Add(transferEventHash)
	f.Fuzz(func(t *testing.T, text string) {
		h, err := ParseHash(text)
		if err != nil {
			wantInvalidInput(t, text, err, "hash")
		} else if !strings.Contains(strings.ToLower(text), h.String()[2:]) {
			t.Errorf("%q became %s", text, h)
		}
	})
}
