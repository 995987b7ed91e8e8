// Package journal is a hash-chained log on Pebble with group commit. One atomic batch holds records,
// the disposable rows projected from them, and attachments that stay outside the chain.
//
// A journal's folder holds the Pebble store and, beside it, a small file naming a synced head.
package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Errors to test for with errors.Is.
var (
	ErrLocked  = errors.New("the journal is already in use; stop the program that has it open")
	ErrMissing = errors.New("there is no journal in this folder")
	ErrDamaged = errors.New("the journal is damaged")
	ErrTooNew  = errors.New("the journal was written by a newer version")
	ErrClosed  = errors.New("the journal is closed")
)

// Options configure Open. The zero value opens an existing journal on disk.
type Options struct {
	// FS is the file system; nil is the disk.
	FS vfs.FS
	// Create allows a new journal. Without it a missing one is ErrMissing.
	Create bool
	// Scratch makes a throwaway store, with no write-ahead log, synced commits or head file. It implies Create.
	Scratch bool
	// InlineHead writes the head file within Wait, so that a simulation meets no timer or goroutine of this package.
	InlineHead bool
	// Fatal is told of a storage failure and must not return; if it does, the journal panics.
	// The default logs the failure and exits with status 1.
	Fatal func(error)
	// OnSync is told how long Wait took for each batch that wrote. It is called concurrently.
	OnSync func(time.Duration)
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Journal is an open journal. Its methods are safe for concurrent use, except that the caller
// serialises batches, and ends batches and snapshots before Close.
type Journal struct {
	options  Options
	fs       privateFS
	dir      string
	lock     *pebble.Lock
	db       *pebble.DB
	health   health
	headFile *headFile // nil in a scratch store
	encoded  []byte    // reused by Append, under the caller's lock

	applying  sync.Mutex   // keeps applied in step with what a snapshot sees
	waiting   atomic.Int64 // callers in Wait
	applied   atomic.Pointer[commit]
	synced    atomic.Pointer[commit]
	followers atomic.Pointer[chan struct{}] // closed when synced moves; nil while nobody waits

	closing sync.RWMutex
	closed  chan struct{}
}

// Close waits for outstanding syncs, writes the head file and releases the folder. A second call does nothing.
func (j *Journal) Close() error {
	j.closing.Lock()
	defer j.closing.Unlock()
	if j.isClosed() {
		return nil
	}
	close(j.closed)
	err := j.settle(j.applied.Load())
	if err == nil {
		j.shortenLog()
	}
	if j.headFile != nil {
		err = errors.Join(err, j.headFile.close())
	}
	return errors.Join(err, j.release())
}

func (j *Journal) release() (err error) {
	if j.db != nil {
		err = j.db.Close()
	}
	if j.lock != nil {
		err = errors.Join(err, j.lock.Close())
	}
	return err
}

func (j *Journal) isClosed() bool {
	select {
	case <-j.closed:
		return true
	default:
		return false
	}
}

// whileOpen runs work that may race with Close; Pebble panics when used after it.
func (j *Journal) whileOpen(work func() error) error {
	j.closing.RLock()
	defer j.closing.RUnlock()
	if j.isClosed() {
		return ErrClosed
	}
	return work()
}

// Checkpoint copies everything committed so far into dir, which must be new or empty.
// The copy shares no file with the live store, and Open accepts it.
func (j *Journal) Checkpoint(dir string) error {
	if err := j.whileOpen(func() error { return j.checkpoint(filepath.Clean(dir)) }); err != nil {
		return fmt.Errorf("copy the journal to %s: %w", dir, err)
	}
	return nil
}

func (j *Journal) checkpoint(dir string) error {
	if j.options.Scratch {
		return errors.New("a scratch store cannot be copied")
	}
	if err := makeDir(j.fs, dir); err != nil {
		return err
	}
	names, err := j.fs.List(dir)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		return errors.New("the folder is not empty")
	}
	if err := j.fs.chmod(dir, 0o700); err != nil {
		return err
	}
	c := j.applied.Load()
	j.await(c)
	// The head goes first, so that an interrupted copy opens as damaged rather than as a shorter history.
	if err := writeHead(j.fs, dir, c.head); err != nil {
		return err
	}
	return j.db.Checkpoint(j.fs.PathJoin(dir, storeName), pebble.WithFlushedWAL())
}

// Compact rewrites the store into its smallest form. Its cost grows with history.
func (j *Journal) Compact() error {
	return j.whileOpen(func() error {
		return markDamage(j.db.Compact(context.Background(), []byte{0}, []byte{0xff}, false))
	})
}

// DiskUsage returns the size of the store in bytes, or 0 after Close.
func (j *Journal) DiskUsage() (bytes uint64) {
	_ = j.whileOpen(func() error {
		bytes = j.db.Metrics().DiskSpaceUsage()
		return nil
	})
	return bytes
}
