package evm

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// vouched is a block with the sources that called it canonical.
type vouched struct {
	*block
	by []*source
}

// head is the newest block that two sources share, with each source's own newest.
type head struct {
	*vouched
	latest []answer[*block]
}

func blockTopic(number uint64) topic[*block] {
	return topic[*block]{name: fmt.Sprintf("block %d", number), equal: (*block).equal, block: func(b *block) domain.Hash { return b.Hash }}
}

func (s *source) tagged(ctx context.Context, tag string) (*block, error) {
	return read[*block](ctx, s, "eth_getBlockByNumber", tag, false)
}

func (s *source) numbered(ctx context.Context, number uint64) (*block, error) {
	b, err := read[*block](ctx, s, "eth_getBlockByNumber", count(number), false)
	if err == nil && b.Number != number {
		return nil, errMalformed
	}
	return b, err
}

// upTo is the source's block at a height that must not be above top, which is its own latest or finalized block.
func (s *source) upTo(ctx context.Context, top answer[*block], number uint64) (*block, error) {
	switch {
	case top.err != nil:
		return nil, top.err
	case top.value.Number < number:
		return nil, troublef(domain.Behind, "is at block %d", top.value.Number)
	case top.value.Number == number:
		return top.value, nil
	}
	return s.numbered(ctx, number)
}

// stale refuses a head that is too old. One from the future is fine: fast private chains run ahead of the clock.
func (r *Rail) stale(b *block) error {
	if age, most := time.Since(b.Time.Std()), r.network.MaxHeadAge; most > 0 && age > most {
		return troublef(domain.Behind, "is stale: its newest block, %d, is %s old", b.Number, age.Round(time.Second))
	}
	return nil
}

// sharedHeight is the greatest height that two of the answers reach.
func sharedHeight(answers []answer[*block]) uint64 {
	var heights []uint64
	for _, b := range values(answers) {
		heights = append(heights, b.Number)
	}
	slices.Sort(heights)
	return heights[len(heights)-quorum]
}

// reuse is how long one look at the head serves other callers.
func (r *Rail) reuse() time.Duration { return min(r.network.Poll/10, maxHeadReuse) }

// atHead runs fn at the agreed head, and pins anew if a reorg or a moment's lag gets in its way.
func atHead[T any](ctx context.Context, r *Rail, fn func(*head) (T, error)) (result T, err error) {
	age := r.reuse()
	for try := 1; ; try++ {
		var h *head
		if h, err = r.heads.get(ctx, age, r.pinHead); err == nil {
			if result, err = fn(h); err == nil {
				return result, nil
			}
		}
		if readingOf(err) != domain.Behind || try == maxTries || !sleep(ctx, firstBackOff<<try) {
			return result, r.refusal(err)
		}
		age = 0
	}
}

func (r *Rail) pinHead(ctx context.Context) (*head, error) {
	latest := gather(ctx, r, func(ctx context.Context, s *source) (*block, error) {
		b, err := s.tagged(ctx, "latest")
		if err == nil {
			err = r.stale(b)
		}
		return b, err
	}, twoAnswered)
	if !twoAnswered(latest) {
		return nil, shortfall("the newest block", latest)
	}
	number, last := sharedHeight(latest), r.pinned.Load()
	// The head goes back only if it has gone back everywhere.
	lagging := last != nil && number < last.Number && slices.ContainsFunc(values(latest), func(b *block) bool { return b.Number >= last.Number })
	if lagging {
		number = last.Number
	}
	about := blockTopic(number)
	answers := gather(ctx, r, func(ctx context.Context, s *source) (*block, error) {
		if last.unchangedAt(latest[s.index]) && last.Number == number {
			return last.block, nil
		}
		return s.upTo(ctx, latest[s.index], number)
	}, about.settled)
	agreed, err := r.judgeFork(anyHeight, about, answers)
	if still := values(answers); lagging && len(still) == 1 && still[0].equal(last.block) && r.stale(last.block) == nil {
		agreed, err = last.vouched, nil
	}
	if err != nil {
		return nil, err
	}
	h := &head{vouched: agreed, latest: latest}
	r.pinned.Store(h)
	return h, nil
}

// unchangedAt reports whether a source vouched for this head, and has had no new block since.
func (h *head) unchangedAt(now answer[*block]) bool {
	if h == nil || now.err != nil || !slices.Contains(h.by, now.source) {
		return false
	}
	then := h.latest[now.source.index]
	return then.err == nil && then.value.Number > h.Number && then.value.equal(now.value)
}

// canonical asks the sources afresh for their block at a height.
func (r *Rail) canonical(ctx context.Context, number uint64) (*vouched, error) {
	about := blockTopic(number)
	ask := func(ctx context.Context, s *source) (*block, error) { return s.numbered(ctx, number) }
	return r.judgeFork(number, about, gather(ctx, r, ask, about.settled))
}

// anyHeight keys a dispute over the head, which lasts while the head moves on.
const anyHeight = math.MaxUint64

// judgeFork tallies blocks that are not final. Different ones are a reorg in progress, unless that lasts.
func (r *Rail) judgeFork(height uint64, about topic[*block], answers []answer[*block]) (*vouched, error) {
	v, err := about.tally(answers)
	limit := max(2*r.network.Patience, 10*r.network.Poll, time.Second)
	switch {
	case v.forked && r.disputes.lasted(height, limit):
		return nil, troublef(domain.Contradictory, "they have been on different forks for over %s: %s", limit, forks(answers))
	case err != nil:
		return nil, err
	case !v.forked:
		r.disputes.settle(height)
	}
	return &vouched{v.value, v.by}, nil
}

func forks(answers []answer[*block]) (text string) {
	for _, a := range answers {
		if a.err == nil {
			text += fmt.Sprintf(", %s has %s at block %d", a.source.label, a.value.Hash.Short(), a.value.Number)
		}
	}
	return text[len(", "):]
}

// disputes times the heights at which sources are on different forks.
type disputes struct {
	mu   sync.Mutex
	open map[uint64]dispute
}

type dispute struct{ since, seen time.Time }

// lasted notes a dispute, and reports whether it has been seen throughout limit.
func (d *disputes) lasted(height uint64, limit time.Duration) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, open := time.Now(), map[uint64]dispute{}
	for other, old := range d.open {
		if now.Sub(old.seen) <= limit { // after a longer gap it may well be another reorg
			open[other] = old
		}
	}
	current, known := open[height]
	if current.seen = now; !known {
		current.since = now
	}
	open[height], d.open = current, open
	return now.Sub(current.since) > limit
}

func (d *disputes) settle(height uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.open, height)
}
