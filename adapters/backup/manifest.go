package backup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
)

const (
	format           = 1
	manifestName     = "manifest.json"
	maxManifestBytes = 16 << 20
)

// Manifest describes a backup. It is written last, so a folder without one is no backup. Its
// checksums show damage, not forgery.
type Manifest struct {
	Format    int         `json:"format"`
	CreatedAt domain.Time `json:"createdAt"`
	Desk      domain.Hash `json:"desk"`
	Head      domain.Mark `json:"head"`
	Signer    *SignerPart `json:"signer,omitempty"`
	// SignerMissing says why a signer that exists, or may exist, is not in the backup.
	SignerMissing string `json:"signerMissing,omitempty"`
	// Files holds the SHA-256 of each file, by its path with forward slashes.
	Files map[string]domain.Hash `json:"files"`
}

// SignerPart describes the signer's folder in a backup.
type SignerPart struct {
	Address domain.Address `json:"address"`
	Head    domain.Mark    `json:"head"`
	Owners  domain.Hash    `json:"owners"` // the hash of its owner keys
}

// seal makes every file private and writes the manifest.
func (m *Manifest) seal(ctx context.Context, dir string) error {
	m.Files = map[string]domain.Hash{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if m.Files[name], err = checksum(filepath.Join(dir, name)); err != nil {
			return err
		}
		return errors.Join(ctx.Err(), os.Chmod(filepath.Join(dir, name), 0o600))
	})
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return ownerkey.WriteNew(filepath.Join(dir, manifestName), append(text, '\n'))
}

func checksum(path string) (domain.Hash, error) {
	file, err := os.Open(path)
	if err != nil {
		return domain.Hash{}, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return domain.Hash(sum.Sum(nil)), err
}

// Verify reads a backup's manifest and checks every file that it lists. It changes nothing.
func Verify(ctx context.Context, dir string) (*Manifest, error) {
	file, err := os.Open(filepath.Join(dir, manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, domain.Errorf(domain.NotFound, "%s has no %s, so it is not a backup, or one that never finished", dir, manifestName)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var m Manifest
	switch err := json.NewDecoder(io.LimitReader(file, maxManifestBytes)).Decode(&m); {
	case m.Format > format:
		return nil, domain.Invalidf("the backup has format %d, and this build reads up to %d: use a newer one", m.Format, format)
	case err != nil || m.Format < 1 || len(m.Files) == 0:
		return nil, domain.Invalidf("the backup is damaged: its %s is unreadable", manifestName)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		if _, err := filepath.Localize(name); err != nil {
			return nil, domain.Invalidf("the backup is damaged: its manifest lists %s, which lies outside it", domain.Quote(name))
		}
		switch sum, err := checksum(filepath.Join(dir, name)); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			return nil, domain.Invalidf("the backup is incomplete: %v", err)
		case sum != m.Files[name]:
			return nil, domain.Invalidf("the backup is damaged: %s does not match its checksum", domain.Quote(name))
		}
	}
	return &m, nil
}

// extract copies the listed files of one part, durably. Whatever else has strayed into the backup stays there.
func (m *Manifest) extract(backupDir, part, to string) error {
	folders := map[string]bool{to: true}
	for name := range m.Files {
		inner, inPart := strings.CutPrefix(name, part+"/")
		if !inPart {
			continue
		}
		target := filepath.Join(to, inner)
		folders[filepath.Dir(target)] = true
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if err := errors.Join(vfs.Copy(vfs.Default, filepath.Join(backupDir, name), target), os.Chmod(target, 0o600)); err != nil {
			return fmt.Errorf("copying %s: %w", name, err)
		}
	}
	for folder := range folders {
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}

func syncFolder(path string) error {
	dir, err := vfs.Default.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
