package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"
)

// Lock is a lock in a shared store that this process holds. It outlasts a short
// outage, and goes a lease after the process was last heard of.
type Lock struct {
	postgres *postgres
	token    string
	lost     context.Context
	lose     context.CancelFunc
}

// HeldError says that another run has a lock.
type HeldError struct {
	// Holder is how that run described itself.
	Holder string
}

func (e *HeldError) Error() string { return "it is in use by " + e.Holder }

// TryLock takes a lock of a shared store, or fails at once with a [HeldError].
func (s *Store) TryLock(name, holder string) (*Lock, error) {
	return s.postgres.tryLock(name, holder, false)
}

// TryLockForHome is [Store.TryLock] for a caller who knows that no live process of
// this home has the lock. It takes the lock from a dead one without waiting for its lease.
func (s *Store) TryLockForHome(name, holder string) (*Lock, error) {
	return s.postgres.tryLock(name, holder, true)
}

func (p *postgres) tryLock(name, holder string, homeIsOurs bool) (*Lock, error) {
	if err := p.join(); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only a message depends on it
	holder = fmt.Sprintf("%s (process %d on %s)", holder, os.Getpid(), host)
	l := &Lock{postgres: p, token: rand.Text()}
	l.lost, l.lose = context.WithCancel(context.Background())
	var session int32
	err := p.transact("lock "+name, func(tx *sql.Tx) error {
		// No write is attempted for as long as an hour.
		_, err := tx.Exec(`DELETE FROM store_receipts WHERE writer IN (
			SELECT writer FROM store_receipts WHERE written_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED)`)
		if err != nil {
			return err
		}
		if other, held, err := p.holder(tx, name, l.token, homeIsOurs); err != nil {
			return err
		} else if held {
			return &HeldError{other}
		}
		session = p.session.currentID()
		err = tx.QueryRow(`
			INSERT INTO store_locks SELECT $1, $2, $3, id FROM store_sessions WHERE id = $4 FOR KEY SHARE
			ON CONFLICT (name) DO UPDATE SET token = $2 RETURNING name`, name, l.token, holder, session).Scan(&name)
		if errors.Is(err, sql.ErrNoRows) {
			return outageError{errors.New("this process has lost its session")} // it is about to start another
		}
		return err
	})
	if err != nil {
		_, held := errors.AsType[*HeldError](err)
		l.forget(!held)
		return nil, err
	}
	p.session.add(l, session)
	return l, nil
}

// holder describes who has a lock under another token, once the dead have been removed.
func (p *postgres) holder(tx *sql.Tx, name, token string, homeIsOurs bool) (holder string, held bool, err error) {
	if _, err := tx.Exec(removeDead); err != nil {
		return "", false, err
	}
	if homeIsOurs {
		_, err := tx.Exec(`DELETE FROM store_locks USING store_sessions s WHERE name = $1 AND token <> $2 AND s.id = session AND home = $3`,
			name, token, p.session.home)
		if err != nil {
			return "", false, err
		}
	}
	found, err := all(tx, scanHolding, selectHoldings+` WHERE name = $1 AND token <> $2`, name, token)
	if len(found) == 0 {
		return "", false, err
	}
	return found[0].holder, true, nil
}

type holding struct{ name, holder string }

const selectHoldings = `SELECT name, holder, guest OR ` + connected + ` FROM store_locks JOIN store_sessions s ON s.id = session`

func scanHolding(rows *sql.Rows, h *holding) error {
	var inTouch bool
	err := rows.Scan(&h.name, &h.holder, &inTouch)
	if !inTouch {
		h.holder += ", which has lost touch with the store and keeps its lock until its lease runs out"
	}
	return err
}

// HeldForHome reports whether a process has a lock of a shared store. As with
// [Store.TryLockForHome], the caller knows that no live one of this home has it.
func (s *Store) HeldForHome(name string) (held bool, err error) {
	err = s.postgres.transact("lock "+name, func(tx *sql.Tx) error {
		if _, err := tx.Exec(removeDead); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT EXISTS (SELECT FROM store_locks JOIN store_sessions s ON s.id = session WHERE name = $1 AND (home <> $2 OR `+connected+`))`,
			name, s.postgres.session.home).Scan(&held)
	})
	return held, err
}

// Holders describes, by name, who has the locks of a shared store whose names have a prefix.
func (s *Store) Holders(prefix string) (map[string]string, error) {
	var found []holding
	err := s.postgres.retry(func() (err error) {
		if _, err = s.postgres.db.Exec(removeDead); err == nil {
			found, err = all(s.postgres.db, scanHolding, selectHoldings+` WHERE starts_with(name, $1)`, prefix)
		}
		return err
	})
	holders := map[string]string{}
	for _, h := range found {
		holders[h.name] = h.holder
	}
	return holders, err
}

// Lost is closed when the process has been out of touch for so long that another may soon take the lock.
func (l *Lock) Lost() <-chan struct{} { return l.lost.Done() }

// ErrLockLost says that a process was out of touch with a shared store for longer than its locks can wait.
var ErrLockLost = errors.New("this process was out of touch with the store for too long to keep its lock, and so was interrupted")

// Under makes the transaction fail unless a lock is still this process's, and keeps it so until the end.
func (t *Tx) Under(l *Lock) error {
	return t.pin("store_locks", "token", l.token, ErrLockLost)
}

// Release frees the lock: now, or else as soon as the store can be reached.
func (l *Lock) Release() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_, err := l.postgres.db.ExecContext(ctx, `DELETE FROM store_locks WHERE token = $1`, l.token)
	l.forget(err != nil)
}

func (l *Lock) forget(mayBeStored bool) {
	s := &l.postgres.session
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, l.token)
	if mayBeStored {
		s.released = append(s.released, l.token)
	}
}

// aloneLock is taken before looking for other sessions, and looked for after
// starting one, so that of two processes at least one sees the other.
const aloneLock = "alone"

func (p *postgres) whileAlone(work func() error) error {
	lock, err := p.tryLock(aloneLock, "upkeep", true)
	if _, held := errors.AsType[*HeldError](err); held {
		return errNotAlone
	} else if err != nil {
		return err
	}
	defer lock.Release()
	err = p.transact(aloneLock, func(tx *sql.Tx) error {
		count, err := p.others(tx, true)
		if count > 0 {
			return errNotAlone
		}
		return err
	})
	if err != nil {
		return err
	}
	p.alone.Store(lock)
	defer p.alone.Store(nil)
	return work()
}

// awaitUpkeep returns when no process has the store to itself. One of this home would have kept us from coming this far.
func (s *Store) awaitUpkeep() error {
	for ; ; time.Sleep(retryInterval) {
		if held, err := s.HeldForHome(aloneLock); !held || err != nil {
			return err
		}
	}
}
