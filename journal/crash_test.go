package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func isLogSync(op errorfs.Op) bool {
	return strings.HasSuffix(op.Path, ".log") && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData)
}

// failing returns a file system on which the chosen operations fail while the toggle is on.
func failing(chosen func(errorfs.Op) bool) (vfs.FS, *errorfs.Toggle) {
	toggle := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if chosen(op) {
			return errorfs.ErrInjected
		}
		return nil
	})}
	return errorfs.Wrap(vfs.NewMem(), toggle), toggle
}

func TestPowerCutBeforeAnyWriteLosesNothingAcknowledged(t *testing.T) {
	type crash struct {
		fs    *vfs.MemFS
		acked uint64
		name  string
	}
	var (
		mu      sync.Mutex
		crashes []crash
		acked   atomic.Uint64
		disk    = vfs.NewCrashableMem()
		rng     = rand.New(rand.NewPCG(1, 2))
	)
	fs := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		for _, percent := range []int{0, 50, 100} {
			seq := acked.Load()
			clone := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rng})
			crashes = append(crashes, crash{clone, seq, fmt.Sprintf("%d%% kept before op %d on %s", percent, op.Kind, op.Path)})
		}
		return nil
	}))
	for range 2 { // creation, then recovery
		j := open(t, "desk/j", Options{FS: fs, Create: true, InlineHead: true})
		for _, size := range []int{10, 9000} {
			acked.Store(fill(j, 1, size).Seq)
		}
		check(t, j.Compact())
		acked.Store(fill(j, 1, 10).Seq)
		check(t, j.Close())
	}
	for _, c := range crashes {
		j, err := Open("desk/j", Options{FS: c.fs, Create: c.acked == 0, Logger: quiet})
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if head := consistent(t, j); head.Seq < c.acked {
			t.Fatalf("%s: %d records are left of %d", c.name, head.Seq, c.acked)
		}
		check(t, j.Close())
	}
	t.Logf("%d crashes", len(crashes))
}

func TestRecordRecoveredAfterAKillSurvivesAPowerCut(t *testing.T) {
	disk, stall := vfs.NewCrashableMem(), newStall()
	j := open(t, "j", Options{FS: errorfs.Wrap(disk, stall), Create: true})
	stall.on.Store(true)
	_, head := note(j, 0)
	<-stall.reached
	killed := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 2))})
	close(stall.release)
	equal(t, open(t, "j", Options{FS: killed}).Synced(), head)
	equal(t, consistent(t, open(t, "j", Options{FS: killed.CrashClone(vfs.CrashCloneCfg{})})), head)
}

// stall holds the next sync of the log, once it is on.
type stall struct {
	on               atomic.Bool
	reached, release chan struct{}
}

func newStall() *stall { return &stall{reached: make(chan struct{}), release: make(chan struct{})} }

func (s *stall) String() string { return "stall" }

func (s *stall) MaybeError(op errorfs.Op) error {
	if isLogSync(op) && s.on.Swap(false) {
		close(s.reached)
		<-s.release
	}
	return nil
}

func TestNothingUnsyncedIsRevealed(t *testing.T) {
	for name, reveal := range map[string]func(*Journal){
		"a batch that only reads": func(j *Journal) { j.Begin().Commit().Wait() },
		"a snapshot":              func(j *Journal) { _ = j.Snapshot().Close() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				stall := newStall()
				j := open(t, "j", Options{FS: errorfs.Wrap(vfs.NewMem(), stall), Create: true, InlineHead: true})
				first := fill(j, 1, 0)
				stall.on.Store(true)
				_, second := note(j, 0)
				done := make(chan struct{}, 1)
				go func() { reveal(j); done <- struct{}{} }()
				synctest.Wait()
				returned, synced, streamed := len(done), j.Synced(), len(collect(t, j.Records(1, 0)))
				stored, err := readHead(j.fs, j.dir)
				close(stall.release)
				<-done
				check(t, err)
				equal(t, []int{returned, streamed}, []int{0, 1})
				equal(t, []Head{synced, stored, j.Synced()}, []Head{first, first, second})
			})
		})
	}
}

