package terraform

import (
	"sync"
)

// memo computes each key's value once. A failure is not remembered, so that a retry tries again.
type memo[K comparable, V any] struct{ entries sync.Map }

type memoEntry[V any] struct {
	mu    sync.Mutex
	value V
	done  bool
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	found, _ := m.entries.LoadOrStore(key, &memoEntry[V]{})
	entry := found.(*memoEntry[V])
	entry.mu.Lock()
	defer entry.mu.Unlock()
	var err error
	if !entry.done {
		entry.value, err = compute()
		entry.done = err == nil
	}
	return entry.value, err
}
