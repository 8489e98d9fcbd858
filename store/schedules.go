package store

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// WatchID names the schedule that is a deployment's drift watch.
const WatchID = "watch"

// Schedule is a deployment's standing order to run something.
type Schedule struct {
	DeploymentID, ID string
	// Version is empty until the schedule is stored.
	Version string
	// NextAt is zero if it is not to run again.
	NextAt, CreatedAt time.Time
	CreatedBy         string
	Data              json.RawMessage
}

// Occasion says which schedule started an execution, if any did, and for what time.
type Occasion struct {
	ScheduleID   string    `json:"schedule_id"`
	ScheduledFor time.Time `json:"scheduled_for"`
}

// Routine reports whether this is a check of a drift watch, which is nobody's latest execution.
func (o Occasion) Routine() bool { return o.ScheduleID == WatchID }

// ErrScheduleChanged says that somebody else has written since the caller read.
var ErrScheduleChanged = errors.New("the schedule was changed meanwhile; try again")

// PutSchedule adds a schedule that has no version, or replaces the one of that version.
// Of several callers that have read the same, all but one get [ErrScheduleChanged].
func (t *Tx) PutSchedule(s Schedule) error {
	if s.Version == "" {
		return t.changeOne(`INSERT INTO schedules VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
			s.DeploymentID, s.ID, rand.Text(), s.ID == WatchID, optionalTime(s.NextAt), now(), t.store.author, sealed(t.store, &s.Data))
	}
	return t.changeOne(`
		UPDATE schedules SET version = $1, next_at = $2, created_by = $3, sealed_data = $4
		WHERE deployment_id = $5 AND id = $6 AND version = $7`,
		rand.Text(), optionalTime(s.NextAt), s.CreatedBy, sealed(t.store, &s.Data), s.DeploymentID, s.ID, s.Version)
}

func (t *Tx) changeOne(query string, args ...any) error {
	changed, err := t.changes(query, args...)
	if err == nil && !changed {
		return ErrScheduleChanged
	}
	return err
}

func optionalTime(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

// DeleteSchedule removes a schedule, if there is one. Its executions stay.
func (t *Tx) DeleteSchedule(deploymentID, id string) error {
	return t.exec(`DELETE FROM schedules WHERE deployment_id = $1 AND id = $2`, deploymentID, id)
}

const selectSchedules = `SELECT deployment_id, id, version, next_at, created_at, created_by, sealed_data FROM schedules`

func (s *Store) scanSchedule(rows *sql.Rows, into *Schedule) error {
	return rows.Scan(&into.DeploymentID, &into.ID, &into.Version, timeColumn{&into.NextAt}, timeColumn{&into.CreatedAt},
		&into.CreatedBy, sealed(s, &into.Data))
}

func (s *Store) schedules(db querier, deploymentID string) ([]Schedule, error) {
	return all(db, s.scanSchedule, selectSchedules+` WHERE `+matching("deployment_id", deploymentID)+` ORDER BY deployment_id, id`, deploymentID)
}

// Schedules lists a deployment's schedules, or all for "".
func (s *Store) Schedules(deploymentID string) ([]Schedule, error) {
	return s.schedules(s.readers, deploymentID)
}

// Schedules is [Store.Schedules] as the transaction sees them.
func (t *Tx) Schedules(deploymentID string) ([]Schedule, error) {
	return t.store.schedules(t.sql, deploymentID)
}

// Schedule returns one schedule.
func (s *Store) Schedule(deploymentID, id string) (Schedule, error) {
	return one(s.readers, &NotFoundError{"schedule", id}, s.scanSchedule, selectSchedules+` WHERE deployment_id = $1 AND id = $2`, deploymentID, id)
}

const dueSchedules = selectSchedules + ` WHERE is_watch = $1 AND next_at <= $2 ORDER BY next_at LIMIT $3`

// DueSchedules lists the watches, or the other schedules, whose time has come, the most overdue first.
func (s *Store) DueSchedules(watches bool, by time.Time, limit int) ([]Schedule, error) {
	return all(s.readers, s.scanSchedule, dueSchedules, watches, by.UnixMilli(), limit)
}

// unnoticed is the condition of the index executions_unnoticed.
const unnoticed = `noticed_end <> ended_at AND (status = 'failed' OR schedule_id <> '')`

const unnoticedExecutions = selectExecutions + ` WHERE ` + unnoticed + `
	AND NOT EXISTS (SELECT 1 FROM promises WHERE execution_id = executions.id) ORDER BY number LIMIT $1`

// UnnoticedExecutions lists, oldest first, the failed and the scheduled executions that
// have ended for good, and have not been through [Tx.NoticeExecution] since.
func (s *Store) UnnoticedExecutions(limit int) ([]Execution, error) {
	return all(s.readers, s.scanExecution, unnoticedExecutions, limit)
}

// AwaitsNotice reports whether an execution's end is yet to go through [Tx.NoticeExecution].
func (s *Store) AwaitsNotice(executionID string) (bool, error) {
	found, err := all(s.readers, column[int], `SELECT 1 FROM executions WHERE id = $1 AND `+unnoticed, executionID)
	return len(found) > 0, err
}

// NoticeExecution marks an execution's end as dealt with. All callers but the first get [ErrScheduleChanged].
func (t *Tx) NoticeExecution(e Execution) error {
	return t.changeOne(`UPDATE executions SET noticed_end = ended_at WHERE id = $1 AND ended_at = $2 AND noticed_end <> ended_at`,
		e.ID, e.EndedAt.UnixMilli())
}

// DeleteChecks removes one ended check of a deployment's watch, and those beyond
// the newest few. A check that left an operation in doubt stays.
func (t *Tx) DeleteChecks(deploymentID, executionID string, keep int) error {
	return t.exec(`
		DELETE FROM executions WHERE deployment_id = $1 AND schedule_id = $2 AND noticed_end = ended_at
		AND (id = $3 OR number <= (
			SELECT number FROM executions WHERE deployment_id = $1 AND schedule_id = $2 AND id <> $3 ORDER BY number DESC LIMIT 1 OFFSET $4))
		AND NOT EXISTS (SELECT 1 FROM journal WHERE execution_id = executions.id AND journal.status = 'running')`,
		deploymentID, WatchID, executionID, keep)
}
