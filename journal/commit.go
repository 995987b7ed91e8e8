package journal

// This file holds the calls to ApplyNoSyncWait and SyncWait, which Pebble marks as experimental.

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// commit is an applied batch on its way to the disk.
type commit struct {
	head   Head
	once   sync.Once
	writes *pebble.Batch // nil if there is no sync to wait for
	before *commit       // nil once settled, so that history is not kept in memory
	err    error
}

// Pending is a commit that is visible to later batches but may not be on disk yet.
type Pending struct {
	j     *Journal
	c     *commit
	wrote bool
}

// Commit makes the batch visible to the next Begin, and ends its use.
// The caller then drops its lock and calls Wait before it tells anyone what it wrote or read.
func (b *Batch) Commit() Pending {
	j := b.j
	if b.writes == nil {
		return Pending{j: j, c: j.applied.Load()}
	}
	j.must("commit", j.health.refusal())
	c, err := j.apply(b.writes, b.head)
	b.writes = nil
	j.must("commit", err)
	return Pending{j: j, c: c, wrote: true}
}

func (j *Journal) apply(writes *pebble.Batch, head Head) (*commit, error) {
	j.applying.Lock()
	defer j.applying.Unlock()
	c := &commit{head: head}
	if j.options.Scratch {
		if err := j.db.Apply(writes, pebble.NoSync); err != nil {
			return nil, err
		}
		j.applied.Store(c)
		j.publish(c)
		return c, writes.Close()
	}
	if err := j.db.ApplyNoSyncWait(writes, pebble.Sync); err != nil {
		return nil, err
	}
	c.writes, c.before = writes, j.applied.Load()
	j.applied.Store(c)
	return c, nil
}

// Wait returns when all that the batch wrote or could have read is synced. A failed sync is fatal.
func (p Pending) Wait() {
	if !p.wrote || p.j.options.OnSync == nil {
		p.j.await(p.c)
		return
	}
	start := time.Now()
	p.j.await(p.c)
	p.j.options.OnSync(time.Since(start))
}

func (j *Journal) await(c *commit) {
	j.waiting.Add(1)
	defer j.waiting.Add(-1)
	j.must("sync", j.settle(c))
}

// settle waits for c and every commit before it, so a failure passes to all later ones.
// Whoever arrives first does the waiting: no caller depends on another reaching its Wait.
func (j *Journal) settle(c *commit) error {
	c.once.Do(func() {
		if c.writes == nil {
			return
		}
		c.err = c.writes.SyncWait()
		if err := j.settle(c.before); err != nil {
			c.err = err
		}
		if c.err == nil {
			c.err = c.writes.Close()
		}
		c.writes, c.before = nil, nil
		if c.err != nil {
			j.health.condemn(c.err)
			return
		}
		j.publish(c)
	})
	return c.err
}

// publish moves the synced head. Commits reach it in order.
func (j *Journal) publish(c *commit) {
	if j.synced.Swap(c).head == c.head {
		return
	}
	if wake := j.followers.Swap(nil); wake != nil {
		close(*wake)
	}
	if j.headFile != nil {
		j.headFile.moved()
	}
}

// Synced returns the newest record known to be on disk.
func (j *Journal) Synced() Head { return j.synced.Load().head }

// WaitBeyond blocks until Synced().Seq > seq. It fails with the context's error or ErrClosed.
func (j *Journal) WaitBeyond(ctx context.Context, seq uint64) error {
	for j.Synced().Seq <= seq {
		wake := j.followers.Load()
		if wake == nil {
			j.followers.CompareAndSwap(nil, new(make(chan struct{})))
			continue
		}
		if j.Synced().Seq > seq { // it may have moved before the channel was in place
			break
		}
		select {
		case <-*wake:
		case <-j.closed:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
