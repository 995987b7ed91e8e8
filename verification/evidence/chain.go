package evidence

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification"
)

// Chain is the reader's own sources of one network.
type Chain interface {
	Observe(ctx context.Context, sender domain.Address, watches []domain.Watch) (*domain.Survey, error)
}

// Network is where the operation ran. Its chain id is zero for the synthetic ledger.
func (r *Report) Network() domain.Network {
	asset := r.op.Plan.Steps[0].Action.Asset
	return domain.Network{Name: asset.Network, ChainID: asset.ChainID}
}

// Rollup reports whether a transaction paid a data fee beside its gas.
func (r *Report) Rollup() bool {
	return r.op.Any(func(p *domain.Progress) bool { return p.Inclusion != nil && !p.Inclusion.DataFee.IsZero() })
}

// Recheck asks a chain about every outcome in the evidence, and runs the postchecks on what it answers.
func (r *Report) Recheck(ctx context.Context, chain Chain) error {
	var (
		refs    []domain.StepRef
		watches []domain.Watch
	)
	for ref := range r.op.Refs() {
		if len(ref.Progress().Attempts) > 0 && r.steps[ref.Index].outcome != nil {
			// A voucher's inclusion says where to look, which spares a search of all the blocks since.
			watch := ref.Watch()
			if watch.Checked = false; ref.Step().Rail != domain.RailX402 {
				watch.Inclusion = nil
			}
			refs, watches = append(refs, ref), append(watches, watch)
		}
	}
	if len(refs) == 0 {
		return nil
	}
	survey, err := chain.Observe(ctx, refs[0].Step().Sender, watches)
	if err != nil {
		return err
	}
	for i, seen := range survey.Sightings {
		line := refs[i].Index + 1
		if seen.Reading != domain.Agreed {
			return domain.Errorf(domain.SourceUnavailable, "the sources do not agree on line %d of %s: %s", line, domain.Quote(string(r.Operation)), cmp.Or(seen.Detail, string(seen.Reading)))
		}
		if err := bearsOut(refs[i], seen); err != nil {
			return domain.Errorf(Invalid, "the chain does not bear out line %d of %s: %v", line, domain.Quote(string(r.Operation)), err)
		}
	}
	r.ChainChecked = true
	return nil
}

func bearsOut(ref domain.StepRef, seen domain.Sighting) error {
	p := ref.Progress()
	switch {
	case p.Inclusion == nil && seen.Inclusion == nil && seen.Conflict != nil:
		return nil
	case p.Inclusion == nil && ref.Step().Rail == domain.RailX402:
		return errors.New("it does not show that the voucher can never be paid")
	case p.Inclusion == nil:
		return errors.New("it does not show that another transaction took the nonce")
	case seen.Inclusion == nil:
		return errors.New("it does not have the transaction")
	case *seen.Inclusion != *p.Inclusion:
		return errors.New("it has the transaction in another block, or with another status or fee")
	case p.Final && !seen.Final:
		return errors.New("the block is not final")
	case !slices.Contains([]domain.StepState{domain.StepVerified, domain.StepMismatched}, p.State):
		return nil
	case seen.Mined == nil || domain.StateAfter(verification.Postcheck(ref.Step(), ref.Watch().Nonce, p.Values(), seen.Mined)) != p.State:
		return errors.New("the postchecks give another result on what it holds")
	}
	return nil
}
