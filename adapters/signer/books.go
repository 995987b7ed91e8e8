package signer

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/domain/signing"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
)

// books is the signer's journal, open and under its seal.
type books struct {
	desk.Books
	journal *journal.Journal
	store   *sealedStore
}

func (f folder) openJournal(options journal.Options) (*journal.Journal, error) {
	j, err := journal.Open(f.path(journalDir), options)
	switch {
	case errors.Is(err, journal.ErrLocked):
		return nil, domain.Errorf(domain.WrongState, "the signer of %s is running: stop it first", f)
	case errors.Is(err, journal.ErrMissing), errors.Is(err, journal.ErrDamaged):
		return nil, fmt.Errorf("%s: %w; restore a backup, or set up a new folder with `mandate signer init --import %s`", f.path(journalDir), err, f.path(keyFile))
	}
	return j, err
}

func (f folder) books(key *spendingKey, create bool, logger *slog.Logger) (*books, error) {
	j, err := f.openJournal(journal.Options{Create: create, Logger: logger})
	if err != nil {
		return nil, err
	}
	inner, err := projections.Open(j, projections.Options{Fatal: func(err error) {
		logger.Error("the signer cannot trust its state, and stops", "cause", err)
		os.Exit(1)
	}})
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	store := newSealedStore(inner, key)
	return &books{Books: desk.Books{Store: store, Clock: driver.Now}, journal: j, store: store}, nil
}

// openBooks opens an existing journal, checks its seal, and starts a new epoch if the folder is a copy.
func (f folder) openBooks(key *spendingKey, logger *slog.Logger) (*books, error) {
	b, err := f.books(key, false, logger)
	if err != nil {
		return nil, err
	}
	if err = b.store.load(); err == nil && f.has(restoredFile) {
		b.Do(domain.ActorSigner, func(t *desk.Txn) {
			signing.NewEpoch(t, *t.Authority(), driver.Random(), "the signer was restored from a backup")
		})
		logger.Warn("the signer was restored from a backup, which ends every mandate")
		err = f.remove(restoredFile)
	}
	if err != nil {
		return nil, errors.Join(err, b.journal.Close())
	}
	return b, nil
}

func (b *books) authority() (authority domain.Authority) {
	b.Do(domain.ActorSigner, func(t *desk.Txn) { authority = *t.Authority() })
	return authority
}
