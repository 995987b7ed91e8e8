package evm

import (
	"context"
	"slices"
	"sync"

	"github.com/mandate-desk/mandate/domain"
)

// look is the chain as one call of Observe or Lookup sees it.
type look struct {
	*Rail
	head     *head
	finality *finality
	known    *lineage
	asked    sync.Map // height → func() (*vouched, error): each is asked at most once in a look
}

// lineage holds blocks that were canonical under a tip. They stay so while each new head descends
// from that tip, so one check stands for all of them.
type lineage struct {
	tip    place
	blocks *memo[*vouched]
}

func (r *Rail) lookAt(ctx context.Context, h *head) (*look, error) {
	last, age := r.lineage.Load(), r.reuse()
	if last != nil && last.tip == h.place() {
		age = finalityPolls * r.network.Poll
	}
	f, err := r.finalities.get(ctx, age, r.readFinality)
	if err != nil {
		return nil, err
	}
	l := &look{Rail: r, head: h, finality: f, known: &lineage{tip: h.place()}}
	if last != nil && last.blocks.Len() > 0 && l.descendsFrom(ctx, last.tip) {
		l.known.blocks = last.blocks
	} else {
		l.known.blocks = newMemo[*vouched](r.life, maxBlocks)
	}
	r.lineage.Store(l.known)
	return l, nil
}

func (l *look) descendsFrom(ctx context.Context, tip place) bool {
	if l.head.Hash == tip.hash || l.head.Parent == tip.hash {
		return true
	}
	b, err := l.blockAt(ctx, tip.number)
	return err == nil && b.Hash == tip.hash
}

// final reports whether a height is final and within the head.
func (l *look) final(number uint64) bool { return number <= l.head.Number && l.finality.covers(number) }

// blockAt is the canonical block at a height, by the sources' present word.
func (l *look) blockAt(ctx context.Context, number uint64) (*vouched, error) {
	switch {
	case number > l.head.Number:
		return nil, troublef(domain.Behind, "they share the chain only up to block %d, not %d", l.head.Number, number)
	case l.final(number):
		return l.blocks.get(ctx, key(l.finality.agreed.Hash, number), func(ctx context.Context) (*vouched, error) {
			return l.finalBlock(ctx, l.finality, number)
		})
	case number == l.head.Number:
		return l.head.vouched, nil
	}
	ask, _ := l.asked.LoadOrStore(number, sync.OnceValues(func() (*vouched, error) { return l.canonical(ctx, number) }))
	return ask.(func() (*vouched, error))() //nolint:forcetypeassert // only these are stored
}

// stands returns the block at a place if it is canonical, and nil if two sources agree on another.
// Neither finality nor a replacement is ever concluded from the lineage.
func (l *look) stands(ctx context.Context, p place) (*vouched, error) {
	if b, known := l.known.blocks.Get(key(p)); known && !l.final(p.number) && p.number <= l.head.Number {
		return b, nil
	}
	b, err := l.blockAt(ctx, p.number)
	if err != nil || b.Hash != p.hash {
		return nil, err
	}
	l.known.blocks.Add(key(p), b)
	return b, nil
}

// reports says where each source stands, and which of them vouch for a block.
func (l *look) reports(b *vouched) []domain.SourceReport {
	reports := make([]domain.SourceReport, len(l.sources))
	for i, s := range l.sources {
		reports[i].Source = s.label
		if latest := l.head.latest[i].value; latest != nil {
			reports[i].Head = latest.Number
		}
		if final := l.finality.tags[i].value; final != nil {
			reports[i].Finalized = final.Number
		}
		if b != nil && slices.Contains(b.by, s) {
			reports[i].Block, reports[i].BlockHash = b.Number, b.Hash
		}
	}
	return reports
}

func (l *look) troubled(err error) domain.Sighting {
	return domain.Sighting{Reading: readingOf(err), Detail: err.Error(), Sources: l.reports(nil)}
}

// included reports an inclusion in a canonical block.
func (l *look) included(inclusion domain.Inclusion, b *vouched) domain.Sighting {
	inclusion.Time = b.Time
	seen := domain.Sighting{
		Reading: domain.Agreed, Inclusion: &inclusion, Depth: l.head.Number - b.Number + 1,
		Final: l.final(b.Number), Sources: l.reports(b),
	}
	if !seen.Final {
		seen.Detail = l.finality.delays(l.head)
	}
	return seen
}
