//go:build !cgo

package store

import "github.com/mattn/go-sqlite3"

// Without cgo the driver opens nothing, and has no type for its errors. This file lets
// the code be vetted for another system with no C compiler for it.
func isFromSQLite(error) bool { return false }

func syncFully(*sqlite3.SQLiteConn) error { return nil }
