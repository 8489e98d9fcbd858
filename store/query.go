package store

import (
	"database/sql"
	"errors"
	"slices"
	"time"
)

// Tx is a group of writes that happen together or not at all.
type Tx struct {
	sql   *sql.Tx
	store *Store
	// rollbacks are called, last first, if the writes do not happen.
	rollbacks []func()
}

// Write runs change in one transaction, during which nobody else writes.
//
// On PostgreSQL, change runs again if a lost connection or a deadlock has undone
// it. What it does to memory must bear repeating, or be given to [Tx.OnRollback].
func (s *Store) Write(change func(*Tx) error) error { return s.WriteTo("", change) }

// WriteTo is [Store.Write] for a change that must be kept apart only from those
// with the same scope, and from every Write.
func (s *Store) WriteTo(scope string, change func(*Tx) error) (err error) {
	t := &Tx{store: s}
	if s.Shared() {
		err = s.postgres.write(t, scope, change)
	} else {
		err = inTransaction(s.writer, func(tx *sql.Tx) error {
			t.sql = tx
			return change(t)
		})
	}
	if err != nil {
		t.undo()
	}
	if IsFailure(err) {
		return &WriteError{Dir: s.String(), Err: err}
	}
	return err
}

// ExecutionScope is the scope of what a run records.
func ExecutionScope(id string) string { return "execution " + id }

// InstanceScope is the scope of an instance's record and states.
func InstanceScope(id string) string { return "instance " + id }

// OnRollback has undo called if the transaction's writes do not happen.
func (t *Tx) OnRollback(undo func()) { t.rollbacks = append(t.rollbacks, undo) }

func (t *Tx) undo() {
	for _, undo := range slices.Backward(t.rollbacks) {
		undo()
	}
	t.rollbacks = nil
}

func inTransaction(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // too late after a commit, and after some errors
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (t *Tx) exec(query string, args ...any) error {
	_, err := t.sql.Exec(query, args...)
	return err
}

// querier is the readers' pool or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// all reads every row of a query.
func all[T any](db querier, scan func(*sql.Rows, *T) error, query string, args ...any) (found []T, err error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	return found, rows.Err()
}

// one reads the first row of a query, or fails with missing.
func one[T any](db querier, missing *NotFoundError, scan func(*sql.Rows, *T) error, query string, args ...any) (T, error) {
	found, err := all(db, scan, query, args...)
	if err == nil && len(found) == 0 {
		err = missing
	}
	if err != nil {
		var none T
		return none, err
	}
	return found[0], nil
}

// firstOrZero reads the first row of a query, if it has one.
func firstOrZero[T any](db querier, scan func(*sql.Rows, *T) error, query string, args ...any) (first T, err error) {
	found, err := all(db, scan, query, args...)
	if len(found) > 0 {
		first = found[0]
	}
	return first, err
}

// pin keeps a shared store's row from being deleted until the transaction ends, or fails with gone.
func (t *Tx) pin(table, key, text string, gone error) error {
	found, err := all(t.sql, column[int], `SELECT 1 FROM `+table+` WHERE `+key+` = $1 FOR KEY SHARE`, text)
	if err == nil && len(found) == 0 {
		return gone
	}
	return err
}

// column scans a row of one plain column.
func column[T string | int | int64 | []byte](rows *sql.Rows, into *T) error { return rows.Scan(into) }

// matching is a condition on a column that the empty text always meets. Its
// form depends on the text so that the database can use an index.
func matching(name, text string) string {
	if text == "" {
		return "$1 = ''"
	}
	return name + " = $1"
}

func now() int64 { return time.Now().UnixMilli() }

// timeColumn scans Unix milliseconds, and null as the zero time.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(cell any) error {
	if milliseconds, ok := cell.(int64); ok {
		*c.into = time.UnixMilli(milliseconds).UTC()
	}
	return nil
}
