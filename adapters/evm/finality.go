package evm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// slowFinality is well above the quarter of an hour that Ethereum and its rollups need.
const slowFinality = time.Hour

// finality is what the sources call final.
type finality struct {
	agreed  *vouched // nil if two sources have never shown one
	tags    []answer[*block]
	dispute error // a contradiction
}

// readFinality cannot fail: what is missing or stalled leaves the agreed block where it was.
func (r *Rail) readFinality(ctx context.Context) (*finality, error) {
	f := &finality{agreed: r.finalized.Load()}
	f.tags = gather(ctx, r, func(ctx context.Context, s *source) (*block, error) { return s.tagged(ctx, "finalized") }, twoAnswered)
	if !twoAnswered(f.tags) {
		return f, nil
	}
	number := sharedHeight(f.tags)
	if f.agreed != nil && (number < f.agreed.Number || number == f.agreed.Number && !slices.ContainsFunc(values(f.tags), func(b *block) bool {
		return b.Number == number && !b.equal(f.agreed.block)
	})) {
		return f, nil
	}
	agreed, err := r.finalBlock(ctx, f, number)
	switch readingOf(err) {
	case domain.Agreed:
		f.agreed = agreed
		r.finalized.Store(agreed)
	case domain.Contradictory:
		f.dispute = err
	}
	return f, nil
}

// finalBlock asks the sources that call a height final for their block there. No reorg excuses a difference.
func (r *Rail) finalBlock(ctx context.Context, f *finality, number uint64) (*vouched, error) {
	about := blockTopic(number)
	answers := gather(ctx, r, func(ctx context.Context, s *source) (*block, error) { return s.upTo(ctx, f.tags[s.index], number) }, about.settled)
	v, err := about.tally(answers)
	if v.forked {
		return nil, troublef(domain.Contradictory, "they have finalized different blocks: %s", forks(answers))
	}
	if err != nil {
		return nil, err
	}
	return &vouched{v.value, v.by}, nil
}

// covers reports whether two sources call a height final in this very look.
func (f *finality) covers(number uint64) bool {
	return f.agreed != nil && number <= f.agreed.Number && twoAnswered(f.tags) && number <= sharedHeight(f.tags)
}

// delays names the sources that hold finality back, if any do.
func (f *finality) delays(h *head) string {
	var (
		notes []string
		best  uint64
	)
	for _, b := range values(f.tags) {
		best = max(best, b.Number)
	}
	for _, tag := range f.tags {
		switch {
		case tag.err != nil:
			notes = append(notes, fmt.Sprintf("%s shows no finalized block: it %v", tag.source.label, tag.err))
		case tag.value.Number < best:
			notes = append(notes, fmt.Sprintf("%s has finalized only block %d, and another source block %d", tag.source.label, tag.value.Number, best))
		case h.Time.Sub(tag.value.Time) > slowFinality:
			notes = append(notes, fmt.Sprintf("%s has finalized nothing since block %d", tag.source.label, tag.value.Number))
		}
	}
	return strings.Join(notes, "; ")
}
