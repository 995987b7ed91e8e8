package domain

import (
	"testing"
	"time"
)

func TestTheMostThatCanLeaveUnaskedCountsEveryTurnOfAWindow(t *testing.T) {
	start := TimeOf(time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC))
	for text, want := range map[string]uint64{"month=900": 1800, "day=10": 310, "week=10": 60, "24h=10": 300, "7d=10": 50, "year=5": 5} {
		window, err := ParseWindow(text, 0)
		grant := Grant{StartsAt: start, ExpiresAt: start.Add(30 * fullDay)}
		if got := grant.MostUnasked(&Allowance{AutoApprove: NewAmount(1), Windows: []Window{window}}); err != nil || got.Uint64() != want {
			t.Errorf("%s lets %s through in 30 days (%v), want %d", text, got, err, want)
		}
	}
}
