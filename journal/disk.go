package journal

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// privateFS makes what it creates owner-only, and refuses hard links so that checkpoints are true copies.
type privateFS struct {
	vfs.FS
	disk bool
}

func newPrivateFS(fs vfs.FS) privateFS {
	if fs == nil {
		fs = vfs.Default
	}
	return privateFS{FS: fs, disk: vfs.Root(fs) == vfs.Default}
}

func (p privateFS) Unwrap() vfs.FS { return p.FS }

func (privateFS) Link(_, _ string) error { return errors.ErrUnsupported }

func (p privateFS) MkdirAll(dir string, _ os.FileMode) error { return p.FS.MkdirAll(dir, 0o700) }

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble syncs the folder only after pointing a marker at a new manifest.
	// A power cut in between could keep the marker and lose the manifest.
	if strings.HasPrefix(p.PathBase(name), "marker.manifest.") {
		if err := syncDir(p.FS, p.PathDir(name)); err != nil {
			return nil, err
		}
	}
	f, err := p.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	if err := p.chmod(name, 0o600); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (p privateFS) Lock(name string) (io.Closer, error) {
	lock, err := p.FS.Lock(name)
	if _, cannotCreate := errors.AsType[*os.PathError](err); cannotCreate {
		return nil, err
	}
	if err != nil {
		return nil, errors.Join(ErrLocked, err)
	}
	if err := p.chmod(name, 0o600); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (p privateFS) chmod(name string, mode os.FileMode) error {
	if !p.disk {
		return nil
	}
	return os.Chmod(name, mode)
}

// canonical gives a directory one spelling. Pebble tells its own locks apart by name,
// and the operating system lets a process take the same lock twice.
func (p privateFS) canonical(dir string) (string, error) {
	if !p.disk {
		return dir, nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// makeDir creates dir and its parents so that they survive a power cut.
func makeDir(fs vfs.FS, dir string) error {
	parent := fs.PathDir(dir)
	if _, err := fs.Stat(dir); parent == dir || !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := makeDir(fs, parent); err != nil {
		return err
	}
	if err := fs.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(fs, parent)
}

func syncDir(fs vfs.FS, dir string) error {
	d, err := fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
