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
