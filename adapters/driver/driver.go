// Package driver runs a desk's due work against the real clock. It is the only place that starts
// goroutines for the desk or sleeps, so that a simulation can stand in for it.
package driver

import (
	"context"
	"sync"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

const (
	// tick is the longest pause between looks at expiries and at the signer, which also bounds the
	// harm of a clock that jumps.
	tick = 2 * time.Second
	// finalityPolls is how many polls' time passes between looks when only finality is awaited.
	finalityPolls = 5
	drainGrace    = 10 * time.Second
)

// Driver wakes a desk's loops.
type Driver struct {
	bells sync.Map // network, or "" for housekeeping → chan struct{}

	mu      sync.Mutex
	tasks   sync.WaitGroup
	ctx     context.Context // of the tasks; nil until the first
	stop    context.CancelFunc
	stopped bool
}

// Spawn implements desk.Config.Spawn. After Run has returned it drops the task, which the next start finds due.
func (r *Driver) Spawn(task func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx == nil {
		r.ctx, r.stop = context.WithCancel(context.Background())
	}
	if !r.stopped {
		r.tasks.Go(func() { task(r.ctx) })
	}
}

// drain gives tasks a moment to record replies that are already paid for, then ends them.
func (r *Driver) drain() {
	r.mu.Lock()
	r.stopped = true
	stop := r.stop
	r.mu.Unlock()
	if stop != nil {
		defer time.AfterFunc(drainGrace, stop).Stop()
		r.tasks.Wait()
	}
}

func (r *Driver) bell(network string) chan struct{} {
	bell, found := r.bells.Load(network)
	if !found {
		bell, _ = r.bells.LoadOrStore(network, make(chan struct{}, 1))
	}
	return bell.(chan struct{}) //nolint:forcetypeassert // only channels are stored
}

// Wake implements desk.Config.Wake.
func (r *Driver) Wake(network string) {
	select {
	case r.bell(network) <- struct{}{}:
	default:
	}
}

// Run works until ctx ends.
func (r *Driver) Run(ctx context.Context, d *desk.Desk) {
	var loops sync.WaitGroup
	loops.Go(func() {
		r.loop(ctx, "", func() time.Duration {
			next := d.Expire()
			if _, exists := d.Signer.Card(); exists || d.Paired() {
				_ = d.Forward(ctx) // status and doctor show what the signer lacks
			}
			if next == 0 {
				return tick
			}
			return min(tick, max(next.Sub(d.Clock()), time.Millisecond))
		})
	})
	for _, rail := range d.Rails {
		if network := rail.Network(); !network.Simulated() {
			loops.Go(func() { r.loop(ctx, network.Name, func() time.Duration { return pause(d.Work(ctx, rail), network) }) })
		}
	}
	loops.Wait()
	r.drain()
}

// pause is how long a network's loop rests. An idle round calls nothing outside, so it may be frequent.
func pause(pending desk.Pending, network *domain.Network) time.Duration {
	switch pending {
	case desk.Steps:
		return network.Poll
	case desk.Finality:
		return finalityPolls * network.Poll
	default:
		return tick
	}
}

func (r *Driver) loop(ctx context.Context, network string, round func() time.Duration) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.bell(network):
		case <-time.After(round()):
		}
	}
}