func TestFailedLogLetsNoWaiterThrough(t *testing.T) {
	for name, chosen := range map[string]func(errorfs.Op) bool{
		"sync":  isLogSync,
		"write": func(op errorfs.Op) bool { return op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, ".log") },
	} {
		t.Run(name, func(t *testing.T) {
			fs, fault := failing(chosen)
			var told error
			j := open(t, "j", Options{FS: fs, Create: true, Fatal: func(err error) { told = err }})
			head := fill(j, 1, 0)
			fault.On()
			writer, _ := note(j, 0)
			reader := j.Begin().Commit()
			for i, work := range []func(){reader.Wait, writer.Wait, func() { j.Snapshot() }, func() { note(j, 0) }} {
				told = nil
				if fatality(work) == nil || !errors.Is(told, errorfs.ErrInjected) {
					t.Errorf("caller %d got through; Fatal was told %v", i, told)
				}
				fault.Off() // a disk that recovers does not undo the loss
			}
			equal(t, j.Synced(), head)
		})
	}
}

func TestPebblesFatalfNeverReturns(t *testing.T) {
	if fatality(func() { inMemory(t).pebbleOptions().Logger.Fatalf("broken") }) == nil {
		t.Error("Fatalf returned")
	}
}

func TestFailedSyncEndsTheProcessByDefault(t *testing.T) {
	const variable = "JOURNAL_TEST_FAILED_SYNC"
	if os.Getenv(variable) != "" {
		fs, fault := failing(isLogSync)
		j, err := Open("j", Options{FS: fs, Create: true})
		check(t, err)
		fault.On()
		fill(j, 1, 0)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"=1")
	out, err := child.CombinedOutput()
	if child.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "journal sync failed") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func isTableCreation(op errorfs.Op) bool {
	return op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst")
}

func TestFailingFlushIsTroubleUntilItSucceeds(t *testing.T) {
	fs, fault := failing(isTableCreation)
	j := open(t, "j", Options{FS: fs, Create: true})
	fill(j, 1, 0)
	check(t, j.Trouble())
	fault.On()
	flushed, err := j.db.AsyncFlush()
	check(t, err)
	for deadline := time.Now().Add(time.Minute); j.Trouble() == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	trouble := j.Trouble()
	fault.Off()
	equal(t, errors.Is(trouble, errorfs.ErrInjected), true)
	<-flushed
	fill(j, 1, 0)
	check(t, j.Compact())
	check(t, j.Trouble())
}

func TestFailingFlushWhileOpeningIsFatalNotAHang(t *testing.T) {
	fs, fault := failing(isTableCreation)
	j := open(t, "j", Options{FS: fs, Create: true})
	fill(j, 1, 0)
	check(t, j.Close())
	fault.On()
	told := make(chan error)
	go func() {
		_, err := Open("j", Options{FS: fs, Logger: quiet, Fatal: func(err error) { told <- err; select {} }})
		told <- fmt.Errorf("returned from Open: %s", fmt.Sprint(err))
	}()
	if err := <-told; !errors.Is(err, errorfs.ErrInjected) {
		t.Fatal(err)
	}
}

func TestUnwritableHeadFileDoesNotStopCommits(t *testing.T) {
	fs, fault := failing(func(op errorfs.Op) bool { return strings.Contains(op.Path, headName) })
	j := open(t, "j", Options{FS: fs, Create: true, InlineHead: true})
	fault.On()
	head := fill(j, 2, 0)
	equal(t, errors.Is(j.Close(), errorfs.ErrInjected), true)
	fault.Off()
	equal(t, consistent(t, open(t, "j", Options{FS: fs})), head)
}
