package store

import "database/sql"

// StepStatus is how far one step of an execution got.
type StepStatus string

// The statuses. A step that is still running when its engine dies is in doubt.
const (
	StepRunning StepStatus = "running"
	StepDone    StepStatus = "done"
	StepFailed  StepStatus = "failed"
)

// JournalEntry is what a resume knows of one step.
type JournalEntry struct {
	Step   string
	Status StepStatus
	Note   string
}

// PutJournalEntry records a step's progress.
func (t *Tx) PutJournalEntry(executionID string, e JournalEntry) error {
	return t.exec(`INSERT INTO journal VALUES ($1, $2, $3, $4) ON CONFLICT (execution_id, step) DO UPDATE SET status = $3, note = $4`,
		executionID, e.Step, e.Status, e.Note)
}

// Journal returns an execution's entries.
func (s *Store) Journal(executionID string) ([]JournalEntry, error) {
	scan := func(rows *sql.Rows, e *JournalEntry) error { return rows.Scan(&e.Step, &e.Status, &e.Note) }
	return all(s.readers, scan, `SELECT step, status, note FROM journal WHERE execution_id = $1 ORDER BY step`, executionID)
}

// DeleteJournalEntry makes a resume forget a step.
func (t *Tx) DeleteJournalEntry(executionID, step string) error {
	return t.exec(`DELETE FROM journal WHERE execution_id = $1 AND step = $2`, executionID, step)
}
