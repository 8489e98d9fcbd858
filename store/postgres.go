package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"hash/fnv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const retryInterval = 200 * time.Millisecond

// postgres is what a store has only on PostgreSQL.
type postgres struct {
	url    string
	config *pgx.ConnConfig
	lease  time.Duration
	db     *sql.DB
	// namedPath is the URL's search_path. Of that, or of the database's, the store takes the first schema.
	namedPath, schema string
	sockets           sockets
	// receipts holds one for each write that may be under way.
	receipts chan *receipt
	// proof and version are the sealed naming key and the format that this process goes by.
	proof   []byte
	version int
	// patient is set when an outage is to be waited out, and downSince when the present one began.
	patient   atomic.Bool
	downSince atomic.Pointer[time.Time]
	// alone is the lock of [Store.Alone], while that runs.
	alone   atomic.Pointer[Lock]
	session session
}

// receipt numbers one writer's transactions. Each stores its number, which tells
// a second attempt whether the first was committed before its connection broke.
type receipt struct {
	writer string
	serial int64
}

// key is the advisory lock of a name. Those of two stores in one database differ.
func (p *postgres) key(name string) int64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "terrace\x00%s\x00%s", p.schema, name)
	return int64(hash.Sum64())
}

// retry repeats an attempt that lost a deadlock or met an outage. All callers
// count from the outage's start, so that each does not wait its own full time.
func (p *postgres) retry(attempt func() error) error {
	patience := 2*p.lease + 10*time.Second
	for started := time.Now(); ; time.Sleep(retryInterval) {
		err := attempt()
		if hasState(err, deadlock) && time.Since(started) < patience {
			continue
		}
		if _, lost := errors.AsType[outageError](err); !lost && !errors.Is(err, driver.ErrBadConn) {
			p.downSince.Store(nil)
			return err
		}
		p.downSince.CompareAndSwap(nil, new(time.Now()))
		since := p.downSince.Load()
		if !p.patient.Load() || time.Since(started) > 2*patience || since != nil && time.Since(*since) > patience {
			return &UnreachableError{Err: err}
		}
	}
}

// transact runs work in a transaction that holds the advisory lock of a name.
// Work must do no harm if it runs again after a commit.
func (p *postgres) transact(name string, work func(*sql.Tx) error) error {
	return p.retry(func() error {
		return inTransaction(p.db, func(tx *sql.Tx) error {
			if _, err := tx.Exec(`SELECT pg_advisory_xact_lock($1), `+limitIdling, p.key(name), p.idleLimit()); err != nil {
				return err
			}
			return work(tx)
		})
	})
}

// limitIdling ends the transaction of a process that was suspended in it, for which all others would wait.
const limitIdling = `set_config('idle_in_transaction_session_timeout', $2, true)`

func (p *postgres) idleLimit() string {
	if p.alone.Load() != nil {
		return "0"
	}
	return fmt.Sprint(max(p.lease, defaultLease).Milliseconds())
}

// write makes a change exactly once, or fails.
func (p *postgres) write(t *Tx, scope string, change func(*Tx) error) error {
	r := <-p.receipts
	defer func() { p.receipts <- r }()
	r.serial++
	return p.retry(func() error {
		return inTransaction(p.db, func(tx *sql.Tx) error {
			if done, err := p.begin(tx, scope, r); done || err != nil {
				return err
			}
			t.undo()
			t.sql = tx
			return change(t)
		})
	})
}

// begin waits for the write's turn, and reports whether an earlier attempt has made it.
func (p *postgres) begin(tx *sql.Tx, scope string, r *receipt) (done bool, err error) {
	if scope == "" {
		_, err = tx.Exec(`SELECT pg_advisory_xact_lock($1), `+limitIdling, p.key("write"), p.idleLimit())
	} else {
		_, err = tx.Exec(`SELECT pg_advisory_xact_lock_shared($1), pg_advisory_xact_lock($3), `+limitIdling,
			p.key("write"), p.idleLimit(), p.key("write "+scope))
	}
	if err != nil {
		return false, err
	}
	var current bool
	err = tx.QueryRow(`
		WITH receipt AS (
			INSERT INTO store_receipts VALUES ($1, $2, now())
			ON CONFLICT (writer) DO UPDATE SET serial = $2, written_at = now() WHERE store_receipts.serial < $2 RETURNING 1)
		SELECT NOT EXISTS (SELECT FROM receipt), version = $3 AND NOT EXISTS (SELECT FROM keyring WHERE name = 'naming' AND sealed_key <> $4)
		FROM store_format`, r.writer, r.serial, p.version, p.proof).Scan(&done, &current)
	switch alone := p.alone.Load(); {
	case err != nil || done:
	case !current:
		err = errors.New("the store has got another key or format since this process opened it; start the process again")
	case alone != nil && alone.lost.Err() != nil:
		err = errors.New("the store was out of reach for so long that others may have opened it; try again")
	}
	return done, err
}

// exclude makes other transactions that name the same thing wait for this one, as all do on SQLite.
func (t *Tx) exclude(name string) error {
	if p := t.store.postgres; p != nil {
		return t.exec(`SELECT pg_advisory_xact_lock($1)`, p.key(name))
	}
	return nil
}

// Shared reports whether the store is in PostgreSQL, where other machines may use it.
func (s *Store) Shared() bool { return s.postgres != nil }

// ConnConfig returns the settings for connections of one's own to a shared store.
func (s *Store) ConnConfig() *pgx.ConnConfig { return s.postgres.config.Copy() }

// DB returns a shared store's pool, for a library that keeps tables of its own there.
func (s *Store) DB() *sql.DB { return s.postgres.db }

// readers is a pool whose reads wait an outage out.
type readers struct {
	*sql.DB
	postgres *postgres
}

func (r readers) Query(query string, args ...any) (rows *sql.Rows, err error) {
	if r.postgres == nil {
		return r.DB.Query(query, args...)
	}
	err = r.postgres.retry(func() (err error) {
		rows, err = r.DB.Query(query, args...) //nolint:rowserrcheck // the caller reads them
		return err
	})
	return rows, err
}
