package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// health is Pebble's logger and listener: it learns of every failure that no call returns.
type health struct {
	log     *slog.Logger
	onFatal func(error)

	opened       atomic.Bool
	background   atomic.Pointer[error]
	flushFailing atomic.Bool
	condemned    atomic.Pointer[error] // damage or a failed sync; never cleared
}

// fatal never returns. If it did, Pebble would report a failed commit as a success.
func (h *health) fatal(err error) {
	if h.onFatal == nil {
		h.log.Error("stopping: the journal cannot be trusted to keep records", "error", err)
		os.Exit(1)
	}
	h.onFatal(err)
	panic(err)
}

func (h *health) Infof(format string, args ...any) { h.log.Debug(fmt.Sprintf(format, args...)) }

func (h *health) Errorf(format string, args ...any) { h.log.Error(fmt.Sprintf(format, args...)) }

func (h *health) Fatalf(format string, args ...any) {
	h.fatal(errors.New("journal store failed: " + fmt.Sprintf(format, args...)))
}

func (h *health) condemn(err error) { h.condemned.CompareAndSwap(nil, &err) }

// refusal is the reason why nothing more may be written, if there is one.
func (h *health) refusal() error {
	if err := h.condemned.Load(); err != nil {
		return *err
	}
	return nil
}

func (h *health) listener() *pebble.EventListener {
	return &pebble.EventListener{
		BackgroundError: func(err error) {
			// Pebble's Open waits for its first flush, for ever if the disk stays full.
			if h.flushFailing.Load() && !h.opened.Load() {
				h.fatal(fmt.Errorf("journal cannot write while opening: %w", err))
			}
			// Pebble retries without pause, so only the first of a run is logged.
			if h.background.Swap(&err) == nil {
				h.log.Error("the journal's background work is failing", "error", err)
			}
		},
		FlushEnd: func(info pebble.FlushInfo) {
			h.flushFailing.Store(info.Err != nil)
			if info.Err == nil {
				h.background.Store(nil)
			}
		},
		// An idle store may not flush for days, so a compaction's failure is also cleared by its retry.
		CompactionEnd: func(info pebble.CompactionInfo) {
			if info.Err == nil && !h.flushFailing.Load() {
				h.background.Store(nil)
			}
		},
		// Not fatal at once, so that Open and Verify can say what is damaged. The next write is.
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			h.condemn(fmt.Errorf("%w: %s: %w", ErrDamaged, info.Path, info.Details))
		},
	}
}

// Trouble returns the latest background error, such as a full disk, until later work succeeds.
// Damage is reported for ever. Nothing should be signed while there is trouble.
func (j *Journal) Trouble() error {
	if err := j.health.refusal(); err != nil {
		return err
	}
	if err := j.health.background.Load(); err != nil {
		return *err
	}
	return nil
}

// markDamage makes Pebble's corruption errors match ErrDamaged.
func markDamage(err error) error {
	if pebble.IsCorruptionError(err) && !errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}
