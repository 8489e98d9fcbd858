package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

func (s *Store) openSQLite() (err error) {
	// Processes take turns here: SQLite's first switch to WAL ignores the busy
	// timeout, and only one of them may make the key.
	opening := flock.New(filepath.Join(s.place.Dir, "open.lock"))
	if err := opening.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opening.Close()) }()

	path := filepath.Join(s.place.Dir, FileName)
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
	if s.readers.DB, err = connect(path, ""); err != nil {
		return err
	}
	// Opening a connection costs many reads' time, and each keeps a cache of its own.
	connections := 2 * runtime.GOMAXPROCS(0)
	s.readers.SetMaxOpenConns(connections)
	s.readers.SetMaxIdleConns(connections)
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

func fileURL(path string) string { return "file:" + (&url.URL{Path: path}).EscapedPath() }

// durableDriver is SQLite with a setting that no option of its address gives.
const durableDriver = "durable-sqlite3"

func init() { sql.Register(durableDriver, &sqlite3.SQLiteDriver{ConnectHook: syncFully}) }

func connect(path, options string) (*sql.DB, error) {
	return sql.Open(durableDriver, fileURL(path)+
		"?_journal_mode=WAL&_busy_timeout=60000&_foreign_keys=on&_synchronous=FULL&_stmt_cache_size=32"+options)
}
