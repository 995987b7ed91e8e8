// Package webhook tells the owner what needs attention while they are away from the desk. It follows
// the synced journal, and delivers each message at least once. A message carries a link, never authority.
package webhook

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// Config says what to watch and whom to tell.
type Config struct {
	Desk     *desk.Desk
	Journal  *journal.Journal
	Hooks    []config.Webhook
	StateDir string       // holds one file for each hook; it is created if there are any
	Logger   *slog.Logger // nil is slog.Default()
}

// pace is every delay that a hook observes.
type pace struct {
	gather      time.Duration // between rounds, so that a burst becomes one message
	review      time.Duration // between looks at what changes without a record: the signer, and budgets that free up
	signerGrace time.Duration
	timeout     time.Duration // for one delivery or one call to the signer
	firstRetry  time.Duration
	lastRetry   time.Duration
	burst       int           // messages of one kind that may go in quick succession
	refill      time.Duration // and the pause between further ones
}

var standardPace = pace{
	gather: time.Second, review: 15 * time.Second, signerGrace: time.Minute, timeout: 15 * time.Second,
	firstRetry: 2 * time.Second, lastRetry: 5 * time.Minute, burst: 5, refill: 10 * time.Minute,
}

// Run delivers until ctx ends, and must have returned before the journal is closed.
// It fails only at the start, if it cannot keep its state.
func Run(ctx context.Context, c Config) error {
	hooks, err := open(c, standardPace)
	if err != nil {
		return err
	}
	runAll(ctx, hooks)
	return nil
}

func open(c Config, p pace) ([]*hook, error) {
	if len(c.Hooks) == 0 {
		return nil, nil
	}
	if err := os.MkdirAll(c.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("webhooks: %w", err)
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	var hooks []*hook
	for _, target := range c.Hooks {
		h := newHook(c, target, p)
		if err := h.load(); err != nil {
			return nil, fmt.Errorf("webhook %s: %w", target.Name, err)
		}
		hooks = append(hooks, h)
	}
	return hooks, nil
}

// runAll gives each hook a goroutine of its own, so that a dead one delays no other.
func runAll(ctx context.Context, hooks []*hook) {
	var running sync.WaitGroup
	for _, h := range hooks {
		running.Go(func() { h.run(ctx) })
	}
	running.Wait()
}
