package store

import (
	"database/sql"
	"encoding/json"
)

// Promise is a run that some server is to see through, even if the one that took it on dies.
type Promise struct {
	ExecutionID, CreatedBy string
	// Takeovers counts the times that a server has found it abandoned.
	Takeovers int
	Request   json.RawMessage
}

// AddPromise stores a promise, unless its execution has one or is being cancelled.
func (t *Tx) AddPromise(executionID string, request json.RawMessage) error {
	return t.exec(`
		INSERT INTO promises (execution_id, created_by, takeovers, sealed_request)
		SELECT id, $1, 0, $2 FROM executions WHERE id = $3 AND status IN ('queued', 'started') ON CONFLICT DO NOTHING`,
		t.store.author, sealed(t.store, &request), executionID)
}

// SetTakeovers changes a promise's count of takeovers.
func (t *Tx) SetTakeovers(executionID string, count int) error {
	return t.exec(`UPDATE promises SET takeovers = $1 WHERE execution_id = $2`, count, executionID)
}

// DeletePromise removes a promise, if there is one.
func (t *Tx) DeletePromise(executionID string) error {
	return t.exec(`DELETE FROM promises WHERE execution_id = $1`, executionID)
}

// Promise returns the promise of an execution.
func (s *Store) Promise(executionID string) (Promise, error) {
	scan := func(rows *sql.Rows, p *Promise) error {
		return rows.Scan(&p.ExecutionID, &p.CreatedBy, &p.Takeovers, sealed(s, &p.Request))
	}
	return one(s.readers, &NotFoundError{"promise", executionID}, scan,
		`SELECT execution_id, created_by, takeovers, sealed_request FROM promises WHERE execution_id = $1`, executionID)
}

// Promised lists the ids of the promised executions, oldest first.
func (s *Store) Promised() ([]string, error) {
	return all(s.readers, column[string], `SELECT execution_id FROM promises JOIN executions e ON e.id = execution_id ORDER BY number`)
}

// PutReport keeps an execution's closing report, unless the execution is gone.
func (t *Tx) PutReport(executionID string, report json.RawMessage) error {
	if found, err := all(t.sql, column[int], `SELECT 1 FROM executions WHERE id = $1`, executionID); len(found) == 0 {
		return err
	}
	return t.exec(`INSERT INTO reports VALUES ($1, $2) ON CONFLICT (execution_id) DO UPDATE SET sealed_report = $2`,
		executionID, sealed(t.store, &report))
}

// Report returns what [Tx.PutReport] kept.
func (s *Store) Report(executionID string) (json.RawMessage, error) {
	scan := func(rows *sql.Rows, report *json.RawMessage) error { return rows.Scan(sealed(s, report)) }
	return one(s.readers, &NotFoundError{"report of execution", executionID}, scan,
		`SELECT sealed_report FROM reports WHERE execution_id = $1`, executionID)
}
