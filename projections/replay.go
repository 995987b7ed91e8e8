package projections

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// replayBatch is how many records are folded into one batch.
const replayBatch = 512

// Visit sees each event with the state just before it. An error stops the replay at that record.
type Visit func(before desk.State, entry desk.Entry) error

// Replay rebuilds every projection from records alone, in an empty scratch journal, and checks the
// hash chain on the way. visit may be nil. A fault is a *journal.BadRecordError.
func Replay(records iter.Seq2[journal.Record, error], scratch *journal.Journal, visit Visit) (*Store, error) {
	s := scratchStore(scratch)
	return s, s.fold(records, true, visit)
}

// Project is Replay for records that are at hand, and so are not copied. Only the result's rows are of
// use, and visit must not ask the state for its head.
func Project(source *journal.Snapshot, scratch *journal.Journal, visit Visit) (*Store, error) {
	s := scratchStore(scratch)
	s.state.source = source
	return s, s.fold(source.Records(1, 0), false, visit)
}

func scratchStore(scratch *journal.Journal) *Store {
	return &Store{journal: scratch, state: newState(), options: Options{Fatal: func(err error) { panic(err) }}}
}

// decoded is a record with its event, or the reason why the records end here.
type decoded struct {
	record journal.Record
	entry  desk.Entry
	err    error
}

// decodeAhead checks and decodes records beside the caller, since that costs as much as folding them.
func decodeAhead(records iter.Seq2[journal.Record, error]) iter.Seq[[]decoded] {
	return func(yield func([]decoded) bool) {
		chunks, stop := make(chan []decoded, 2), make(chan struct{})
		go func() {
			defer close(chunks)
			var chain journal.Chain
			var chunk []decoded
			for record, err := range records {
				next := decoded{record: record, err: err}
				if next.err == nil {
					next.err = chain.Add(record)
				}
				if next.err == nil {
					next.entry, next.err = Decode(record)
				}
				if chunk = append(chunk, next); next.err != nil {
					break
				}
				if len(chunk) == replayBatch {
					select {
					case chunks <- chunk:
						chunk = make([]decoded, 0, replayBatch)
					case <-stop:
						return
					}
				}
			}
			chunks <- chunk
		}()
		defer func() {
			close(stop)
			for range chunks { //nolint:revive // wait until the reader has let go of the records
			}
		}()
		for chunk := range chunks {
			if !yield(chunk) {
				return
			}
		}
	}
}

// fold applies records to the store, appending them too unless the state can read them already.
func (s *Store) fold(records iter.Seq2[journal.Record, error], appendThem bool, visit Visit) error {
	for chunk := range decodeAhead(records) {
		s.state.batch = s.journal.Begin()
		for _, next := range chunk {
			if next.err != nil {
				return next.err
			}
			var err error
			if visit != nil {
				err = visit(s.state, next.entry)
			}
			if record := next.record; err == nil && appendThem {
				s.state.batch.Append(record.Time, record.Type, record.Actor, record.Data)
			}
			if err == nil {
				err = s.state.fold(next.entry.Seq, next.entry.Time, next.entry.Event)
			}
			if err != nil {
				return &journal.BadRecordError{Seq: next.entry.Seq, Reason: err.Error()}
			}
		}
		s.state.commit().Wait()
	}
	// The layout is written last, so that an interrupted rebuild starts again.
	s.state.batch = s.journal.Begin()
	s.state.batch.Set(keyOf(rowLayout), []byte(layout))
	s.state.commit().Wait()
	return nil
}

// Differences compares the rows of a journal with those that a replay of it built.
func Differences(stored, replayed *journal.Snapshot) iter.Seq[string] {
	return func(yield func(string) bool) {
		next, stop := iter.Pull2(replayed.Ascend(nil, nil))
		defer stop()
		report := func(row []byte, what string) bool {
			return yield(fmt.Sprintf("%s %s: %s", rowName[row[0]], domain.Bytes(row[1:]), what))
		}
		const missing = "the events imply it, but it is not stored"
		wantRow, want, more := next()
		for row, value := range stored.Ascend(nil, nil) {
			for ; more && bytes.Compare(wantRow, row) < 0; wantRow, want, more = next() {
				if !report(wantRow, missing) {
					return
				}
			}
			if !more || !bytes.Equal(wantRow, row) {
				if !report(row, "it is stored, but no event implies it") {
					return
				}
				continue
			}
			if !bytes.Equal(value, want) && !report(row, "what is stored differs from what the events imply") {
				return
			}
			wantRow, want, more = next()
		}
		for more && report(wantRow, missing) {
			wantRow, _, more = next()
		}
	}
}
