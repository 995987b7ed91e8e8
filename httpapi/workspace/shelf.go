package workspace

import (
	"slices"
	"sync"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// shelf keeps a few values for a while under the hashes of their secrets. When it is full, the oldest goes.
type shelf[T any] struct {
	clock    desk.Clock
	room     int
	lifetime time.Duration

	mu    sync.Mutex
	items []shelved[T]
}

type shelved[T any] struct {
	hash    domain.Hash
	expires domain.Time
	value   T
}

func newShelf[T any](clock desk.Clock, room int, lifetime time.Duration) *shelf[T] {
	return &shelf[T]{clock: clock, room: room, lifetime: lifetime}
}

// put reports false, and changes nothing, if the secret is there already.
func (s *shelf[T]) put(secret string, value T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.find(secret) >= 0 {
		return false
	}
	if len(s.items) == s.room {
		s.items = slices.Delete(s.items, 0, 1)
	}
	s.items = append(s.items, shelved[T]{domain.HashToken(secret), s.clock().Add(s.lifetime), value})
	return true
}

func (s *shelf[T]) get(secret string) (value T, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.find(secret); i >= 0 {
		return s.items[i].value, true
	}
	return value, false
}

// take removes a value. Of several callers, one gets it.
func (s *shelf[T]) take(secret string) (value T, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.find(secret)
	if i >= 0 {
		value = s.items[i].value
		s.items = slices.Delete(s.items, i, i+1)
	}
	return value, i >= 0
}

func (s *shelf[T]) values() (values []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropExpired()
	for _, item := range s.items {
		values = append(values, item.value)
	}
	return values
}

func (s *shelf[T]) find(secret string) int {
	s.dropExpired()
	hash := domain.HashToken(secret)
	return slices.IndexFunc(s.items, func(item shelved[T]) bool { return item.hash == hash })
}

func (s *shelf[T]) dropExpired() {
	now := s.clock()
	s.items = slices.DeleteFunc(s.items, func(item shelved[T]) bool { return now >= item.expires })
}
