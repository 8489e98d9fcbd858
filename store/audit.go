package store

import (
	"database/sql"
	"fmt"
	"time"
)

// DefaultAuthor is who makes a change that does not come through a server.
const DefaultAuthor = "admin"

// As returns a view of the store whose writes are recorded under a name. It needs no closing.
func (s *Store) As(author string) *Store {
	view := *s
	view.author = author
	return &view
}

// Author is who this view's writes are recorded under.
func (s *Store) Author() string { return s.author }

// AuditEntry says who asked for a change.
type AuditEntry struct {
	ID             int64
	Time           time.Time
	Author, Action string
}

// Audit records that the author asks for a change. The action is stored in clear.
func (t *Tx) Audit(action string) error {
	return t.exec(`INSERT INTO audit (time, author, action) VALUES ($1, $2, $3)`, now(), t.store.author, action)
}

// AuditEntries returns the latest entries, oldest first.
func (s *Store) AuditEntries(most int) ([]AuditEntry, error) {
	scan := func(rows *sql.Rows, e *AuditEntry) error {
		return rows.Scan(&e.ID, timeColumn{&e.Time}, &e.Author, &e.Action)
	}
	return all(s.readers, scan, `SELECT * FROM (SELECT id, time, author, action FROM audit ORDER BY id DESC LIMIT $1) latest ORDER BY id`, most)
}

// TrimAudit removes the entries from before a time, leaves one that says so, and returns how many there were.
func (t *Tx) TrimAudit(before time.Time) (int, error) {
	removed, err := all(t.sql, column[int], `DELETE FROM audit WHERE time < $1 RETURNING 1`, before.UnixMilli())
	if err != nil || len(removed) == 0 {
		return 0, err
	}
	return len(removed), t.Audit(fmt.Sprintf("gc removed the %d entries from before %s", len(removed), before.UTC().Format(time.RFC3339)))
}
