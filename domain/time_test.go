package domain

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTimeIsWrittenInUTC(t *testing.T) {
	at := TimeOf(time.Date(2027, 3, 1, 15, 0, 5, 120_999_999, time.FixedZone("", 3600)))
	text, _ := at.MarshalText()
	if at.String() != "2027-03-01T14:00:05Z" || string(text) != "2027-03-01T14:00:05.120Z" {
		t.Errorf("got %s and %s", at, text)
	}
}

func TestUnsetTimeIsEmptyAsText(t *testing.T) {
	unset, read := TimeOf(time.Time{}), Time(1)
	text, _ := unset.MarshalText()
	if err := read.UnmarshalText(text); err != nil || !read.IsZero() || unset.String() != "" || len(text) != 0 {
		t.Errorf("%q became %d, %v", text, read, err)
	}
}

func TestTimeDifferencesSaturate(t *testing.T) {
	early, late := Time(1), Time(math.MaxInt64)
	if late.Sub(early) != math.MaxInt64 || early.Sub(late) != math.MinInt64 || early.Add(time.Hour).Sub(early) != time.Hour {
		t.Errorf("got %v, %v and %v", late.Sub(early), early.Sub(late), early.Add(time.Hour).Sub(early))
	}
}

func TestWrittenTimesReadBack(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		at := Time(rapid.Int64Range(1, int64(latestWritableTime)).Draw(t, "at"))
		text, _ := at.MarshalText()
		var stored Time
		if err := stored.UnmarshalText(text); err != nil || stored != at {
			t.Fatalf("%s became %d, %v", text, stored, err)
		}
		if typed, err := ParseDeadline(string(text), 0, nil); err != nil || typed != at {
			t.Fatalf("%s was read as %d, %v", text, typed, err)
		}
	})
}
