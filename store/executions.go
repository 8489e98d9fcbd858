package store

import (
	"database/sql"
	"encoding/json"
	"slices"
	"time"
)

// Status is where an execution stands:
//
//	queued -> started -> completed | failed
//	   |         |
//	   +---------+-> cancelling -> force_cancelling -> kill_cancelling -> cancelled
//
// A cancel may skip levels, and a resume takes failed or cancelled back to started.
type Status string

// The statuses.
const (
	Queued          Status = "queued"
	Started         Status = "started"
	Cancelling      Status = "cancelling"
	ForceCancelling Status = "force_cancelling"
	KillCancelling  Status = "kill_cancelling"
	Completed       Status = "completed"
	Failed          Status = "failed"
	Cancelled       Status = "cancelled"
)

var activeStatuses = []Status{Queued, Started, Cancelling, ForceCancelling, KillCancelling}

// Active reports whether the execution has yet to end.
func (s Status) Active() bool { return slices.Contains(activeStatuses, s) }

// IsCancelling reports whether the status is a level of cancelling.
func (s Status) IsCancelling() bool {
	return s == Cancelling || s == ForceCancelling || s == KillCancelling
}

// Execution is one run of a workflow.
type Execution struct {
	ID, DeploymentID, BlueprintID, WorkflowID string
	Status                                    Status
	DryRun                                    bool
	// StartedAt and EndedAt are zero until they happen.
	CreatedAt, StartedAt, EndedAt time.Time
	CreatedBy                     string
	Occasion
	// Request is all that a resume needs.
	Request json.RawMessage
	Error   string
}

// AddExecution stores a new execution as queued.
func (t *Tx) AddExecution(e Execution) error {
	return t.exec(`
		INSERT INTO executions (id, deployment_id, blueprint_id, workflow_id, status, dry_run, created_at, created_by, sealed_request, sealed_error,
			schedule_id, scheduled_for)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		e.ID, e.DeploymentID, e.BlueprintID, e.WorkflowID, Queued, e.DryRun, now(), t.store.author,
		sealed(t.store, &e.Request), sealed(t.store, &e.Error), e.ScheduleID, optionalTime(e.ScheduledFor))
}

// StartExecution starts a queued or ended execution; a cancel that came first stands.
func (t *Tx) StartExecution(e Execution) error {
	return t.exec(`
		UPDATE executions SET status = CASE WHEN status = $1 OR ended_at IS NOT NULL THEN $2 ELSE status END,
			started_at = coalesce(started_at, $3), ended_at = NULL, blueprint_id = $4, sealed_request = $5, sealed_error = $6
		WHERE id = $7`,
		Queued, Started, now(), e.BlueprintID, sealed(t.store, &e.Request), sealed(t.store, new(string)), e.ID)
}

// RequeueExecution puts a promised execution that never started back in its place in the queue.
func (t *Tx) RequeueExecution(id string) error {
	return t.exec(`
		UPDATE executions SET status = $1, ended_at = NULL WHERE id = $2 AND started_at IS NULL AND ended_at IS NOT NULL
		AND EXISTS (SELECT 1 FROM promises WHERE execution_id = $2)`, Queued, id)
}

// CancelExecution raises an active execution's status to a level of cancelling. It never lowers it.
// No server takes the execution up again.
func (t *Tx) CancelExecution(id string, level Status) error {
	if err := t.DeletePromise(id); err != nil {
		return err
	}
	for _, lower := range activeStatuses[:slices.Index(activeStatuses, level)] {
		if err := t.exec(`UPDATE executions SET status = $1 WHERE id = $2 AND status = $3`, level, id, lower); err != nil {
			return err
		}
	}
	return nil
}

// EndExecution ends an execution, unless it has ended already, and withdraws its questions.
func (t *Tx) EndExecution(id string, status Status, failure string) error {
	if err := t.exec(`UPDATE approvals SET status = $1 WHERE execution_id = $2 AND status = 'pending'`, Withdrawn, id); err != nil {
		return err
	}
	return t.exec(`UPDATE executions SET status = $1, ended_at = $2, sealed_error = $3 WHERE id = $4 AND ended_at IS NULL`,
		status, now(), sealed(t.store, &failure), id)
}

const selectExecutions = `
	SELECT id, deployment_id, blueprint_id, workflow_id, status, dry_run, created_at, started_at, ended_at,
		created_by, sealed_request, sealed_error, schedule_id, scheduled_for FROM executions`

func (s *Store) scanExecution(rows *sql.Rows, e *Execution) error {
	return rows.Scan(&e.ID, &e.DeploymentID, &e.BlueprintID, &e.WorkflowID, &e.Status, &e.DryRun, timeColumn{&e.CreatedAt},
		timeColumn{&e.StartedAt}, timeColumn{&e.EndedAt}, &e.CreatedBy, sealed(s, &e.Request), sealed(s, &e.Error),
		&e.ScheduleID, timeColumn{&e.ScheduledFor})
}

// Execution returns one execution.
func (s *Store) Execution(id string) (Execution, error) {
	return one(s.readers, &NotFoundError{"execution", id}, s.scanExecution, selectExecutions+` WHERE id = $1`, id)
}

// ActiveExecutions lists, oldest first, the executions that have not ended, of one deployment or of all for "".
func (s *Store) ActiveExecutions(deploymentID string) ([]Execution, error) {
	return all(s.readers, s.scanExecution,
		selectExecutions+` WHERE `+matching("deployment_id", deploymentID)+` AND ended_at IS NULL ORDER BY number`, deploymentID)
}

// QueuedBefore lists, nearest first, the ids of a deployment's executions that were queued before one, which may be yet to come.
func (s *Store) QueuedBefore(deploymentID, executionID string) ([]string, error) {
	return all(s.readers, column[string], `
		SELECT id FROM executions WHERE deployment_id = $1 AND ended_at IS NULL AND started_at IS NULL
		AND number < coalesce((SELECT number FROM executions WHERE id = $2), number + 1) ORDER BY number DESC`, deploymentID, executionID)
}

// ExecutionStatus returns where an execution stands, and decrypts nothing.
func (s *Store) ExecutionStatus(id string) (Status, error) {
	status, err := one(s.readers, &NotFoundError{"execution", id}, column[string], `SELECT status FROM executions WHERE id = $1`, id)
	return Status(status), err
}

// LastCutShort returns the deployment's execution that last ended with a step still running.
func (s *Store) LastCutShort(deploymentID string) (Execution, error) {
	return one(s.readers, &NotFoundError{"unfinished execution of deployment", deploymentID}, s.scanExecution,
		selectCutShort+` ORDER BY ended_at DESC LIMIT 1`, deploymentID)
}

// CutShort lists a deployment's executions that ended with an operation still running.
func (s *Store) CutShort(deploymentID string) ([]Execution, error) {
	return all(s.readers, s.scanExecution, selectCutShort+` ORDER BY ended_at`, deploymentID)
}

const selectCutShort = selectExecutions + ` WHERE deployment_id = $1 AND ended_at IS NOT NULL
	AND EXISTS (SELECT 1 FROM journal WHERE execution_id = executions.id AND journal.status = 'running')`

// ExecutionsEndedAfter lists the other executions of an execution's deployment that ended later than it did.
func (s *Store) ExecutionsEndedAfter(e Execution) ([]Execution, error) {
	return all(s.readers, s.scanExecution,
		selectExecutions+` WHERE deployment_id = $1 AND ended_at > $2 ORDER BY ended_at`, e.DeploymentID, e.EndedAt.UnixMilli())
}
