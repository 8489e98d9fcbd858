//go:build cgo

package store

import (
	"errors"

	"github.com/mattn/go-sqlite3"
)

func isFromSQLite(err error) bool {
	_, ok := errors.AsType[sqlite3.Error](err)
	return ok
}

// syncFully has commits reach the disk on macOS, whose fsync leaves them in the drive's cache.
func syncFully(conn *sqlite3.SQLiteConn) error {
	_, err := conn.Exec(`PRAGMA fullfsync = ON`, nil)
	return err
}
