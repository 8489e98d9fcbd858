package runs

import (
	"encoding/json"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Records reads the questions and reports that runs have left in the store, masked for the engine's caller.
type Records struct{ Engine *engine.Engine }

// Approval is a question that a run has put to people. Its values are masked.
type Approval struct {
	ID           string               `json:"id"`
	ExecutionID  string               `json:"execution_id"`
	DeploymentID string               `json:"deployment_id"`
	CreatedAt    engine.Time          `json:"created_at"`
	Status       store.ApprovalStatus `json:"status"`
	AnsweredBy   engine.Optional      `json:"answered_by"`
	run.Question
}

func (r Records) approvalFrom(stored store.Approval) (Approval, error) {
	approval := Approval{
		ID: stored.ID, ExecutionID: stored.ExecutionID, DeploymentID: stored.DeploymentID, CreatedAt: engine.Time(stored.CreatedAt),
		Status: stored.Status,
	}
	if stored.Status == store.Approved || stored.Status == store.Declined {
		approval.AnsweredBy = engine.Optional(stored.AnsweredBy)
	}
	if err := json.Unmarshal(stored.Question, &approval.Question); err != nil {
		return Approval{}, err
	}
	return approval, r.Engine.Remask(stored.DeploymentID, approval.Nodes)
}

func (r Records) approvalsFrom(stored []store.Approval, err error) ([]Approval, error) {
	approvals := make([]Approval, len(stored))
	for at := 0; at < len(stored) && err == nil; at++ {
		approvals[at], err = r.approvalFrom(stored[at])
	}
	return approvals, err
}

// Approvals lists the questions that wait in a deployment, or in all for "", oldest first.
func (r Records) Approvals(deploymentID string) ([]Approval, error) {
	return r.approvalsFrom(r.Engine.Store().PendingApprovals(deploymentID))
}

// ApprovalsOf lists an execution's questions, answered or not.
func (r Records) ApprovalsOf(executionID string) ([]Approval, error) {
	return r.approvalsFrom(r.Engine.Store().ApprovalsOf(executionID))
}

// Approval returns one question.
func (r Records) Approval(id string) (Approval, error) {
	stored, err := r.Engine.Store().Approval(id)
	if err != nil {
		return Approval{}, err
	}
	return r.approvalFrom(stored)
}

// Report returns how an execution that a server ran ended.
func (r Records) Report(executionID string) (ended engine.Outcome, err error) {
	data, err := r.Engine.Store().Report(executionID)
	if err == nil {
		err = json.Unmarshal(data, &ended)
	}
	if err == nil {
		err = r.Engine.RemaskOutcome(ended.Report.DeploymentID, &ended)
	}
	return ended, err
}
