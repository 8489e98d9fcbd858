package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

// session is this process's presence in a shared store, on which all its locks ride.
//
// It lives while its one connection holds a session advisory lock, and after that
// until its lease runs out: the lease is the time that it has to connect again.
// Whoever finds a session with neither deletes it with its locks, so the verdict
// is final. The process gives its locks up before that can happen.
//
// A guest lives by its lease alone, and connects only to renew it. There is one for
// each Terraform command, and together they would leave no connection to work with.
//
// A service ends with its lease too, connected or not, since nobody suspends one to go on later.
// So does a process behind a proxy or a pooler, which may keep a dead machine's connection open for hours.
type session struct {
	// db has one connection, so that the advisory lock stays with it.
	db *sql.DB
	// home tells this home from every other.
	home                    string
	guest, service, proxied bool
	quit                    context.CancelFunc
	kept                    sync.WaitGroup

	joining sync.Mutex // guards db and quit

	mu sync.Mutex // guards the fields below
	id int32
	// held has the locks by token, and released the tokens whose rows are yet to be deleted.
	held     map[string]*Lock
	released []string
}

// removeDead allows every session a new lease after a restart, during which none could renew its own.
const removeDead = `
	DELETE FROM store_sessions s WHERE CASE WHEN greatest(seen_at, pg_postmaster_start_time()) + lease < clock_timestamp()
		THEN service OR NOT ` + connected + ` ELSE FALSE END`

// connected is a condition on the session s.
const connected = `EXISTS (
	SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = 'store_sessions'::regclass AND objid = s.id::oid
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`

// holdPresence takes a shared lock, since the server may not yet have noticed that the last connection is gone.
const holdPresence = `pg_advisory_lock_shared('store_sessions'::regclass::oid::int, id)`

// identify describes a home such that no copy of it, and none on another machine, is described alike.
func identify(lockFile string) (string, error) {
	info, err := os.Stat(lockFile)
	if err != nil {
		return "", err
	}
	host, err := os.Hostname()
	return fmt.Sprint(host, " ", lockFile, " ", info.Sys().(*syscall.Stat_t).Ino, " ", info.ModTime().UnixNano()), err
}

// join starts the session, unless it has started.
func (p *postgres) join() error {
	s := &p.session
	s.joining.Lock()
	defer s.joining.Unlock()
	if s.db != nil {
		return nil
	}
	db := p.openDB()
	db.SetMaxOpenConns(1)
	if s.guest {
		db.SetMaxIdleConns(0)
	}
	if err := p.retry(func() error { return p.renew(context.Background(), db) }); err != nil {
		return errors.Join(err, db.Close())
	}
	ctx, quit := context.WithCancel(context.Background())
	s.db, s.quit = db, quit
	s.kept.Go(func() { p.keep(ctx, db) })
	return nil
}

func (p *postgres) keep(quit context.Context, db *sql.DB) {
	var err error
	for renewed, closed := time.Now(), (time.Time{}); ; {
		pause := p.lease / 10
		if err != nil || !p.session.guest {
			pause = min(pause, time.Second)
		}
		select {
		case <-quit.Done():
			return
		case <-time.After(pause):
		}
		started := time.Now()
		// A renewal and the pause before it take less than the quarter of the lease that is left below.
		ctx, cancel := context.WithTimeout(context.Background(), p.lease/8)
		err = p.renew(ctx, db)
		cancel()
		if err == nil {
			renewed = started
			p.downSince.Store(nil)
		} else if time.Since(renewed) > p.lease*3/4 {
			p.session.loseLocks(false)
			if time.Since(closed) > p.lease {
				closed = time.Now()
				p.sockets.closeAll() // or a write that waits for its answer might never fail
			}
		}
	}
}

// renew extends the lease, and takes the advisory lock again in case the connection is a new one.
func (p *postgres) renew(ctx context.Context, db *sql.DB) error {
	s := &p.session
	s.mu.Lock()
	id, released := s.id, s.released
	s.mu.Unlock()
	var locked any
	err := db.QueryRowContext(ctx, `
		WITH freed AS (DELETE FROM store_locks WHERE token = ANY ($2))
		UPDATE store_sessions SET seen_at = clock_timestamp() WHERE id = $1 RETURNING `+holdPresence, id, released).Scan(&locked)
	if errors.Is(err, sql.ErrNoRows) {
		s.loseLocks(true)
		err = db.QueryRowContext(ctx, `
			INSERT INTO store_sessions (home, guest, seen_at, lease, service) VALUES ($1, $2, clock_timestamp(), make_interval(secs => $3), $4)
			RETURNING id, `+holdPresence, s.home, s.guest, p.lease.Seconds(), s.service || s.proxied).Scan(&id, &locked)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id, s.released = id, s.released[len(released):]
	return nil
}

// add takes in a lock that was stored under the session with the given id.
func (s *session) add(lock *Lock, id int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[lock.token] = lock; id != s.id {
		lock.lose()
	}
}

func (s *session) loseLocks(ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ended {
		s.id = 0
	}
	for _, lock := range s.held {
		lock.lose()
	}
}

func (s *session) currentID() int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

// leave ends the session, and so frees its locks.
func (p *postgres) leave() error {
	s := &p.session
	s.joining.Lock()
	defer s.joining.Unlock()
	if s.db == nil {
		return nil
	}
	s.quit()
	s.kept.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	// The first attempt may only find that the connection is gone. If both fail, the lease runs out.
	for range 2 {
		if _, err := s.db.ExecContext(ctx, `DELETE FROM store_sessions WHERE id = $1`, s.currentID()); err == nil {
			break
		}
	}
	db := s.db
	s.db = nil
	return db.Close()
}

// others counts the other processes that have the store open. The caller may know that none has this home.
func (p *postgres) others(tx *sql.Tx, homeIsOurs bool) (count int, err error) {
	if _, err := tx.Exec(removeDead); err != nil {
		return 0, err
	}
	err = tx.QueryRow(`SELECT count(*) FROM store_sessions WHERE id <> $1 AND NOT ($2 AND home = $3)`,
		p.session.currentID(), homeIsOurs, p.session.home).Scan(&count)
	return count, err
}
