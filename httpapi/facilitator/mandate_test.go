package facilitator_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/facilitator"
)

func TestEachDayHasOneMandateWhichOnlySettlesAndFollowsTheSettings(t *testing.T) {
	d := onchain.New(t)
	now := d.Clock()
	d.Clock = func() domain.Time { return now }
	token, _ := d.Rail.Network().Asset("USDC")
	settings := &config.Facilitator{
		Payees: []domain.Address{payee}, Minimums: []domain.Sum{{Asset: token}}, Rate: 1,
		DailyGas: []domain.GasBudget{{Coin: d.Rail.Network().Coin(), Limit: domain.NewAmount(1)}},
	}
	f, err := facilitator.Open(t.Context(), facilitator.Config{Desk: d.Desk.Desk, Owner: d.Owner, Settings: settings, Logger: slog.New(slog.DiscardHandler)})
	d.Must(err)
	expect := func(want ...int) {
		t.Helper()
		d.Must(f.Renew(t.Context()))
		var versions []int
		d.Do(domain.Owner, func(txn *desk.Txn) {
			for _, mandate := range txn.Standing(facilitator.Requester) {
				if versions = append(versions, mandate.Version); !slices.Equal(mandate.Actions, []domain.ActionKind{domain.ActionSettle}) {
					t.Errorf("it permits %v", mandate.Actions)
				}
			}
		})
		if !slices.Equal(versions, want) {
			t.Errorf("the standing mandates have versions %v, want %v", versions, want)
		}
	}
	expect(1)
	settings.Payees = append(settings.Payees, domain.Address{0x52})
	expect(2)
	now = now.Add(24 * time.Hour)
	expect(2, 1)
}
