package evm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// answer is what one source said.
type answer[T any] struct {
	source *source
	value  T
	err    error
}

// asker puts one question to one source.
type asker[T any] func(context.Context, *source) (T, error)

// gather asks every source at once, and returns their answers in order. Once those at hand are
// enough, the other sources get a short grace, and none if they have been failing.
func gather[T any](ctx context.Context, r *Rail, ask asker[T], enough func([]answer[T]) bool) []answer[T] {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	answers, arrivals := make([]answer[T], len(r.sources)), make(chan answer[T], len(r.sources))
	for i, s := range r.sources {
		answers[i] = answer[T]{source: s, err: errLate}
		go func() {
			value, err := ask(ctx, s)
			arrivals <- answer[T]{s, value, err}
		}()
	}
	var graceOver <-chan time.Time
	for awaited := slices.Clone(r.sources); len(awaited) > 0; {
		select {
		case a := <-arrivals:
			answers[a.source.index] = a
			awaited = slices.DeleteFunc(awaited, func(s *source) bool { return s == a.source })
		case <-graceOver:
			for _, s := range awaited {
				s.failing.Store(true)
			}
			return answers
		case <-ctx.Done():
			return answers
		}
		if graceOver == nil && len(awaited) > 0 && enough(answers) {
			graceOver = time.After(grace)
		}
		if graceOver != nil && !slices.ContainsFunc(awaited, func(s *source) bool { return !s.failing.Load() }) {
			break
		}
	}
	return answers
}

func values[T any](answers []answer[T]) (given []T) {
	for _, a := range answers {
		if a.err == nil {
			given = append(given, a.value)
		}
	}
	return given
}

func twoAnswered[T any](answers []answer[T]) bool { return len(values(answers)) >= quorum }

// topic says how answers to one question compare.
type topic[T any] struct {
	name  string
	equal func(a, b T) bool
	// block is the hash of the block that an answer speaks of; nil if the question fixed it.
	// Answers about different blocks may both be honest, so they never contradict each other.
	block func(T) domain.Hash
}

func same[T comparable](a, b T) bool { return a == b }

// verdict is the outcome of a tally. With an error, only forked counts.
type verdict[T any] struct {
	value  T
	by     []*source
	forked bool // some answers speak of different blocks
}

// tally is the one place that turns answers into agreed, behind, unavailable or contradictory.
func (t topic[T]) tally(answers []answer[T]) (verdict[T], error) {
	var camps []verdict[T]
	for _, a := range answers {
		if a.err != nil {
			continue
		}
		i := slices.IndexFunc(camps, func(camp verdict[T]) bool { return t.block == nil || t.block(camp.value) == t.block(a.value) })
		switch {
		case i < 0:
			camps = append(camps, verdict[T]{value: a.value, by: []*source{a.source}})
		case t.equal(camps[i].value, a.value):
			camps[i].by = append(camps[i].by, a.source)
		default:
			return verdict[T]{}, troublef(domain.Contradictory, "%s and %s differ on %s, in the same block", camps[i].by[0].label, a.source.label, t.name)
		}
	}
	forked := len(camps) > 1
	quorate := slices.DeleteFunc(slices.Clone(camps), func(camp verdict[T]) bool { return len(camp.by) < quorum })
	switch {
	case len(quorate) == 1:
		quorate[0].forked = forked
		return quorate[0], nil
	case forked:
		return verdict[T]{forked: true}, troublef(domain.Behind, "%s and %s are on different forks for %s", camps[0].by[0].label, camps[1].by[0].label, t.name)
	}
	return verdict[T]{}, shortfall(t.name, answers)
}

func (t topic[T]) settled(answers []answer[T]) bool {
	_, err := t.tally(answers)
	return err == nil || readingOf(err) == domain.Contradictory
}

// agree asks every source and tallies their answers.
func (t topic[T]) agree(ctx context.Context, r *Rail, ask asker[T]) (T, error) {
	v, err := t.tally(gather(ctx, r, ask, t.settled))
	return v.value, err
}

// shortfall explains why too few sources answered. They are behind if waiting would make up the number.
func shortfall[T any](name string, answers []answer[T]) *trouble {
	var (
		reasons      []string
		able, pruned int
	)
	for _, a := range answers {
		if a.err == nil || readingOf(a.err) == domain.Behind {
			able++
		}
		if a.err != nil {
			reasons = append(reasons, a.source.label+" "+a.err.Error())
			if troubleOf(a.err).pruned {
				pruned++
			}
		}
	}
	t := troublef(domain.Unavailable, "asked for %s, %s", name, strings.Join(reasons, "; "))
	if t.pruned = len(answers)-pruned < quorum; able >= quorum {
		t.reading = domain.Behind
	}
	return t
}

// allNull reports whether two sources have nothing, and no source has anything.
func allNull[T any](answers []answer[T]) bool {
	nulls := 0
	for _, a := range answers {
		if errors.Is(a.err, errNull) {
			nulls++
		}
	}
	return nulls >= quorum && len(values(answers)) == 0
}
