package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// open opens a journal whose fatal errors panic unless o says otherwise.
func open(t testing.TB, dir string, o Options) *Journal {
	t.Helper()
	o.Logger = quiet
	if o.Fatal == nil {
		o.Fatal = func(error) {}
	}
	j, err := Open(dir, o)
	check(t, err)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func inMemory(t testing.TB) *Journal { return open(t, "j", Options{FS: vfs.NewMem(), Create: true}) }

func refused(t *testing.T, dir string, o Options, want error) {
	t.Helper()
	o.Logger = quiet
	j, err := Open(dir, o)
	if err == nil {
		_ = j.Close()
	}
	if !errors.Is(err, want) {
		t.Fatalf("Open returned %v, want %v", err, want)
	}
}

// note commits a record of about size bytes, with a row and an attachment that repeat its seq.
func note(j *Journal, size int) (Pending, Head) {
	b := j.Begin()
	seq := b.Append(1_700_000_000_123, "noted", "owner", fmt.Appendf(nil, `{"n":%d,"pad":"%s"}`, b.Head().Seq+1, strings.Repeat("x", size)))
	b.Set([]byte("last"), fmt.Append(nil, seq))
	b.Attach([]byte("last"), fmt.Append(nil, seq))
	return b.Commit(), b.Head()
}

func fill(j *Journal, n, size int) Head {
	for range n {
		p, _ := note(j, size)
		p.Wait()
	}
	return j.Synced()
}

func collect(t testing.TB, records iter.Seq2[Record, error]) (all []Record) {
	t.Helper()
	for r, err := range records {
		check(t, err)
		all = append(all, r)
	}
	return all
}

func listed(rows iter.Seq2[[]byte, []byte]) string {
	var all []string
	for k, v := range rows {
		all = append(all, string(k)+"="+string(v))
	}
	return strings.Join(all, " ")
}

func text(value []byte, found bool) string {
	if !found {
		return "absent"
	}
	return string(value)
}

// consistent checks the chain, and that the row and attachment of note agree with its head.
func consistent(t testing.TB, j *Journal) Head {
	t.Helper()
	s := j.Snapshot()
	defer func() { check(t, s.Close()) }()
	head, err := Verify(s.Records(1, 0))
	check(t, err)
	equal(t, head, s.Head())
	want := text(fmt.Append(nil, head.Seq), head.Seq > 0)
	equal(t, text(s.Get([]byte("last"))), want)
	equal(t, text(s.Attachment([]byte("last"))), want)
	return head
}

// fatality returns what work panicked with.
func fatality(work func()) (cause any) {
	defer func() { cause = recover() }()
	work()
	return nil
}

func TestChainContinuesAfterReopening(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir, Options{Create: true})
	head := fill(j, 3, 10)
	check(t, j.Close())
	j = open(t, dir, Options{})
	equal(t, j.Synced(), head)
	fill(j, 2, 10)
	check(t, j.Compact())
	equal(t, consistent(t, j).Seq, 5)
	if j.DiskUsage() == 0 {
		t.Error("no disk usage reported")
	}
}

func TestBatchSeesItsOwnWrites(t *testing.T) {
	j := inMemory(t)
	first := fill(j, 1, 0)
	b := j.Begin()
	early := b.Ascend(nil, nil)
	for _, k := range []string{"a", "b", "c", "d", "\xff"} {
		b.Set([]byte(k), []byte("1"))
	}
	b.Delete([]byte("last"))
	b.DeleteOnce([]byte("d"))
	equal(t, listed(early), "a=1 b=1 c=1 \xff=1")
	equal(t, listed(b.Descend([]byte("a"), []byte("c"))), "b=1 a=1")
	equal(t, listed(b.Ascend([]byte("c"), []byte("a"))), "")
	equal(t, text(b.Get([]byte("last"))), "absent")
	equal(t, text(b.Get(nil)), "absent")
	equal(t, text(b.Get([]byte("a"))), "1")

	r, _ := b.Record(b.Append(5, "t", "bad\xff", []byte(`{}`)))
	equal(t, r, Record{Seq: 2, Time: 5, Type: "t", Actor: "bad\uFFFD", Data: []byte(`{}`), Prev: first.Hash, Hash: b.Head().Hash})
	if _, found := b.Record(3); found {
		t.Error("found a record beyond the head")
	}

	// It was never committed.
	equal(t, listed(j.Begin().Ascend(nil, nil)), "last=1")
	equal(t, j.Begin().Head(), first)
}

