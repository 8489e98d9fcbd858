package state

import (
	"fmt"
	"time"

	"github.com/terrace/terrace/store"
)

// LockedError says that someone's own Terraform has a state's lock.
type LockedError struct{ Lock store.StateLock }

func (e *LockedError) Error() string {
	return fmt.Sprintf("%s; wait for that to end or, if its Terraform has died, run: terrace state unlock %s", e.Holding(), e.Lock.Name)
}

// Holding says who has which lock.
func (e *LockedError) Holding() string {
	l, what := e.Lock, fmt.Sprintf("the state %q", e.Lock.Name)
	if l.NodeID != "" {
		what = fmt.Sprintf("the state of node %q", l.NodeID)
	}
	return fmt.Sprintf("%s is locked by %s (token %s, %s since %s, lock %s)",
		what, l.Info.Who, l.CreatedBy, l.Info.Operation, l.CreatedAt.Format(time.RFC3339), l.Info.ID)
}

// lockOf returns the state's lock, or nil, and fails if it has another id.
func (s Served) lockOf(tx *store.Tx, id string) (*store.StateLock, error) {
	held, err := tx.StateLock(s.Name)
	if held != nil && held.Info.ID != id {
		return nil, &LockedError{*held}
	}
	return held, err
}

// Lock takes the state's lock. Taking it again under one id succeeds, since clients repeat requests.
func (s Served) Lock(info store.LockInfo) error { return s.lock(info, nil) }

// Relock is Lock, but fails with [ErrNotLocked] instead of taking a lock that is free.
func (s Served) Relock(info store.LockInfo) error { return s.lock(info, ErrNotLocked) }

func (s Served) lock(info store.LockInfo, ifFree error) error {
	return s.store.Write(func(tx *store.Tx) error {
		switch held, err := s.lockOf(tx, info.ID); {
		case held != nil || err != nil:
			return err
		case ifFree != nil:
			return ifFree
		}
		return tx.AddStateLock(store.StateLock{Name: s.Name, DeploymentID: s.Owner.DeploymentID, InstanceID: s.Owner.InstanceID, Info: info})
	})
}

// Unlock releases the lock of an id, or any for "". It fails with [ErrNotLocked] if there is none.
func (s Served) Unlock(id string) error {
	return s.store.Write(func(tx *store.Tx) error {
		switch held, err := tx.StateLock(s.Name); {
		case err != nil:
			return err
		case held == nil:
			return ErrNotLocked
		case id != "" && id != held.Info.ID:
			return &LockedError{*held}
		}
		return tx.DeleteStateLock(s.Name)
	})
}
