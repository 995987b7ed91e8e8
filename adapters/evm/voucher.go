package evm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// maxStateReads is how many expired vouchers one look asks the token about. The others wait for the next.
const maxStateReads = 256

// sightVouchers fills in the sightings of the watches that are vouchers.
func (l *look) sightVouchers(ctx context.Context, watches []domain.Watch, sightings []domain.Sighting) {
	groups := map[trailKey][]int{}
	for i, w := range watches {
		if w.Step.Rail == domain.RailX402 {
			k := trailKey{w.Step.Action.Asset.Address, w.Step.Sender}
			groups[k] = append(groups[k], i)
		}
	}
	for k, group := range groups {
		(&pursuit{look: l, trail: l.trail(k), watches: watches, sightings: sightings}).run(ctx, group)
	}
}

// pursuit is one look along one trail. A voucher that is neither mentioned in a log nor expired costs no call.
type pursuit struct {
	*look
	trail     *trail
	watches   []domain.Watch
	sightings []domain.Sighting
}

func (p *pursuit) run(ctx context.Context, group []int) {
	t := p.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	watched := make(map[domain.Hash]bool, len(group))
	for _, i := range group {
		watched[p.watches[i].Late.Voucher] = true
	}
	open := p.decide(group, func(w domain.Watch) bool { return w.Inclusion != nil }, func(w domain.Watch) (*domain.Sighting, error) { return p.still(ctx, w) })
	if len(open) == 0 {
		return
	}
	since := p.head.Number
	for _, i := range open {
		since = min(since, p.watches[i].Late.Since)
	}
	scanErr := t.scan(ctx, p.look, since-min(since, reorgMargin), watched)
	if len(t.lost) > 0 {
		t.sweep(ctx, p.look, watched)
	}
	p.prefetch(ctx, open)
	open = p.decide(open, func(w domain.Watch) bool { return len(t.leads[w.Late.Voucher]) > 0 }, func(w domain.Watch) (*domain.Sighting, error) { return p.logged(ctx, w) })
	absent := domain.Sighting{Reading: domain.Agreed, Sources: p.reports(nil)}
	unknown := absent
	if scanErr != nil {
		unknown = p.troubled(scanErr)
	}
	wasLost := t.lost
	t.lost = map[domain.Hash]bool{}
	reads := 0
	open = p.decide(open, func(w domain.Watch) bool {
		if !p.expired(w) || wasLost[w.Late.Voucher] {
			return p.expired(w)
		}
		reads++
		return reads <= maxStateReads
	}, func(w domain.Watch) (*domain.Sighting, error) { return p.fate(ctx, w) })
	for _, i := range open {
		if p.sightings[i] = unknown; p.watches[i].Inclusion != nil { // its block has been replaced, whatever else is unknown
			p.sightings[i] = absent
		}
	}
	for _, i := range group {
		if nonce := p.watches[i].Late.Voucher; p.sightings[i].Lost {
			if t.lost[nonce] = true; !wasLost[nonce] {
				t.sweepAt, t.depth = 0, 0
			}
		}
	}
}

// decide asks about the watches that are worth it, and returns those that are still without a sighting.
func (p *pursuit) decide(group []int, worth func(domain.Watch) bool, ask func(domain.Watch) (*domain.Sighting, error)) []int {
	var asked []int
	for _, i := range group {
		if worth(p.watches[i]) {
			asked = append(asked, i)
		}
	}
	each(len(asked), func(n int) {
		if seen, err := ask(p.watches[asked[n]]); err != nil {
			p.sightings[asked[n]] = p.troubled(err)
		} else if seen != nil {
			p.sightings[asked[n]] = *seen
		}
	})
	return slices.DeleteFunc(slices.Clone(group), func(i int) bool { return p.sightings[i].Reading != "" })
}

// still reports a voucher's known inclusion, or nil if that does not stand.
func (p *pursuit) still(ctx context.Context, w domain.Watch) (*domain.Sighting, error) {
	known := lead{place: place{w.Inclusion.Block, w.Inclusion.BlockHash}, transaction: w.Inclusion.Hash}
	if !w.Checked {
		return p.follow(ctx, w, known)
	}
	b, err := p.stands(ctx, known.place)
	if b == nil {
		return nil, err
	}
	return new(p.included(*w.Inclusion, b)), nil
}

// prefetch lets settlements that share a block share one call for their receipts.
func (p *pursuit) prefetch(ctx context.Context, open []int) {
	byBlock := map[place][]domain.Hash{}
	for _, i := range open {
		if leads := p.trail.leads[p.watches[i].Late.Voucher]; len(leads) > 0 {
			byBlock[leads[0].place] = append(byBlock[leads[0].place], leads[0].transaction)
		}
	}
	for where, hashes := range byBlock {
		if len(hashes) < sharedBlock {
			continue
		}
		if b, _ := p.stands(ctx, where); b != nil { // follow meets any error again
			p.shareReceipts(ctx, b.block, slices.DeleteFunc(hashes, func(hash domain.Hash) bool { return !slices.Contains(b.Transactions, hash) }))
		}
	}
}

// logged follows each source's lead, so that a false one hides no true one.
func (p *pursuit) logged(ctx context.Context, w domain.Watch) (_ *domain.Sighting, worst error) {
	for _, found := range p.trail.leads[w.Late.Voucher] {
		seen, err := p.follow(ctx, w, found)
		if seen != nil {
			return seen, nil
		}
		worst = cmp.Or(worst, err)
	}
	return nil, worst
}

