package store

import (
	"database/sql"
	"encoding/json"
	"time"
)

// ApprovalStatus is where a question stands. Only a pending one changes.
type ApprovalStatus string

// The statuses of an approval.
const (
	Pending  ApprovalStatus = "pending"
	Approved ApprovalStatus = "approved"
	Declined ApprovalStatus = "declined"
	// Withdrawn is for a question whose run no longer waits.
	Withdrawn ApprovalStatus = "withdrawn"
)

// Approval is a question that a run has put to people.
type Approval struct {
	ID, ExecutionID, DeploymentID string
	CreatedAt                     time.Time
	Status                        ApprovalStatus
	AnsweredBy                    string
	Question                      json.RawMessage
}

// AddApproval stores a question as pending.
func (t *Tx) AddApproval(a Approval) error {
	return t.exec(`INSERT INTO approvals VALUES ($1, $2, $3, $4, '', $5)`, a.ID, a.ExecutionID, now(), Pending, sealed(t.store, &a.Question))
}

// SettleApproval gives a pending approval its last status, and reports whether it was still pending.
func (t *Tx) SettleApproval(id string, status ApprovalStatus) (bool, error) {
	return t.changes(`UPDATE approvals SET status = $1, answered_by = $2 WHERE id = $3 AND status = 'pending'`, status, t.store.author, id)
}

const selectApprovals = `
	SELECT a.id, execution_id, deployment_id, a.created_at, a.status, answered_by, sealed_question
	FROM approvals a JOIN executions e ON e.id = execution_id`

func (s *Store) scanApproval(rows *sql.Rows, a *Approval) error {
	return rows.Scan(&a.ID, &a.ExecutionID, &a.DeploymentID, timeColumn{&a.CreatedAt}, &a.Status, &a.AnsweredBy, sealed(s, &a.Question))
}

// Approval returns one approval.
func (s *Store) Approval(id string) (Approval, error) {
	return one(s.readers, &NotFoundError{"approval", id}, s.scanApproval, selectApprovals+` WHERE a.id = $1`, id)
}

// ApprovalStatus returns where an approval stands, and decrypts nothing.
func (s *Store) ApprovalStatus(id string) (ApprovalStatus, error) {
	status, err := one(s.readers, &NotFoundError{"approval", id}, column[string], `SELECT status FROM approvals WHERE id = $1`, id)
	return ApprovalStatus(status), err
}

// PendingApprovals lists the questions that wait in a deployment, or in all for "", oldest first.
func (s *Store) PendingApprovals(deploymentID string) ([]Approval, error) {
	return all(s.readers, s.scanApproval,
		selectApprovals+` WHERE `+matching("deployment_id", deploymentID)+` AND a.status = 'pending' ORDER BY a.created_at`, deploymentID)
}

// CountPendingApprovals counts the questions that wait in all deployments, and decrypts nothing.
func (s *Store) CountPendingApprovals() (int, error) {
	return one(s.readers, &NotFoundError{}, column[int], `SELECT count(*) FROM approvals WHERE status = 'pending'`)
}

// ApprovalsOf lists all the questions of an execution, oldest first.
func (s *Store) ApprovalsOf(executionID string) ([]Approval, error) {
	return all(s.readers, s.scanApproval, selectApprovals+` WHERE execution_id = $1 ORDER BY a.created_at`, executionID)
}
