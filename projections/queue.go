package projections

import (
	"cmp"
	"slices"
)

// queues keeps open work in memory, by subject and in the order of its seq.
type queues[T comparable] struct {
	seq    func(T) uint64
	queues map[string]*queue[T]
}

type queue[T comparable] struct {
	items []T
	lent  bool // a caller may be walking items, so the next change copies them first
}

func newQueues[T comparable](seq func(T) uint64) queues[T] {
	return queues[T]{seq: seq, queues: map[string]*queue[T]{}}
}

// list returns a slice that later changes leave alone.
func (q queues[T]) list(subject string) []T {
	found := q.queues[subject]
	if found == nil {
		return nil
	}
	found.lent = true
	return slices.Clip(found.items)
}

// set puts an item into a subject's queue or takes it out.
func (q queues[T]) set(subject string, item T, member bool) {
	found := q.queues[subject]
	if found == nil {
		if !member {
			return
		}
		found = &queue[T]{}
		q.queues[subject] = found
	}
	i, present := slices.BinarySearchFunc(found.items, q.seq(item), func(other T, seq uint64) int { return cmp.Compare(q.seq(other), seq) })
	if present == member {
		return
	}
	if found.lent && i < len(found.items) {
		found.items, found.lent = slices.Clone(found.items), false
	}
	if member {
		found.items = slices.Insert(found.items, i, item)
	} else {
		found.items = slices.Delete(found.items, i, i+1)
	}
}
