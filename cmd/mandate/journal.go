package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/journal"
)

func (c *cli) journalCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "journal", Short: "Dump, verify, replay, back up and restore the record of everything",
		Example: "  mandate journal dump --type step --from 24h\n  mandate journal verify",
	}
	command.AddCommand(c.dumpCommand(), c.verifyCommand(), c.replayCommand(), c.checkpointCommand(), c.backupCommand(), c.restoreCommand())
	return command
}

func signerJournalFlag(command *cobra.Command, signer *bool) {
	command.Flags().BoolVar(signer, "signer", false, "use the signer's journal; the signer must be stopped")
}

// journalSource is the way to a journal: the desk that has it open, or else the journal itself.
type journalSource struct {
	api   *client.Client
	store *journal.Journal
}

// runningDesk is nil unless a desk answers for the data folder. One that was killed leaves its announcement behind.
func (c *cli) runningDesk(ctx context.Context) *client.Client {
	api, err := client.Connect(c.dataDir)
	if err != nil {
		return nil
	}
	if _, err := api.Status(ctx); err != nil {
		api.Close()
		return nil
	}
	return api
}

// reachJournal creates nothing where there is no journal.
func (c *cli) reachJournal(ctx context.Context, signer bool) (journalSource, error) {
	dir, holder := c.dataDir, "a desk that does not answer, or another command"
	if signer {
		settings, err := config.Load(c.dataDir)
		if err != nil {
			return journalSource{}, err
		}
		dir, holder = settings.SignerDir, "the signer: stop it first"
	} else if api := c.runningDesk(ctx); api != nil {
		return journalSource{api: api}, nil
	}
	store, err := openStoredJournal(filepath.Join(dir, "journal"))
	switch {
	case errors.Is(err, journal.ErrLocked):
		err = domain.Errorf(domain.WrongState, "the journal in %s is in use by %s", dir, holder)
	case errors.Is(err, journal.ErrMissing):
		err = domain.Errorf(domain.NotFound, "there is no journal in %s: name the desk's folder with --data", dir)
	}
	return journalSource{store: store}, err
}

func openStoredJournal(dir string) (*journal.Journal, error) {
	return journal.Open(dir, journal.Options{Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))})
}

// withJournal reaches the journal for as long as work takes.
func (c *cli) withJournal(ctx context.Context, signer bool, work func(journalSource) error) error {
	source, err := c.reachJournal(ctx, signer)
	if err != nil {
		return err
	}
	return errors.Join(work(source), source.close())
}

func (s journalSource) close() error {
	if s.api != nil {
		s.api.Close()
		return nil
	}
	return s.store.Close()
}

// copyTo copies the journal, with its projections and signed bytes, into a new folder.
func (s journalSource) copyTo(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	switch {
	case err != nil:
		return err
	case s.api != nil:
		return s.api.CopyJournal(ctx, dir)
	}
	return s.store.Checkpoint(dir)
}

// whole gives work the journal with its projections. Of a running desk it gets a temporary copy, so
// that the work neither slows the desk nor shares its fate.
func (s journalSource) whole(ctx context.Context, work func(*journal.Journal) error) (err error) {
	if s.api == nil {
		return work(s.store)
	}
	dir, err := os.MkdirTemp("", "mandate-copy-")
	if err != nil {
		return fmt.Errorf("a copy of the journal needs a temporary folder: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// An interrupt waits for the copy: the desk would go on writing into a folder that had been removed.
	if err := s.copyTo(context.WithoutCancel(ctx), dir); err != nil {
		return err
	}
	store, err := openStoredJournal(dir)
	if err != nil {
		return err
	}
	return errors.Join(work(store), store.Close())
}
