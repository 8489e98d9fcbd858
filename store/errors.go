package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// NotFoundError says that something asked for by name is not in the store.
type NotFoundError struct{ Kind, ID string }

func (e *NotFoundError) Error() string { return fmt.Sprintf("there is no %s %q", e.Kind, e.ID) }

// IsNotFound reports whether err is a [NotFoundError].
func IsNotFound(err error) bool {
	_, ok := errors.AsType[*NotFoundError](err)
	return ok
}

// WriteError is a write that the database refused, as on a full disk, or never got.
type WriteError struct {
	Dir string
	Err error
}

// IsFailure tells a database that is out of order from a request that failed for reasons of its own.
func IsFailure(err error) bool {
	return hasState(err, lacksResources, systemError) || isFromSQLite(err) || isUnreachable(err)
}

// PostgreSQL's SQLSTATE codes, and classes of them.
const (
	readOnly       = "25006"
	deadlock       = "40P01"
	lacksResources = "53"
	startsOrStops  = "57"
	systemError    = "58"
)

func hasState(err error, states ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(refusal.Code, state) })
}

func isUnreachable(err error) bool {
	_, ok := errors.AsType[*UnreachableError](err)
	return ok
}

func (e *WriteError) Error() string {
	if isUnreachable(e.Err) {
		return fmt.Sprintf("cannot write to the store in %s: %v", e.Dir, e.Err)
	}
	return fmt.Sprintf("cannot write to the store in %s: %v; check that its disk has room and is writable", e.Dir, e.Err)
}

func (e *WriteError) Unwrap() error { return e.Err }

// UnreachableError says that PostgreSQL did not answer, or not for long enough.
type UnreachableError struct{ Err error }

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("the database cannot be reached: %v; check that PostgreSQL is running, and TERRACE_STORE", e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }
