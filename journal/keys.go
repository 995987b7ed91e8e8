package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble/v2"
)

// space is the first byte of a key.
type space byte

const (
	attachments space = 'a'
	settings    space = 'f'
	rows        space = 'p'
	records     space = 'r'
)

func (s space) key(key []byte) []byte {
	return append(append(make([]byte, 0, 1+len(key)), byte(s)), key...)
}

// bounds maps [lo,hi) into the space; nil is unbounded.
func (s space) bounds(lo, hi []byte) *pebble.IterOptions {
	if hi == nil {
		return &pebble.IterOptions{LowerBound: s.key(lo), UpperBound: (s + 1).key(nil)}
	}
	return &pebble.IterOptions{LowerBound: s.key(lo), UpperBound: s.key(hi)}
}

func recordKey(seq uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), byte(records)), seq)
}

// lookup returns a copy of the key's value. Most lookups miss, and Pebble's own Get
// ignores the bloom filters of the lowest level, where most keys are.
func lookup(r pebble.Reader, key []byte) (value []byte, found bool, err error) {
	it, err := r.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return nil, false, err
	}
	if found = it.SeekPrefixGE(key); found { // the default comparer's prefix is the whole key
		value, err = it.ValueAndErr()
		value = bytes.Clone(value)
	}
	return value, found, errors.Join(err, it.Close())
}

func (j *Journal) get(r pebble.Reader, key []byte) ([]byte, bool) {
	value, found, err := lookup(r, key)
	j.must("read", err)
	return value, found
}

// scan walks rows. It asks for the reader when the loop starts, since a batch's changes at its first write.
func (j *Journal) scan(reader func() pebble.Reader, lo, hi []byte, backward bool) iter.Seq2[[]byte, []byte] {
	bounds := rows.bounds(lo, hi)
	first, next := (*pebble.Iterator).First, (*pebble.Iterator).Next
	if backward {
		first, next = (*pebble.Iterator).Last, (*pebble.Iterator).Prev
	}
	return func(yield func(key, value []byte) bool) {
		if bytes.Compare(bounds.LowerBound, bounds.UpperBound) >= 0 {
			return
		}
		it, err := reader().NewIter(bounds)
		j.must("read", err)
		defer func() { j.must("read", it.Close()) }()
		for ok := first(it); ok; ok = next(it) {
			value, err := it.ValueAndErr()
			j.must("read", err)
			if !yield(it.Key()[1:], value) {
				return
			}
		}
	}
}

// must ends the process on a storage error: carrying on could lose or contradict a fact.
func (j *Journal) must(action string, err error) {
	if err != nil {
		j.health.fatal(fmt.Errorf("journal %s failed: %w", action, markDamage(err)))
	}
}
