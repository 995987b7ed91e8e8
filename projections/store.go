// Package projections implements the desk's store over the journal. It folds each event into rows
// that are written in the event's own batch, so a start replays nothing, and keeps only open work
// in memory.
package projections

import (
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// Options configure a store.
type Options struct {
	// OnEvent is told of each event once it is synced. It is called concurrently.
	OnEvent func(domain.Event)
	// Fatal is told of a broken invariant, after which memory and journal may differ. It must not return.
	Fatal func(error)
}

// Store implements desk.Store.
type Store struct {
	journal *journal.Journal
	options Options
	turn    sync.Mutex // callers that are not urgent queue here, so only one of them competes for mu
	mu      sync.Mutex
	state   *state
}

// Open loads the open work of a journal. Rows of another layout are first rebuilt from the events.
func Open(j *journal.Journal, options Options) (*Store, error) {
	s := &Store{journal: j, options: options, state: newState()}
	batch := j.Begin()
	found, _ := batch.Get(keyOf(rowLayout))
	if string(found) == layout {
		s.state.load(batch)
		return s, s.state.checkFormat()
	}
	batch.DropRows()
	batch.Commit().Wait()
	return s, s.fold(j.Records(1, 0), false, nil)
}

// Update implements desk.Store.
func (s *Store) Update(urgent bool, fn func(desk.Tx) error) error {
	pending, events, err := s.apply(urgent, fn)
	pending.Wait()
	if s.options.OnEvent != nil {
		for _, event := range events {
			s.options.OnEvent(event)
		}
	}
	return err
}

func (s *Store) apply(urgent bool, fn func(desk.Tx) error) (journal.Pending, []domain.Event, error) {
	if !urgent {
		s.turn.Lock()
		defer s.turn.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		// net/http would swallow the panic and serve on, from memory that the journal does not back.
		if cause := recover(); cause != nil {
			s.options.Fatal(fmt.Errorf("%v\n%s", cause, debug.Stack()))
			panic(cause)
		}
	}()
	s.state.batch = s.journal.Begin()
	err := fn(s.state)
	events := s.state.emitted
	s.state.emitted = nil
	return s.state.commit(), events, err
}

// AgentByToken implements desk.Store.
func (s *Store) AgentByToken(hash domain.Hash) (string, bool) {
	name, found := s.state.tokens.Load(hash)
	if !found {
		return "", false
	}
	return name.(string), true //nolint:forcetypeassert // only names are stored
}

// Balance is what the synthetic wallet has of a token. It may be called inside an update.
func (s *Store) Balance(token domain.Address) domain.Amount {
	s.state.ledgerMu.Lock()
	defer s.state.ledgerMu.Unlock()
	return s.state.ledger[token]
}

// Journal is the journal under the store, for reading its records.
func (s *Store) Journal() *journal.Journal { return s.journal }

// Decode reads a record's event.
func Decode(record journal.Record) (desk.Entry, error) {
	event, err := domain.DecodeEvent(record.Type, record.Data)
	if err != nil {
		return desk.Entry{}, &journal.BadRecordError{Seq: record.Seq, Reason: err.Error()}
	}
	return desk.Entry{Mark: domain.Mark{Seq: record.Seq, Hash: domain.Hash(record.Hash)}, Time: domain.Time(record.Time), Actor: record.Actor, Event: event}, nil
}
