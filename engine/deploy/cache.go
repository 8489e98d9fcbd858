package deploy

import (
	"runtime"
	"sync"
	"weak"
)

// cache keeps what has been parsed, by id, for as long as anything uses it, so
// that one id never has two live copies. The latest few stay even when unused.
// A server thus neither parses for each request nor grows without bound.
type cache[T any] struct {
	mu     sync.Mutex
	known  map[int64]weak.Pointer[T]
	latest [64]*T
	added  int
}

func (c *cache[T]) get(id int64) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known[id].Value()
}

// add returns the copy that counts, which is not parsed if another came first.
func (c *cache[T]) add(id int64, parsed *T) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.known[id].Value(); first != nil {
		return first
	}
	if c.known == nil {
		c.known = map[int64]weak.Pointer[T]{}
	}
	c.known[id], c.latest[c.added%len(c.latest)] = weak.Make(parsed), parsed
	c.added++
	runtime.AddCleanup(parsed, c.forget, id)
	return parsed
}

func (c *cache[T]) forget(id int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known[id].Value() == nil {
		delete(c.known, id)
	}
}
