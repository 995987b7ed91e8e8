package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/adapters/signer"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// Target is where a backup is restored. Its desk must be stopped; a signer that is kept may run.
type Target struct {
	DataDir string
	// ReplaceDesk and ReplaceSigner move a side that exists aside, and restore it too.
	ReplaceDesk, ReplaceSigner bool
}

// Report says what a restore did, and what the owner has to look at.
type Report struct {
	BackupAt       domain.Time `json:"backupAt"`
	DeskRestored   bool        `json:"deskRestored"`
	SignerRestored bool        `json:"signerRestored"`
	Files          []string    `json:"files,omitempty"` // restored, because they were missing
	MovedAside     []string    `json:"movedAside,omitempty"`
	// Payments were signed, and the desk's journal lacks them until it next hears from the signer.
	Payments []Payment `json:"payments"`
	// Gaps are transactions that a chain has and neither journal does.
	Gaps     []Gap     `json:"gaps"`
	Regrants []Regrant `json:"regrants"`
	// TokensEnded are the agents that need `mandate agent rotate` before they can call again.
	TokensEnded []string `json:"tokensEnded,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	SavedAs     string   `json:"savedAs,omitempty"`
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

type restoration struct {
	Target
	Report
	from     string
	manifest *Manifest
	settings *config.Config
	stamp    string
}

// Restore verifies a backup and brings back what the target lacks. It overwrites and deletes nothing,
// and can be run again after a failure.
func Restore(ctx context.Context, dir string, target Target) (*Report, error) {
	manifest, err := Verify(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &restoration{
		Target: target, from: dir, manifest: manifest, stamp: driver.Now().Std().Format("20060102-150405.000"),
		Report: Report{BackupAt: manifest.CreatedAt, Payments: []Payment{}, Gaps: []Gap{}, Regrants: []Regrant{}},
	}
	if r.DeskRestored, err = r.deskIsLost(); err != nil {
		return nil, err
	}
	if err := r.restoreFiles(); err != nil {
		return nil, err
	}
	if r.settings, err = config.Load(r.DataDir); err != nil {
		return nil, err
	}
	if r.SignerRestored, err = r.signerIsLost(); err != nil {
		return nil, err
	}
	switch {
	case r.DeskRestored || r.SignerRestored:
		err = r.restoreSides(ctx)
	case len(r.Files) == 0:
		err = domain.Errorf(domain.WrongState, "nothing that the backup holds is missing from %s; to go back to it all the same, add --move-aside desk or --move-aside signer", r.DataDir)
	}
	if err != nil {
		return nil, err
	}
	return &r.Report, nil
}

func (r *restoration) journalDir() string { return filepath.Join(r.DataDir, journalName) }

func (r *restoration) deskIsLost() (bool, error) {
	var found domain.Hash
	err := withBooks(r.journalDir(), func(_ *journal.Journal, books desk.Books) error {
		books.Do(domain.Owner, func(t *desk.Txn) { found = t.Authority().Desk })
		return nil
	})
	switch {
	case errors.Is(err, journal.ErrLocked):
		return false, domain.Errorf(domain.WrongState, "a desk is running on %s: stop it first", r.DataDir)
	case errors.Is(err, journal.ErrMissing), errors.Is(err, journal.ErrDamaged), r.ReplaceDesk:
		return true, nil
	case err == nil && found != r.manifest.Desk:
		return false, domain.Errorf(domain.WrongState, "%s holds another desk than the backup's: name another folder with --data, or add --move-aside desk", r.DataDir)
	}
	return false, err
}

func (r *restoration) restoreFiles() error {
	if err := os.MkdirAll(r.DataDir, 0o700); err != nil {
		return err
	}
	for _, name := range looseFiles {
		want, listed := r.manifest.Files[name]
		if !listed {
			continue
		}
		target := filepath.Join(r.DataDir, name)
		copied, err := copyIfAbsent(filepath.Join(r.from, name), target)
		if err != nil {
			return err
		}
		if copied {
			r.Files = append(r.Files, name)
		} else if have, err := checksum(target); err != nil || have != want {
			r.warn("%s was kept, and differs from the one in the backup.", target)
		}
	}
	return nil
}

func (r *restoration) signerIsLost() (bool, error) {
	dir := r.settings.SignerDir
	if r.manifest.Signer == nil {
		if r.ReplaceSigner {
			return false, domain.Errorf(domain.NotFound, "the backup holds no signer")
		}
		return false, nil
	}
	keyErr := signer.Check(dir)
	if keyErr != nil && domain.AsError(keyErr).Code == domain.Unauthorized {
		if r.ReplaceSigner {
			return false, keyErr
		}
		return false, nil
	}
	if signer.CheckVacant(dir) == nil {
		return true, nil
	}
	err := withBooks(filepath.Join(dir, journalName), func(*journal.Journal, desk.Books) error { return nil })
	switch {
	case errors.Is(err, journal.ErrLocked):
		if r.ReplaceSigner {
			return false, domain.Errorf(domain.WrongState, "the signer is running: stop it first")
		}
		return false, nil
	case r.ReplaceSigner, errors.Is(err, journal.ErrMissing), errors.Is(err, journal.ErrDamaged):
		return true, nil
	case err == nil && keyErr != nil:
		r.warn("The signer's key is gone, but its journal is sound and may be newer than the backup's, so it was kept: copy %s into %s.",
			filepath.Join(r.from, signerPart, "key.json"), dir)
	}
	return false, err
}

// restoreSides puts the desk's journal in place last, and only once it has recorded the restore.
func (r *restoration) restoreSides(ctx context.Context) error {
	staging, err := os.MkdirTemp(r.DataDir, ".restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	dir := r.journalDir()
	if r.DeskRestored {
		dir = filepath.Join(staging, deskPart)
		if err := r.manifest.extract(r.from, deskPart, dir); err != nil {
			return err
		}
		if _, head, err := inspect(dir); err != nil {
			return fmt.Errorf("the backup's journal: %w", err)
		} else if head != r.manifest.Head {
			return domain.Invalidf("the backup is damaged: its journal does not end at the record that its manifest names")
		}
	}
	if r.SignerRestored {
		if err := r.restoreSigner(filepath.Join(staging, signerPart)); err != nil {
			return err
		}
	}
	if err := withBooks(dir, func(_ *journal.Journal, books desk.Books) error {
		if r.reconcile(ctx, books); r.DeskRestored {
			r.endTokens(books)
		}
		return nil
	}); err != nil {
		return err
	}
	if r.DeskRestored {
		if err := r.moveAside(r.journalDir()); err != nil {
			return err
		}
		if err := errors.Join(os.Rename(dir, r.journalDir()), syncFolder(r.DataDir)); err != nil {
			return err
		}
	}
	r.save()
	return nil
}

func (r *restoration) restoreSigner(staging string) error {
	dir := r.settings.SignerDir
	if err := r.manifest.extract(r.from, signerPart, staging); err != nil {
		return err
	}
	if signer.CheckVacant(dir) != nil {
		data, err := filepath.Abs(r.DataDir)
		if inner, relErr := filepath.Rel(dir, data); err != nil || relErr == nil && filepath.IsLocal(inner) {
			return domain.Errorf(domain.WrongState, "the signer's folder %s holds the data folder too, so it cannot be moved aside: move the signer's files away", dir)
		}
		if err := r.moveAside(dir); err != nil {
			return err
		}
	}
	return signer.Restore(staging, dir)
}

func (r *restoration) moveAside(path string) error {
	aside := filepath.Clean(path) + ".before-" + r.stamp
	err := os.Rename(path, aside)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		r.MovedAside = append(r.MovedAside, aside)
	}
	return err
}

// save keeps the report, which cannot be made again once the mandates have ended.
func (r *restoration) save() {
	r.SavedAs = filepath.Join(r.DataDir, "restore-"+r.stamp+".json")
	text, err := json.MarshalIndent(&r.Report, "", "  ")
	if err == nil {
		err = ownerkey.WriteNew(r.SavedAs, append(text, '\n'))
	}
	if err != nil {
		r.SavedAs = ""
		r.warn("This report could not be saved: %v.", err)
	}
}
