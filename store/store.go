// Package store keeps every durable fact in one SQLite file or in PostgreSQL, behind typed methods.
//
// A write is on disk when it returns. Whatever can hold a user's value is
// encrypted with a key that lives in a file of its own. Several processes may
// use one store at once. No method takes a context, because an interrupt must
// never abandon a write.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// FileName is the name of the database in its directory.
const FileName = "terrace.db"

// Place says where a store is, and how to open it.
type Place struct {
	// Dir is the home. It holds the store, unless there is a URL.
	Dir, KeyFile string
	// URL, if set, names a PostgreSQL database. It may hold a password.
	URL string
	// Existing refuses to make the store or its key, or to change its format.
	Existing bool
	// Guest is for a process that works for one that has the store open. It waits
	// for PostgreSQL to come back, and keeps no connection while it is idle.
	Guest bool
	// Service is for a server or a worker, which loses its locks after a lease of silence even if it stays connected.
	Service bool
}

// Store is an open store. It is safe for concurrent use.
type Store struct {
	place Place
	// postgres is nil on SQLite.
	postgres *postgres
	// On SQLite one connection writes, and takes the write lock as its transaction begins:
	// upgrading a read lock later would fail at once under contention.
	writer  *sql.DB
	readers readers
	// inUse is shared by every process of the home that has the store open.
	inUse     *flock.Flock
	cipher    sealer
	namingKey []byte
	// author is who this view's writes are recorded under.
	author string
}

// Open opens the SQLite store in dir, as [Place.Open] does.
func Open(dir, keyFile string) (*Store, error) { return Place{Dir: dir, KeyFile: keyFile}.Open() }

// Open opens the store, creating it, and its key if need be, on first use.
func (p Place) Open() (*Store, error) {
	s, err := newStore(p)
	if err != nil {
		return nil, err
	}
	if err := s.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the store in %s: %w", s, err), s.Close())
	}
	return s, nil
}

func newStore(place Place) (s *Store, err error) {
	s = &Store{place: place, author: DefaultAuthor, inUse: flock.New(filepath.Join(place.Dir, "store.lock"))}
	if place.URL != "" {
		if s.postgres, err = newPostgres(place.URL); err != nil {
			return nil, err
		}
		s.place.URL = s.postgres.url
	}
	return s, nil
}

// String says where the store is, without any password.
func (s *Store) String() string {
	if s.Shared() {
		return s.postgres.String()
	}
	return s.place.Dir
}

func (s *Store) open() error {
	if err := os.MkdirAll(s.place.Dir, 0o700); err != nil {
		return err
	}
	if err := s.inUse.RLock(); err != nil {
		return err
	}
	if s.Shared() {
		return s.openPostgres()
	}
	return s.openSQLite()
}

func (s *Store) openPostgres() (err error) {
	p := s.postgres
	if p.session.home, err = identify(s.inUse.Path()); err != nil {
		return err
	}
	p.session.guest, p.session.service = s.place.Guest, s.place.Service
	p.patient.Store(s.place.Guest)
	if err := s.connectPostgres(); err != nil {
		return err
	}
	if err := s.migrate(migrations); err != nil {
		return err
	}
	if !s.place.Guest {
		if err := p.join(); err != nil {
			return err
		}
		if err := s.awaitUpkeep(); err != nil {
			return err
		}
	}
	return s.unlock()
}

// connectPostgres fails at once, unless the store is patient. From then on it is.
func (s *Store) connectPostgres() error {
	p := s.postgres
	err := p.connect()
	s.writer, s.readers = p.db, readers{p.db, p}
	p.version = len(migrationNames(migrations))
	p.patient.Store(true)
	return err
}

// Close releases the store.
func (s *Store) Close() error {
	var errs []error
	if s.Shared() {
		errs = append(errs, s.postgres.leave())
	}
	for _, db := range []*sql.DB{s.readers.DB, s.writer} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	return errors.Join(append(errs, s.inUse.Close())...)
}

var errNotAlone = errors.New("another terrace process is using the store; try again when it has ended")

// Alone runs work while no other process, on any machine, has the store open, or fails at once.
func (s *Store) Alone(work func() error) error {
	if err := s.inUse.Unlock(); err != nil {
		return err
	}
	alone, err := s.inUse.TryLock()
	if err == nil && !alone {
		err = errNotAlone
	}
	if err == nil && s.Shared() {
		err = errors.Join(s.postgres.whileAlone(work), s.inUse.Unlock())
	} else if err == nil {
		err = errors.Join(work(), s.inUse.Unlock())
	}
	return errors.Join(err, s.inUse.RLock())
}

// Place returns where the store is, in a form that another process can open.
func (s *Store) Place() Place { return s.place }