// follow reports what the agreed receipt of a transaction says of a voucher, or nil if it says nothing.
func (p *pursuit) follow(ctx context.Context, w domain.Watch, found lead) (*domain.Sighting, error) {
	b, err := p.stands(ctx, found.place)
	if b == nil || !slices.Contains(b.Transactions, found.transaction) {
		return nil, err
	}
	receipt, err := p.receiptIn(ctx, found.transaction, b)
	if err != nil {
		return nil, err
	}
	logOf := func(event domain.Hash) int {
		return slices.IndexFunc(receipt.Logs, domain.Log{Address: p.trail.token, Topics: []domain.Hash{event, p.trail.payer.Word(), w.Late.Voucher}}.Equal)
	}
	if i := logOf(domain.VoucherUsedTopic); i >= 0 {
		seen := p.included(domain.Inclusion{Hash: found.transaction, Block: b.Number, BlockHash: b.Hash}, b)
		seen.Mined = &domain.Mined{Logs: slices.Clone(receipt.Logs[i:min(i+2, len(receipt.Logs))])}
		return &seen, nil
	}
	if logOf(domain.VoucherCancelledTopic) < 0 {
		return nil, nil
	}
	seen := &domain.Sighting{Reading: domain.Agreed, Detail: fmt.Sprintf("the voucher was cancelled in block %d", b.Number), Sources: p.reports(b)}
	if p.final(b.Number) {
		seen.Conflict = &domain.Conflict{Block: b.Number, BlockHash: b.Hash}
	}
	return seen, nil
}

// expired reports whether no block after the final one can take the voucher.
func (p *pursuit) expired(w domain.Watch) bool {
	final := p.finality.agreed
	return final != nil && final.Time >= w.Late.ValidBefore && p.final(final.Number)
}

const lostDetail = "the token says that the voucher was used or cancelled, but the sources have shown no log of it yet: the search goes on"

// fate asks the token about an expired voucher. A voucher never becomes unspent again, so where the
// final block's state is gone, the head's proves as much.
func (p *pursuit) fate(ctx context.Context, w domain.Watch) (*domain.Sighting, error) {
	final, gone := p.finality.agreed, key("gone", p.finality.agreed.Hash)
	var spent, answered bool
	var err error
	if !p.checked.Contains(gone) {
		if spent, answered, err = p.spent(ctx, p.trail.token, p.trail.payer, w.Late.Voucher, final.Hash); err != nil && troubleOf(err).pruned {
			p.checked.Add(gone, struct{}{})
		}
	}
	if !answered && p.checked.Contains(gone) {
		spent, answered, err = p.spent(ctx, p.trail.token, p.trail.payer, w.Late.Voucher, p.head.Hash)
	}
	switch {
	case err != nil:
		return nil, err
	case !answered:
		return nil, troublef(domain.Unavailable, "the token does not say whether the voucher was used")
	case spent:
		return &domain.Sighting{Reading: domain.Agreed, Lost: true, Detail: lostDetail, Sources: p.reports(nil)}, nil
	}
	return &domain.Sighting{
		Reading: domain.Agreed, Detail: fmt.Sprintf("the voucher had expired unused by block %d", final.Number),
		Conflict: &domain.Conflict{Block: final.Number, BlockHash: final.Hash}, Sources: p.reports(final),
	}, nil
}

func (r *Rail) spent(ctx context.Context, token, payer domain.Address, nonce, block domain.Hash) (spent, answered bool, err error) {
	state, answered, err := r.view(ctx, "the state of voucher "+nonce.Short(), token, calldata("authorizationState(address,bytes32)", payer.Word(), nonce), block)
	return !state.IsZero(), answered, err
}

// checkDomain compares a pinned EIP-712 domain with the token's own. One that has passed is not
// asked again. Unless strict, a token that does not show its domain passes.
func (r *Rail) checkDomain(ctx context.Context, asset domain.Asset, block domain.Hash, strict bool) error {
	pinned, found := r.network.Domain(asset.Address)
	known := key("domain", asset.Address, strict)
	if !found || r.checked.Contains(known) {
		return nil
	}
	// Without this function no hold could ever be freed.
	_, takesVouchers, err := r.spent(ctx, asset.Address, r.unused, domain.Hash{}, block)
	if err != nil {
		return err
	}
	separator, shown, err := r.view(ctx, "the EIP-712 domain of "+asset.Symbol, asset.Address, calldata("DOMAIN_SEPARATOR()"), block)
	switch {
	case err != nil:
		return err
	case !takesVouchers:
		return domain.Invalidf("%s on %s takes no EIP-3009 authorizations: remove its eip712_name and eip712_version from mandate.toml", asset.Symbol, r.network.Name)
	case !shown && strict:
		return domain.Invalidf("%s on %s has no DOMAIN_SEPARATOR(), so its eip712_name and eip712_version cannot be checked", asset.Symbol, r.network.Name)
	case shown && separator.Bytes32() != pinned.Separator(r.network.ChainID):
		return domain.Invalidf("the EIP-712 domain of %s on %s is not %s, version %s: correct eip712_name and eip712_version in mandate.toml, then run `mandate signer configure`",
			asset.Symbol, r.network.Name, domain.Quote(pinned.Name), domain.Quote(pinned.Version))
	}
	r.checked.Add(known, struct{}{})
	return nil
}
