// Package synthetic is the rail of the synthetic ledger: simulated money that exists only in the
// journal. It needs no key, charges no fee, and every step is final at once.
package synthetic

import (
	"context"

	"github.com/mandate-desk/mandate/domain"
)

// Ledger is the wallet's balance of a token, as folded from the journal.
type Ledger func(token domain.Address) domain.Amount

// Rail implements desk.Rail.
type Rail struct {
	network domain.Network
	ledger  Ledger
}

// New makes the rail for some synthetic assets.
func New(ledger Ledger, assets []domain.Asset) *Rail {
	return &Rail{network: domain.Network{Name: domain.Synthetic, Assets: assets}, ledger: ledger}
}

// Network implements desk.Rail.
func (r *Rail) Network() *domain.Network { return &r.network }

// Read implements desk.Rail.
func (r *Rail) Read(_ context.Context, question *domain.Question) (*domain.Facts, error) {
	facts := &domain.Facts{}
	for _, asset := range question.Assets {
		facts.Balances = append(facts.Balances, domain.Balance{Token: asset.Address, Amount: r.ledger(asset.Address)})
	}
	return facts, nil
}

// Send implements desk.Rail. Nothing is signed for this ledger, so there are no bytes that it accepts.
func (*Rail) Send(context.Context, domain.Hash, []byte) domain.Delivery {
	return domain.Delivery{Outcome: domain.SendInvalid, Detail: "the synthetic ledger takes no signed transactions"}
}

// Observe implements desk.Rail. It carries the steps out in order, reverting those that the balance
// does not cover. The ledger moves when the desk journals what is reported here.
func (r *Rail) Observe(_ context.Context, _ domain.Address, watches []domain.Watch) (*domain.Survey, error) {
	survey := &domain.Survey{Sightings: make([]domain.Sighting, len(watches))}
	moved := map[domain.Address]domain.Amount{}
	for i, watch := range watches {
		token, amount := watch.Step.Action.Asset.Address, watch.Step.Moves(watch.Late)
		seen := domain.Sighting{
			Reading: domain.Agreed, Depth: 1, Final: true,
			Inclusion: &domain.Inclusion{Reverted: moved[token].Add(amount).Greater(r.ledger(token))},
			Mined:     &domain.Mined{Transaction: watch.Step.Transaction(watch.Nonce, watch.Late)},
		}
		if !seen.Inclusion.Reverted {
			moved[token], seen.Mined.Logs = moved[token].Add(amount), watch.Step.ExpectedLogs(watch.Late)
		}
		survey.Sightings[i] = seen
	}
	return survey, nil
}