func TestDropRowsKeepsRecordsAndAttachments(t *testing.T) {
	j := inMemory(t)
	fill(j, 2, 0)
	check(t, j.Compact())
	before := j.Snapshot()
	b := j.Begin()
	b.DropRows()
	b.Set([]byte("new"), nil)
	equal(t, text(b.Get([]byte("last"))), "absent")
	b.Commit().Wait()
	equal(t, listed(before.Descend(nil, nil)), "last=2")
	check(t, before.Close())

	b = j.Begin()
	equal(t, listed(b.Ascend(nil, nil)), "new=")
	equal(t, text(b.Get([]byte("new"))), "")
	equal(t, len(collect(t, j.Records(0, 0))), 2)
	equal(t, text(b.Attachment([]byte("last"))), "2")
	b.Detach([]byte("last"))
	equal(t, text(b.Attachment([]byte("last"))), "absent")
}

func TestRecordsStreamsRangesAcrossPages(t *testing.T) {
	j := inMemory(t)
	fill(j, 10, pageBytes/3)
	all := collect(t, j.Records(0, 0))
	equal(t, len(all), 10)
	equal(t, collect(t, j.Records(4, 9)), all[3:9])
	equal(t, collect(t, j.Records(10, 99)), all[9:])
	equal(t, len(collect(t, j.Records(11, 0))), 0)

	var last error
	for _, last = range j.Records(1, 0) {
		check(t, j.Close()) // fails if an iterator is still open
	}
	equal(t, last, ErrClosed)
}

func TestRecordThatCouldNotBeDumpedIsFatal(t *testing.T) {
	j := inMemory(t)
	for _, data := range []string{"", "{}\n", strings.Repeat("1", MaxDataBytes+1)} {
		if fatality(func() { j.Begin().Append(0, "t", "a", []byte(data)) }) == nil {
			t.Errorf("accepted %.10q", data)
		}
	}
}

func TestLargestRecordCommits(t *testing.T) {
	j := inMemory(t)
	fill(j, 1, MaxDataBytes-len(`{"n":1,"pad":""}`))
	equal(t, fill(j, 1, 0), consistent(t, j))
}

func TestFollowerWakesOnNewRecordsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := inMemory(t)
		results := make(chan error, 2)
		for seq := range uint64(2) {
			go func() { results <- j.WaitBeyond(t.Context(), seq) }()
		}
		b := j.Begin()
		b.Set([]byte("k"), nil)
		b.Commit().Wait()
		synctest.Wait()
		equal(t, len(results), 0)
		fill(j, 1, 0)
		check(t, <-results)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, j.WaitBeyond(ctx, 1), context.DeadlineExceeded)
		head, err := readHead(j.fs, j.dir)
		check(t, err)
		equal(t, head, j.Synced()) // the head file has caught up meanwhile

		check(t, j.Close())
		equal(t, <-results, ErrClosed)
	})
}

func TestRacingWritersShareOneChain(t *testing.T) {
	var mu sync.Mutex
	var waits []time.Duration
	j := open(t, t.TempDir(), Options{Create: true, OnSync: func(d time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		waits = append(waits, d)
	}})
	var group sync.WaitGroup
	for range 64 {
		group.Go(func() {
			for range 10 {
				mu.Lock()
				p, head := note(j, 10)
				mu.Unlock()
				p.Wait()
				if j.Synced().Seq < head.Seq {
					t.Error("Wait returned ahead of the synced head")
				}
			}
		})
	}
	for seq := uint64(0); seq < 640; seq = consistent(t, j).Seq {
		check(t, j.WaitBeyond(t.Context(), seq))
	}
	group.Wait()
	equal(t, len(waits), 640)
}

func TestScratchStoreHasNoHeadFileAndSparesRealJournals(t *testing.T) {
	fs := vfs.NewMem()
	j := open(t, "scratch", Options{FS: fs, Scratch: true})
	equal(t, fill(j, 3, 0), consistent(t, j))
	check(t, j.Close())
	names, err := fs.List("scratch")
	check(t, err)
	equal(t, slices.Contains(names, headName), false)

	check(t, open(t, "real", Options{FS: fs, Create: true}).Close())
	if _, err := Open("real", Options{FS: fs, Scratch: true}); err == nil {
		t.Error("a real journal opened as scratch")
	}
}
