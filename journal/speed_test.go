package journal

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

func scattered(n uint64) []byte {
	sum := sha256.Sum256(fmt.Append(nil, n))
	return sum[:16]
}

func payment(n uint64) []byte {
	return fmt.Appendf(nil, `{"operation":"op_%x","mandate":"supplies","asset":"MDT","recipient":"0x%040x","amount":"%d","memo":"invoice %d for the monthly supplies","state":"settled"}`,
		scattered(n/5), n%50, n%997*1000, n/5)
}

// concurrently shares b.N calls of work between writers.
func concurrently(b *testing.B, writers int, work func(n uint64)) {
	var next atomic.Uint64
	var group sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for range writers {
		group.Go(func() {
			for n := next.Add(1); n <= uint64(b.N); n = next.Add(1) {
				work(n)
			}
		})
	}
	group.Wait()
	b.StopTimer()
}

func BenchmarkSyncedCommit(b *testing.B) {
	data := payment(1)
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprintf("journal/writers=%d", writers), func(b *testing.B) {
			j := open(b, b.TempDir(), Options{Create: true})
			var mu sync.Mutex
			concurrently(b, writers, func(uint64) {
				mu.Lock()
				batch := j.Begin()
				batch.Append(1, "step.settled", "agent:buyer", data)
				pending := batch.Commit()
				mu.Unlock()
				pending.Wait()
			})
		})
		b.Run(fmt.Sprintf("pebble/writers=%d", writers), func(b *testing.B) {
			db, err := pebble.Open(b.TempDir(), &pebble.Options{Logger: &health{log: quiet}})
			check(b, err)
			concurrently(b, writers, func(n uint64) {
				if err := db.Set(recordKey(n), data, pebble.Sync); err != nil {
					b.Error(err)
				}
			})
			check(b, db.Close())
		})
	}
}

func BenchmarkEmptyBatch(b *testing.B) {
	j := inMemory(b)
	b.ReportAllocs()
	for b.Loop() {
		j.Begin().Commit().Wait()
	}
}

// BenchmarkMillionRecords measures a store with a million records and a row for every fifth.
func BenchmarkMillionRecords(b *testing.B) {
	const total = 1_000_000
	dir := b.TempDir()
	j := open(b, dir, Options{Create: true})
	for n := uint64(0); n < total; {
		batch := j.Begin()
		for range 500 {
			data := payment(n)
			if n%5 == 0 {
				batch.Set(scattered(n), data)
			}
			n = batch.Append(1_700_000_000_000+int64(n), "step.settled", "agent:buyer", data)
		}
		batch.Commit().Wait()
	}
	usage := j.DiskUsage()
	for name, offset := range map[string]uint64{"hit": 0, "miss": 1} {
		b.Run(name, func(b *testing.B) {
			for n := offset; b.Loop(); n += 5 {
				if _, found := j.Begin().Get(scattered(n % total)); found != (offset == 0) {
					b.Fatalf("row %d: found is %v", n, found)
				}
			}
		})
	}
	b.Run("record", func(b *testing.B) {
		for n := uint64(0); b.Loop(); n += 7919 {
			j.Begin().Record(n%total + 1)
		}
	})
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			_, err := Verify(j.Records(1, 0))
			check(b, err)
		}
		b.ReportMetric(float64(usage)/total, "disk-B/record")
	})
	check(b, j.Close())
	b.Run("reopen", func(b *testing.B) {
		for b.Loop() {
			j, err := Open(dir, Options{Logger: quiet})
			check(b, err)
			check(b, j.Close())
		}
	})
}
