package evm

import (
	"context"
	"fmt"

	"github.com/mandate-desk/mandate/domain"
)

// unaccounted reports a step whose nonce is used though no attempt has a receipt. That proves nothing
// by itself: a conflict needs the final block in which the nonce went, and its list of transactions.
func (s *search) unaccounted(ctx context.Context, w domain.Watch) (domain.Sighting, error) {
	b, err := s.userOf(ctx, w.Nonce)
	if err != nil {
		return domain.Sighting{}, err
	}
	seen := domain.Sighting{Reading: domain.Agreed, Sources: s.reports(b)}
	if b == nil {
		seen.Detail = fmt.Sprintf("nonce %d is used, and the sources no longer hold the state that would show where", w.Nonce)
		return seen, nil
	}
	if hash, ours := heldAttempt(b.block, w); ours {
		return seen, troublef(domain.Behind, "block %d lists transaction %s, but the sources have no receipt for it yet", b.Number, hash.Short())
	}
	seen.Detail = fmt.Sprintf("something else used nonce %d in block %d", w.Nonce, b.Number)
	if s.final(b.Number) {
		seen.Conflict = &domain.Conflict{Block: b.Number, BlockHash: b.Hash}
	} else if delays := s.finality.delays(s.head); delays != "" {
		seen.Detail += "; " + delays
	}
	return seen, nil
}

// userOf returns the canonical block in which a nonce was used, or nil if the state that shows it is gone.
// The block is sought at once and remembered, since by the time it is final its state may be gone too.
func (s *search) userOf(ctx context.Context, nonce uint64) (*vouched, error) {
	remembered, lost := key(s.sender, nonce), key("lost", s.sender, nonce, s.head.Hash)
	if p, known := s.places.Get(remembered); known {
		if b, err := s.stands(ctx, p); err != nil || b != nil {
			return b, err
		}
	}
	if s.checked.Contains(lost) {
		return nil, nil
	}
	b, err := s.firstUse(ctx, nonce)
	if err != nil {
		return nil, err
	}
	// The proof rests on two hashes alone, so a reorg during the search cannot spoil it.
	before, err := s.nonce(ctx, s.sender, b.Parent)
	switch {
	case err != nil && troubleOf(err).pruned:
		s.checked.Add(lost, struct{}{})
		return nil, nil
	case err != nil:
		return nil, err
	case before > nonce:
		return nil, troublef(domain.Behind, "the chain changed during the search for nonce %d", nonce)
	}
	s.places.Add(remembered, b.place())
	return b, nil
}

// firstUse returns the lowest block that can be shown to have the nonce used. It strides back from the
// head, first to where the nonce was last seen free, and then halves the range.
func (s *search) firstUse(ctx context.Context, nonce uint64) (*vouched, error) {
	used, err := s.blockAt(ctx, s.head.Number)
	if err != nil {
		return nil, err
	}
	if used.Hash != s.head.Hash {
		return nil, troublef(domain.Behind, "the chain changed during the search for nonce %d", nonce)
	}
	floor, stride := uint64(0), uint64(1) // at floor the nonce is free, or the state is gone
	if free, known := s.lastFree.Get(key(s.sender, nonce)); known && free < used.Number {
		stride = used.Number - free
	}
	for used.Number > floor+1 {
		height := floor + (used.Number-floor)/2
		if floor == 0 && stride < used.Number {
			height, stride = used.Number-stride, 2*stride
		}
		var count uint64
		b, err := s.blockAt(ctx, height)
		if err == nil {
			count, err = s.nonce(ctx, s.sender, b.Hash)
		}
		switch {
		case err != nil && !troubleOf(err).pruned:
			return nil, err
		case err == nil && count > nonce:
			used = b
		default:
			floor = height
		}
	}
	return used, nil
}
