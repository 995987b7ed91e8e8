package evm

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mandate-desk/mandate/domain"
)

// Read implements desk.Rail.
func (r *Rail) Read(ctx context.Context, question *domain.Question) (*domain.Facts, error) {
	return atHead(ctx, r, func(h *head) (*domain.Facts, error) { return r.factsAt(ctx, question, h.block) })
}

func (r *Rail) factsAt(ctx context.Context, question *domain.Question, b *block) (*domain.Facts, error) {
	if !b.HasBaseFee {
		return nil, domain.Invalidf("blocks on %s have no base fee: only networks with EIP-1559 fees are supported", r.network.Name)
	}
	facts := &domain.Facts{Block: b.Number, BlockHash: b.Hash, HeadTime: b.Time, BaseFee: b.BaseFee}
	var assets []domain.Asset
	for _, asset := range append(slices.Clone(question.Assets), r.network.Coin()) {
		if err := r.checkToken(ctx, asset, b.Hash); err != nil {
			return nil, err
		}
		if question.Vouchers {
			if err := r.checkDomain(ctx, asset, b.Hash, false); err != nil {
				return nil, err
			}
		}
		if !slices.ContainsFunc(assets, func(other domain.Asset) bool { return other.Address == asset.Address }) {
			assets, facts.Balances = append(assets, asset), append(facts.Balances, domain.Balance{Token: asset.Address})
		}
	}

	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(maxInFlight)
	start := func(read func() error) {
		if ctx.Err() == nil {
			reads.Go(read)
		} else {
			reads.Go(func() error { return errGaveUp })
		}
	}
	start(func() (err error) { facts.Nonce, err = r.nonce(ctx, question.Sender, b.Hash); return err })
	start(func() (err error) { facts.Tip, err = r.tip(ctx, b); return err })
	start(func() (err error) { facts.CancelGas, err = r.cancelGas(ctx, question.Sender, b); return err })
	for i, asset := range assets {
		start(func() (err error) {
			facts.Balances[i].Amount, err = r.balance(ctx, asset, question.Sender, b.Hash)
			return err
		})
	}
	if len(question.Calls) > 0 {
		facts.Trials = make([]domain.Trial, len(question.Calls))
	}
	for i, call := range question.Calls {
		start(func() (err error) {
			facts.Trials[i], err = r.trial(ctx, messageOf(question.Sender, call), b)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return facts, nil
}
