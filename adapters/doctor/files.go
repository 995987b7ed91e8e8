package doctor

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/mandate-desk/mandate/adapters/config"
)

// lowDiskFactor times the desk's own limit is where a warning starts.
const lowDiskFactor = 4

func (s Subject) storage(c *config.Config) []Finding {
	f := findings{area: "storage"}
	if s.Journal != nil {
		if err := s.Journal.Trouble(); err != nil {
			f.add(Failure, "Free disk space. If the journal is damaged, stop the desk, run `mandate journal verify`, and restore a backup.", "the journal has trouble: %v", err)
		}
	}
	const remedy = "Free space on the data folder's disk. Never delete files in the journal."
	usage, err := vfs.Default.GetDiskUsage(s.DataDir)
	switch free, least := usage.AvailBytes, c.Limits.FreeDiskBytes; {
	case err != nil:
		f.add(Warning, "Check the path given with --data; `mandate serve` creates a new folder.", "the data folder's disk cannot be measured: %v", err)
	case free < least:
		f.add(Failure, remedy, "%d MiB are free, and below %d MiB new requests are refused", free>>20, least>>20)
	case free < lowDiskFactor*least:
		f.add(Warning, remedy, "only %d MiB are free; below %d MiB new requests are refused", free>>20, least>>20)
	default:
		f.ok("%d MiB are free", free>>20)
	}
	return f.list
}

// Permission bits of group and others.
const (
	othersRead  fs.FileMode = 0o044
	othersWrite fs.FileMode = 0o022
	othersEnter fs.FileMode = 0o011
)

// files looks at who else can read or change the data folder. c is nil if the configuration is broken.
func (s Subject) files(c *config.Config) []Finding {
	if runtime.GOOS == "windows" {
		return nil // modes say nothing of access lists
	}
	if _, err := os.Stat(s.DataDir); err != nil {
		return nil // storage reports it
	}
	f := findings{area: "files"}
	f.private(s.DataDir, map[string]string{
		"desk.json": "the owner's token", "owner.json": "the encrypted owner key", "journal": "signed transactions",
	})
	if c != nil && len(c.Networks)+len(c.Webhooks) > 0 {
		f.exposed(s.DataDir, config.FileName, "URLs, which may hold API keys")
	}
	if c != nil && reachable(s.DataDir, c.SignerDir) {
		f.private(c.SignerDir, map[string]string{"key.json": "the encrypted spending key", "journal": "signed transactions"})
	}
	if len(f.list) == 0 {
		f.ok("no other user can read or change the keys, the token or the journal")
	}
	return f.list
}

// reachable is false for a path that lies within a folder which others cannot enter.
func reachable(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err != nil || !filepath.IsLocal(relative) || mode(folder)&othersEnter != 0
}

func mode(path string) fs.FileMode {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Mode().Perm()
}

func (f *findings) private(folder string, secrets map[string]string) {
	if mode(folder)&othersWrite != 0 {
		f.add(Failure, "Run `chmod 700` on it.", "other users can replace the files in %s", folder)
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		f.exposed(folder, name, secrets[name])
	}
}

func (f *findings) exposed(folder, name, holds string) {
	const remedy = "Run `chmod go-rwx` on it."
	switch path := filepath.Join(folder, name); {
	case mode(folder)&othersEnter == 0:
	case mode(path)&othersWrite != 0:
		f.add(Failure, remedy, "other users can change %s", path)
	case mode(path)&othersRead != 0 && name == config.FileName:
		f.add(Warning, remedy, "other users can read %s, which holds %s", path, holds)
	case mode(path)&othersRead != 0:
		f.add(Failure, remedy, "other users can read %s, which holds %s", path, holds)
	}
}
