package journal

import (
	"bytes"
	"iter"

	"github.com/cockroachdb/pebble/v2"
)

// pageBytes is about how much of history one Pebble iterator reads before it is closed.
const pageBytes = 256 << 10

// Records streams records from..to inclusive, and stops at the first error. A to of 0 is unbounded.
// It ends at the head that was synced when the loop began. A slow consumer pins nothing in the store.
func (j *Journal) Records(from, to uint64) iter.Seq2[Record, error] {
	return j.stream(from, to, j.Synced)
}

// stream needs no snapshot, because records never change.
func (j *Journal) stream(from, to uint64, head func() Head) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		last := head().Seq
		if to != 0 {
			last = min(last, to)
		}
		for next := max(from, 1); next <= last; {
			var page []Record
			err := j.whileOpen(func() (err error) {
				page, err = readPage(j.db, next, last)
				return err
			})
			for _, r := range page {
				if !yield(r, nil) {
					return
				}
			}
			if err != nil {
				yield(Record{}, markDamage(err))
				return
			}
			next += uint64(len(page))
		}
	}
}

// readPage returns at least one record of from..to, or fails. Those before a bad one are still returned.
func readPage(r pebble.Reader, from, to uint64) (page []Record, err error) {
	start := max(from-1, 1) // the record before supplies Prev
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: recordKey(start), UpperBound: recordKey(to + 1)})
	if err != nil {
		return page, err
	}
	defer func() {
		if closeErr := it.Close(); closeErr != nil {
			err = closeErr
		}
	}()
	var prev Hash
	it.First()
	for seq, size := start, 0; ; seq++ {
		if !it.Valid() || !bytes.Equal(it.Key(), recordKey(seq)) {
			return page, &BadRecordError{Seq: seq, Reason: "it is missing from the store"}
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return page, err
		}
		record, err := decodeStored(seq, prev, value)
		if err != nil {
			return page, err
		}
		prev = record.Hash
		if seq >= from {
			page, size = append(page, record), size+len(value)
		}
		if seq == to || size >= pageBytes {
			return page, nil
		}
		it.Next()
	}
}

func readRecord(r pebble.Reader, seq uint64) (Record, error) {
	page, err := readPage(r, seq, seq)
	if err != nil {
		return Record{}, err
	}
	return page[0], nil
}

// Snapshot is a consistent, synced view. Close it before closing the journal.
type Snapshot struct {
	j    *Journal
	view *pebble.Snapshot
	head Head
}

// Snapshot returns a view of everything committed so far, once that is synced. It needs no lock of the caller's.
func (j *Journal) Snapshot() *Snapshot {
	j.applying.Lock()
	view, c := j.db.NewSnapshot(), j.applied.Load()
	j.applying.Unlock()
	j.await(c)
	return &Snapshot{j: j, view: view, head: c.head}
}

// Head returns the newest record in the view.
func (s *Snapshot) Head() Head { return s.head }

// Records is Journal.Records, ending at the view's head.
func (s *Snapshot) Records(from, to uint64) iter.Seq2[Record, error] {
	return s.j.stream(from, to, s.Head)
}

// Get returns a row's value, which the caller owns.
func (s *Snapshot) Get(key []byte) ([]byte, bool) { return s.j.get(s.view, rows.key(key)) }

// Ascend walks rows as Batch.Ascend does.
func (s *Snapshot) Ascend(lo, hi []byte) iter.Seq2[[]byte, []byte] {
	return s.j.scan(s.reader, lo, hi, false)
}

// Descend walks rows as Batch.Descend does.
func (s *Snapshot) Descend(lo, hi []byte) iter.Seq2[[]byte, []byte] {
	return s.j.scan(s.reader, lo, hi, true)
}

// Attachment returns attached bytes, which the caller owns.
func (s *Snapshot) Attachment(key []byte) ([]byte, bool) {
	return s.j.get(s.view, attachments.key(key))
}

// Close releases the view. Call it once.
func (s *Snapshot) Close() error { return s.view.Close() }

func (s *Snapshot) reader() pebble.Reader { return s.view }
