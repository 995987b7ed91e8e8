package journal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

const (
	storeName = "store"

	// formatVersion covers the key spaces and the stored form of a record, not the layout of rows.
	formatVersion = 1
)

var formatKey = settings.key([]byte("format"))

// Open opens the journal in dir, reading only its tail. It never repairs or replaces a damaged one.
func Open(dir string, o Options) (*Journal, error) {
	j := &Journal{options: o, fs: newPrivateFS(o.FS), dir: filepath.Clean(dir), closed: make(chan struct{})}
	j.health.log, j.health.onFatal = cmp.Or(o.Logger, slog.Default()), o.Fatal
	if err := j.open(o.Create || o.Scratch); err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, errors.Join(markDamage(err), j.release()))
	}
	j.health.opened.Store(true)
	return j, nil
}

func (j *Journal) open(create bool) error {
	marked, err := j.exists(headName)
	if err != nil {
		return err
	}
	if marked && j.options.Scratch {
		return errors.New("a real journal is there, so it cannot be used for scratch")
	}
	// ifAbsent is what it means to find no store, or one whose creation never finished.
	var ifAbsent error
	if marked {
		ifAbsent = damaged("its head file is there but its store is gone")
	} else if !create {
		ifAbsent = ErrMissing
	}
	if err := j.openStore(ifAbsent); err != nil {
		return err
	}
	if err := j.checkFormat(ifAbsent); err != nil {
		return err
	}
	seq, err := j.lastSeq()
	if err != nil {
		return err
	}
	tail, err := j.headAt(seq)
	if err != nil {
		return err
	}
	j.applied.Store(&commit{head: tail})
	j.synced.Store(j.applied.Load())
	if j.options.Scratch {
		return nil
	}
	j.headFile = &headFile{fs: j.fs, dir: j.dir, synced: j.Synced, inline: j.options.InlineHead, log: j.health.log, written: tail}
	return j.checkTail(tail)
}

func (j *Journal) exists(name string) (bool, error) {
	_, err := j.fs.Stat(j.fs.PathJoin(j.dir, name))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (j *Journal) openStore(ifAbsent error) error {
	found, err := j.exists(storeName)
	if err != nil {
		return err
	}
	if !found && ifAbsent != nil {
		return ifAbsent
	}
	store := j.fs.PathJoin(j.dir, storeName)
	if err := makeDir(j.fs, store); err != nil {
		return err
	}
	if store, err = j.fs.canonical(store); err != nil {
		return err
	}
	if j.lock, err = pebble.LockDirectory(store, j.fs); errors.Is(err, ErrLocked) {
		return ErrLocked
	} else if err != nil {
		return err
	}
	if err := errors.Join(j.fs.chmod(j.dir, 0o700), j.fs.chmod(store, 0o700)); err != nil {
		return err
	}
	desc, err := pebble.Peek(store, j.fs)
	if err != nil {
		return err
	}
	if !desc.Exists {
		// Pebble would start afresh here and delete the data files as strays.
		names, err := j.fs.List(store)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(names, holdsData) {
			return damaged("its store has data files but no manifest")
		}
		if ifAbsent != nil {
			return ifAbsent
		}
	}
	options := j.pebbleOptions()
	options.ErrorIfNotExists = ifAbsent != nil
	j.db, err = pebble.Open(store, options)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, pebble.ErrDBNotPristine) {
		return damaged("a file of its store is gone (%v)", err)
	}
	if err != nil && strings.Contains(err.Error(), "object size mismatch") { // Pebble gives this one no type
		return damaged("a file of its store has the wrong size (%v)", err)
	}
	return err
}

func holdsData(name string) bool { return filepath.Ext(name) == ".sst" || filepath.Ext(name) == ".log" }

func (j *Journal) lastSeq() (seq uint64, err error) {
	it, err := j.db.NewIter(records.bounds(nil, nil))
	if err != nil {
		return 0, err
	}
	if it.Last() && len(it.Key()) == len(recordKey(0)) {
		seq = binary.BigEndian.Uint64(it.Key()[1:])
	}
	return seq, it.Close()
}

// checkFormat refuses a store of another format, and stamps a new one.
func (j *Journal) checkFormat(ifAbsent error) error {
	stamp, found, err := lookup(j.db, formatKey)
	if err != nil {
		return err
	}
	if !found {
		if ifAbsent != nil {
			return ifAbsent
		}
		if err := j.db.Set(formatKey, []byte(strconv.Itoa(formatVersion)), pebble.NoSync); err != nil {
			return err
		}
		// Flushing also starts a new log. Pebble writes a store's first log in its oldest format, which hides damage.
		return j.db.Flush()
	}
	version, err := strconv.Atoi(string(stamp))
	if err != nil {
		return damaged("its format version is unreadable")
	}
	if version > formatVersion {
		return fmt.Errorf("%w: it has format %d and this program reads up to %d; upgrade the program", ErrTooNew, version, formatVersion)
	}
	return nil
}

// headAt returns the head that ends at seq, having checked that one record.
func (j *Journal) headAt(seq uint64) (Head, error) {
	if seq == 0 {
		return Head{}, nil
	}
	r, err := readRecord(j.db, seq)
	if err != nil {
		return Head{}, err
	}
	chain := Chain{head: Head{Seq: seq - 1, Hash: r.Prev}}
	err = chain.Add(r)
	return chain.head, err
}

// checkTail compares the store with the head file, then brings the file up to date.
func (j *Journal) checkTail(tail Head) error {
	known, err := readHead(j.fs, j.dir)
	switch {
	case errors.Is(err, errTornHead):
		j.health.log.Warn("the journal's head file is unreadable, so a loss of the newest records would go unnoticed", "dir", j.dir)
	case errors.Is(err, os.ErrNotExist):
	case err != nil:
		return err
	case known == tail:
		return nil
	case known.Seq > tail.Seq:
		return damaged("its store ends at record %d, but record %d had been written", tail.Seq, known.Seq)
	default:
		stored, err := j.headAt(known.Seq)
		if err != nil {
			return err
		}
		if stored != known {
			return damaged("record %d in its store is not the one that its head file names", known.Seq)
		}
	}
	return writeHead(j.fs, j.dir, tail)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; move the folder aside and restore a backup", ErrDamaged, fmt.Sprintf(format, args...))
}
