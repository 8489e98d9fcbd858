// Package lock keeps runs apart with locks that die with their process, and so
// never need clearing by hand.
//
// A file lock keeps the processes of one home apart. With a shared store, its
// holder then takes the store's lock of the same name, which keeps homes apart.
package lock

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/terrace/terrace/store"
)

// sharedInterval is longer than the files', since each look costs the database a transaction.
const sharedInterval = 250 * time.Millisecond

// HeldError says that another run has the lock.
type HeldError = store.HeldError

// Set is the named locks of a store, as one home sees them.
type Set struct {
	Dir
	store *store.Store
}

// New returns the locks of a store, with this home's files in dir.
func New(dir string, s *store.Store) Set { return Set{Dir(dir), s} }

// Lock is a lock that this process holds.
type Lock struct {
	file *flock.Flock
	// shared is nil unless the store is.
	shared *store.Lock
}

// Try takes a lock, or fails at once with a [HeldError].
func (s Set) Try(name, holder string) (*Lock, error) {
	l, err := s.Dir.Try(name, holder)
	if err != nil || !s.store.Shared() {
		return l, err
	}
	if l.shared, err = s.store.TryLockForHome(name, holder); err != nil {
		return nil, errors.Join(err, l.Release())
	}
	return l, nil
}

// Wait takes a lock as soon as it is free.
func (s Set) Wait(ctx context.Context, name, holder string) (*Lock, error) {
	if !s.store.Shared() {
		return s.Dir.Wait(ctx, name, holder)
	}
	for ctx.Err() == nil {
		l, err := s.Try(name, holder)
		if _, held := errors.AsType[*HeldError](err); !held {
			return l, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(sharedInterval):
		}
	}
	return nil, ctx.Err()
}

// Held reports whether a live process has a lock.
func (s Set) Held(name string) (bool, error) {
	if held, err := s.Dir.Held(name); held || err != nil || !s.store.Shared() {
		return held, err
	}
	return s.store.HeldForHome(name)
}

// Lost is closed when a shared store has been out of reach for so long that another
// machine may soon take the lock. Whatever the lock guards must then stop. A nil lock is never lost.
func (l *Lock) Lost() <-chan struct{} {
	if l == nil || l.shared == nil {
		return nil
	}
	return l.shared.Lost()
}

// Guard makes a transaction fail if another machine may have had the lock meanwhile.
func (l *Lock) Guard(tx *store.Tx) error {
	if l == nil || l.shared == nil {
		return nil
	}
	return tx.Under(l.shared)
}

// Release frees the lock. Its file stays, because others may be waiting on it.
func (l *Lock) Release() error {
	if l.shared != nil {
		l.shared.Release()
	}
	_ = os.Truncate(l.file.Path(), 0) // so that the next holder is never taken for this one
	return l.file.Close()
}
