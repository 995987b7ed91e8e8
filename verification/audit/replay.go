package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
)

// MaxDifferences is how many differences a comparison lists. It counts them all.
const MaxDifferences = 100

// Comparison is the result of rebuilding a journal's projections from its events.
type Comparison struct {
	Head        domain.Mark `json:"head"`
	Differing   int         `json:"differing"`
	Differences []string    `json:"differences"`
}

// Compare replays a journal and compares the result with the projections that it stores.
// Those of another build's layout are first rebuilt, as a start would.
func Compare(ctx context.Context, j *journal.Journal) (Comparison, error) {
	if !projections.Current(j) {
		if _, err := OpenBooks(j); err != nil {
			return Comparison{}, err
		}
	}
	stored := j.Snapshot()
	defer stored.Close()
	c := Comparison{Head: domain.Mark{Seq: stored.Head().Seq, Hash: domain.Hash(stored.Head().Hash)}, Differences: []string{}}
	project := func(scratch *journal.Journal, visit projections.Visit) (*projections.Store, error) {
		return projections.Project(stored, scratch, visit)
	}
	err := inScratch(ctx, project, nil, func(r replayed) error {
		rebuilt := r.store.Journal().Snapshot()
		defer rebuilt.Close()
		for difference := range projections.Differences(stored, rebuilt) {
			if c.Differing++; c.Differing <= MaxDifferences {
				c.Differences = append(c.Differences, difference)
			}
			if ctx.Err() != nil {
				break
			}
		}
		return ctx.Err()
	})
	return c, err
}

// Rebuild replaces a journal's projections with what its events imply. Compare it first, since events
// that cannot be replayed leave it without any. If it is interrupted, the next start finishes it.
func Rebuild(j *journal.Journal) error {
	batch := j.Begin()
	batch.DropRows()
	batch.Commit().Wait()
	_, err := OpenBooks(j)
	return err
}

// OpenBooks reads the projections of a journal on which no desk runs. Its clock stands at the last record.
func OpenBooks(j *journal.Journal) (desk.Books, error) {
	store, err := projections.Open(j, projections.Options{Fatal: func(err error) { panic(err) }})
	if err != nil {
		return desk.Books{}, err
	}
	last, _ := j.Begin().Record(j.Synced().Seq)
	return booksAt(store, domain.Time(last.Time)), nil
}

func booksAt(store desk.Store, at domain.Time) desk.Books {
	return desk.Books{Store: store, Clock: func() domain.Time { return at }}
}

// StateAt replays records 1 to until, and describes the desk as of that record's time.
func StateAt(ctx context.Context, records Records, until uint64) (overview desk.Overview, err error) {
	upTo := func(yield func(journal.Record, error) bool) {
		for record, err := range records {
			if !yield(record, err) || record.Seq >= until {
				return
			}
		}
	}
	err = inScratch(ctx, copying(upTo), nil, func(r replayed) error {
		if r.last.Seq < until {
			return domain.Errorf(domain.NotFound, "there is no record %d: the journal ends at record %d", until, r.last.Seq)
		}
		overview = booksAt(r.store, r.last.Time).Overview()
		return nil
	})
	return overview, err
}

type replayed struct {
	store *projections.Store
	last  desk.Entry
}

// folder builds projections in a scratch journal.
type folder func(scratch *journal.Journal, visit projections.Visit) (*projections.Store, error)

func copying(records Records) folder {
	return func(scratch *journal.Journal, visit projections.Visit) (*projections.Store, error) {
		return projections.Replay(records, scratch, visit)
	}
}

// inScratch replays records into a temporary folder, which is gone when it returns. visit may be nil.
func inScratch(ctx context.Context, fold folder, visit projections.Visit, use func(replayed) error) (err error) {
	dir, err := os.MkdirTemp("", "mandate-replay-")
	if err != nil {
		return fmt.Errorf("a replay needs a temporary folder: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	scratch, err := journal.Open(dir, journal.Options{
		Scratch: true, Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(scratchFailure{err}) },
	})
	if err != nil {
		return err
	}
	defer scratch.Close()
	r, err := replay(ctx, fold, scratch, visit)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case r.last.Seq == 0:
		return domain.Invalidf("there are no records")
	}
	return use(r)
}

type scratchFailure struct{ error }

// replay turns a panic into the fault of the record that caused it: rules and folds take their input
// for a desk's own, and a dump is anyone's.
func replay(ctx context.Context, fold folder, scratch *journal.Journal, visit projections.Visit) (r replayed, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case scratchFailure:
			err = fmt.Errorf("the temporary folder failed; set TMPDIR to one with room for a copy of the journal: %w", cause.error)
		default:
			err = &journal.BadRecordError{Seq: r.last.Seq, Reason: fmt.Sprintf("it cannot be applied: %v", cause)}
		}
	}()
	r.store, err = fold(scratch, func(before desk.State, entry desk.Entry) error {
		if r.last = entry; ctx.Err() != nil || visit == nil {
			return ctx.Err()
		}
		return visit(before, entry)
	})
	return r, err
}
