// Package store keeps every durable fact in one SQLite file, behind typed methods.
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
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	_ "github.com/mattn/go-sqlite3" // the driver
	"golang.org/x/sys/unix"
)

// FileName is the name of the database in its directory.
const FileName = "terrace.db"

// Store is an open store. It is safe for concurrent use.
type Store struct {
	dir, keyFile string
	// One connection writes, and takes the write lock as its transaction begins:
	// upgrading a read lock later would fail at once under contention.
	writer, readers *sql.DB
	// inUse is shared by every process that has the store open.
	inUse     *flock.Flock
	cipher    sealer
	namingKey []byte
	// author is who this view's writes are recorded under.
	author string
}

// Open opens the store in dir, creating it, and its key if need be, on first use.
func Open(dir, keyFile string) (*Store, error) {
	s := newStore(dir, keyFile)
	if err := s.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func newStore(dir, keyFile string) *Store {
	return &Store{dir: dir, keyFile: keyFile, author: DefaultAuthor, inUse: flock.New(filepath.Join(dir, "store.lock"))}
}

func (s *Store) open() (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := s.inUse.RLock(); err != nil {
		return err
	}
	// Processes take turns here: SQLite's first switch to WAL ignores the busy
	// timeout, and only one of them may make the key.
	opening := flock.New(filepath.Join(s.dir, "open.lock"))
	if err := opening.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opening.Close()) }()

	path := filepath.Join(s.dir, FileName)
	if err := createPrivate(path); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	// SQLite would give its other files the same mode, and go on failing after this one is mended.
	if err := unix.Access(path, unix.W_OK); err != nil {
		return fmt.Errorf("%s is not writable: %w", FileName, err)
	}
	if s.writer, err = connect(path, "&_txlock=immediate"); err != nil {
		return err
	}
	s.writer.SetMaxOpenConns(1)
	if s.readers, err = connect(path, ""); err != nil {
		return err
	}
	if err := s.migrate(migrations); err != nil {
		return err
	}
	return s.unlock()
}

// createPrivate makes an empty file, which SQLite would leave readable by all.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path, options string) (*sql.DB, error) {
	name := (&url.URL{Path: path}).EscapedPath()
	return sql.Open("sqlite3", "file:"+name+
		"?_journal_mode=WAL&_busy_timeout=60000&_foreign_keys=on&_synchronous=FULL&_stmt_cache_size=32"+options)
}

// Close releases the store.
func (s *Store) Close() error {
	var errs []error
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	return errors.Join(append(errs, s.inUse.Close())...)
}

// Alone runs work while no other process has the store open, or fails at once.
func (s *Store) Alone(work func() error) error {
	if err := s.inUse.Unlock(); err != nil {
		return err
	}
	alone, err := s.inUse.TryLock()
	if err == nil && !alone {
		err = errors.New("another terrace process is using the store; try again when it has ended")
	}
	if err == nil {
		err = errors.Join(work(), s.inUse.Unlock())
	}
	return errors.Join(err, s.inUse.RLock())
}

// Paths returns what [Open] was given.
func (s *Store) Paths() (dir, keyFile string) { return s.dir, s.keyFile }
