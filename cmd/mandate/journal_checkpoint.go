package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/verification/audit"
)

func (c *cli) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", Short: "Sign the journal's head, so that a later rewrite can be noticed",
		Long: "Print a signed note that names the journal's newest record. Keep it, and its verifier key, where whoever\n" +
			"runs the desk cannot change them. `mandate journal verify --checkpoint` then notices any change up to that record.",
		Example: "  mandate journal checkpoint > march.note",
		RunE: func(command *cobra.Command, _ []string) error {
			var checkpoint audit.Checkpoint
			err := c.withJournal(command.Context(), false, func(source journalSource) (err error) {
				checkpoint, err = source.head(command.Context())
				return err
			})
			if err != nil {
				return err
			}
			key, err := checkpointKey(filepath.Join(c.dataDir, audit.CheckpointKeyFile))
			if err != nil {
				return err
			}
			note, err := key.Sign(checkpoint)
			switch {
			case err != nil:
				return err
			case c.json:
				return writeJSON(os.Stdout, struct {
					audit.Checkpoint
					Note string `json:"note"`
					Key  string `json:"key"`
				}{checkpoint, string(note), key.Verifier})
			}
			if _, err := os.Stdout.Write(note); err != nil {
				return err
			}
			return writePage(os.Stderr, func(p *page) { p.line("Verifier key: %s", key.Verifier) })
		},
	}
}

func (s journalSource) head(ctx context.Context) (audit.Checkpoint, error) {
	if s.api != nil {
		status, err := s.api.Status(ctx)
		return audit.Checkpoint{Desk: status.Authority.Desk, Head: status.Head}, err
	}
	books, err := audit.OpenBooks(s.store)
	if err != nil {
		return audit.Checkpoint{}, err
	}
	return desk.Query(books, domain.Owner, func(t *desk.Txn) (audit.Checkpoint, error) {
		return audit.Checkpoint{Desk: t.Authority().Desk, Head: t.Head()}, nil
	})
}

// checkpointKey reads the desk's key, or makes it on first use. It never replaces one.
func checkpointKey(path string) (key audit.CheckpointKey, err error) {
	saved, err := os.ReadFile(path)
	if err == nil {
		if json.Unmarshal(saved, &key) != nil {
			err = fmt.Errorf("%s is damaged: take it from a backup, or move it aside to start a new key", path)
		}
		return key, err
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if key, err = audit.NewCheckpointKey(); err != nil {
		return key, err
	}
	if saved, err = json.Marshal(key); err != nil {
		return key, err
	}
	return key, ownerkey.WriteNew(path, saved)
}
