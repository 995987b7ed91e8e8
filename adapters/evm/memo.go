package evm

import (
	"context"
	"fmt"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

// memo remembers a bounded number of answers, and lets callers share a read that is in flight.
// Failures are never remembered.
type memo[V any] struct {
	*lru.Cache[string, V]
	life    context.Context
	flights singleflight.Group
}

func newMemo[V any](life context.Context, size int) *memo[V] {
	cache, _ := lru.New[string, V](size) // it fails only for a size below one
	return &memo[V]{Cache: cache, life: life}
}

func key(parts ...any) string { return fmt.Sprintln(parts...) }

// get is for answers that never change under their key.
func (m *memo[V]) get(ctx context.Context, key string, fetch func(context.Context) (V, error)) (V, error) {
	if value, known := m.Get(key); known {
		return value, nil
	}
	flight := m.flights.DoChan(key, func() (any, error) {
		if value, known := m.Get(key); known {
			return value, nil
		}
		ctx, cancel := context.WithTimeout(m.life, readTimeout)
		defer cancel()
		value, err := fetch(ctx)
		if err == nil {
			m.Add(key, value)
		}
		return value, err
	})
	select {
	case result := <-flight:
		value, _ := result.Val.(V)
		return value, result.Err
	case <-ctx.Done():
		var none V
		return none, errGaveUp
	}
}

// recent shares an answer that changes, for as long as it is young enough.
type recent[V any] struct {
	life   context.Context
	mu     sync.Mutex
	flight *flight[V]
}

type flight[V any] struct {
	began time.Time
	done  chan struct{}
	value V
	err   error
}

func (f *flight[V]) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// get returns an answer that was asked for no more than age before this call. One read runs at a time.
func (r *recent[V]) get(ctx context.Context, age time.Duration, fetch func(context.Context) (V, error)) (V, error) {
	oldest := time.Now().Add(-age)
	for {
		r.mu.Lock()
		if f := r.flight; f == nil || f.landed() && (f.err != nil || !f.began.After(oldest)) {
			r.flight = r.start(fetch)
			oldest = time.Time{}
		}
		f := r.flight
		r.mu.Unlock()
		select {
		case <-f.done:
			if f.err != nil || f.began.After(oldest) {
				return f.value, f.err
			}
		case <-ctx.Done():
			var none V
			return none, errGaveUp
		}
	}
}

func (r *recent[V]) start(fetch func(context.Context) (V, error)) *flight[V] {
	f := &flight[V]{began: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(f.done)
		ctx, cancel := context.WithTimeout(r.life, readTimeout)
		defer cancel()
		f.value, f.err = fetch(ctx)
	}()
	return f
}
