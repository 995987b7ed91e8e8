// Package reputation vets payees under ERC-8004, and finds services. A subgraph only suggests which
// identities to look at: wallets and reviews are read from the chain.
package reputation

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
)

// The limits of vetting.
const (
	maxIdentities = 8 // of one wallet on one chain
	maxReads      = 8 // at once, on one chain
	maxVerdicts   = 1024
	verdictLife   = time.Minute
	failureLife   = 5 * time.Second

	// DefaultPatience bounds one vetting or one search.
	DefaultPatience = 8 * time.Second
)

// Chain is a network's registries, and the way to read them.
type Chain struct {
	config.Registry
	// View is a call whose output two sources agree on.
	View func(ctx context.Context, contract domain.Address, data domain.Bytes) (domain.Bytes, error)
}

// Registries answers from the registries of some chains. It is safe for concurrent use.
type Registries struct {
	// Patience and Now may be changed before the first use.
	Patience time.Duration
	Now      func() time.Time

	chains   []Chain
	logger   *slog.Logger
	verdicts *lru.Cache[string, verdict]
	flights  singleflight.Group
}

type verdict struct {
	vetted bool
	until  time.Time
}

// New contacts nothing until it is asked something. The logger is told why a payee could not be vetted.
func New(chains []Chain, logger *slog.Logger) *Registries {
	verdicts, _ := lru.New[string, verdict](maxVerdicts) // it fails only for a size below one
	return &Registries{Patience: DefaultPatience, Now: time.Now, chains: chains, logger: logger, verdicts: verdicts}
}

// Vet implements desk.Vet. One chain that cannot be read makes it a no, since that chain may hold the bad reviews.
func (r *Registries) Vet(ctx context.Context, payee domain.Address, rule *domain.Reputation) bool {
	key := fmt.Sprint(payee, *rule)
	if known, ok := r.verdicts.Get(key); ok && r.Now().Before(known.until) {
		return known.vetted
	}
	if ctx.Err() != nil || payee.IsZero() { // zero is the wallet of every identity that has none
		return false
	}
	flight := r.flights.DoChan(key, func() (any, error) {
		vetted, err := r.judge(context.WithoutCancel(ctx), payee, rule) // other callers share it
		life := verdictLife
		if err != nil {
			life = failureLife
			r.logger.Warn("a payee's reputation is unknown, so the owner will be asked", "payee", payee, "error", err)
		}
		r.verdicts.Add(key, verdict{vetted, r.Now().Add(life)})
		return vetted, nil
	})
	select {
	case result := <-flight:
		vetted, _ := result.Val.(bool)
		return vetted
	case <-ctx.Done():
		return false
	}
}

func (r *Registries) judge(ctx context.Context, payee domain.Address, rule *domain.Reputation) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	reads, ctx := errgroup.WithContext(ctx)
	reviews := &pool{by: map[domain.Address]*tally{}}
	for _, chain := range r.chains {
		reads.Go(func() error {
			if err := chain.collect(ctx, payee, rule.Reviewers, reviews); err != nil {
				return fmt.Errorf("%s: %w", chain.Network, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return false, err
	}
	return reviews.meets(rule), nil
}
