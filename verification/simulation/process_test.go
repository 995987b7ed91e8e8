package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
)

// death unwinds a process that has crashed.
type death struct{ of *process }

// process is a journal on a crashable disk. It implements desk.Store.
type process struct {
	*projections.Store
	w       *world
	disk    *vfs.MemFS
	journal *journal.Journal
	full    bool

	fuse     atomic.Int64 // the process dies at the sync that brings this to zero
	failSync bool         // that sync reports an error; otherwise the power fails during it
	keep     int          // percent of unsynced data that reaches the disk all the same
	mu       sync.Mutex
	remains  *vfs.MemFS // the disk as death left it
}

func boot(w *world, disk *vfs.MemFS) *process {
	p := &process{w: w, disk: disk}
	var err error
	p.journal, err = journal.Open("journal", journal.Options{
		FS: errorfs.Wrap(disk, errorfs.InjectorFunc(p.intercept)), Create: true, InlineHead: true, Logger: slog.New(slog.DiscardHandler),
		Fatal: func(err error) {
			if p.dead() {
				panic(death{p})
			}
			panic(err)
		},
	})
	w.must(err)
	p.Store, err = projections.Open(p.journal, projections.Options{Fatal: func(err error) {
		if !p.dead() {
			panic(err)
		}
	}})
	w.must(err)
	return p
}

func (p *process) intercept(op errorfs.Op) error {
	logSync := strings.HasSuffix(op.Path, ".log") && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData)
	if !logSync || p.fuse.Load() <= 0 || !syncsACommit() || p.fuse.Add(-1) != 0 {
		return nil
	}
	if p.die(); p.failSync {
		return errorfs.ErrInjected
	}
	return nil
}

// syncsACommit tells a commit's sync from the one that closes a full log. When that comes depends on
// Pebble's own randomness, and its failure ends the whole process, which a seed could not survive.
func syncsACommit() bool { return bytes.Contains(debug.Stack(), []byte("(*LogWriter).flushLoop")) }

func (p *process) die() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.remains == nil {
		p.remains = p.image(p.keep)
	}
}

func (p *process) dead() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.remains != nil
}

// image is the disk after a power cut. All or none of the unsynced data stays, so that a seed replays
// exactly; the journal's own tests tear it.
func (p *process) image(keep int) *vfs.MemFS {
	return p.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: keep, RNG: rand.New(rand.NewPCG(0, 0))})
}

// Update never returns to a caller whose process has died.
func (p *process) Update(urgent bool, fn func(desk.Tx) error) (err error) {
	if !p.dead() {
		err = p.Store.Update(urgent, fn)
	}
	if p.dead() {
		panic(death{p})
	}
	return err
}

func (p *process) room() error {
	if p.full {
		return domain.Errorf(domain.LimitExceeded, "the disk is nearly full")
	}
	return nil
}

// bury frees a process and returns what it left on its disk.
func (p *process) bury() *vfs.MemFS {
	p.die()
	p.fuse.Store(-1)
	p.survives(func() { _ = p.journal.Close() }) // it may report the failure that killed it
	return p.remains
}

// survives runs some of the process's code, and reports whether the process lived through it.
func (p *process) survives(run func()) (lived bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (death{p}) {
			panic(cause)
		}
	}()
	run()
	return true
}

// key is a stand-in for the spending key, which shows the model all that it signs.
type key struct{ w *world }

func (k key) Sign(tx domain.Transaction) (domain.Hash, []byte, error) {
	raw, err := json.Marshal(tx)
	k.w.signatures = append(k.w.signatures, signed{tx, domain.Keccak(raw)})
	return domain.Keccak(raw), raw, err
}

func (key) Open(raw []byte) (domain.Transaction, domain.Hash, error) {
	tx, err := decodeSigned(raw)
	return tx.Transaction, tx.hash, err
}

// wire is the socket to the signer. It copies what it carries, and may lose a request or its reply, or
// deliver the request long after its caller gave up.
type wire struct{ w *world }

var errWire = errors.New("the connection broke")

func carry[T any](w *world, value T) (copied T) {
	encoded, err := json.Marshal(value)
	w.must(err)
	w.must(json.Unmarshal(encoded, &copied))
	return copied
}

func call[Q, A any](w *world, request Q, serve func(desk.Signer, context.Context, Q) (A, error)) (answer A, err error) {
	request = carry(w, request)
	deliver := func() (answer A, err error) {
		err = errWire
		w.inSigner(func() { answer, err = serve(w.machine, context.Background(), request) })
		return answer, err
	}
	switch {
	case w.fault(3):
		w.delayed = append(w.delayed, func() { _, _ = deliver() })
		return answer, errWire
	case w.fault(3):
		_, _ = deliver()
		return answer, errWire
	}
	answer, err = deliver()
	return carry(w, answer), err
}

func (wire) Card() (domain.Authority, bool) { return domain.Authority{}, false }

func (c wire) Status(context.Context) (desk.SignerStatus, error) {
	return call(c.w, 0, func(s desk.Signer, ctx context.Context, _ int) (desk.SignerStatus, error) { return s.Status(ctx) })
}

func (c wire) Sync(_ context.Context, request desk.SyncRequest) (desk.SignerStatus, error) {
	return call(c.w, request, desk.Signer.Sync)
}

func (c wire) Sign(_ context.Context, request desk.SignRequest) (desk.SignReply, error) {
	c.w.meanwhile()
	defer c.w.meanwhile()
	return call(c.w, request, desk.Signer.Sign)
}

func (c wire) Close(_ context.Context, request desk.SignRequest) (desk.SignReply, error) {
	defer c.w.meanwhile()
	return call(c.w, request, desk.Signer.Close)
}

func (c wire) History(_ context.Context, after domain.Mark) (desk.HistoryPage, error) {
	return call(c.w, after, desk.Signer.History)
}

func (c wire) Adopt(_ context.Context, plan desk.SignedPlan) error {
	_, err := call(c.w, plan, func(s desk.Signer, ctx context.Context, plan desk.SignedPlan) (int, error) {
		return 0, s.Adopt(ctx, plan)
	})
	return err
}
