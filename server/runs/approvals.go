package runs

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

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

func approvalFrom(stored store.Approval) (Approval, error) {
	approval := Approval{
		ID: stored.ID, ExecutionID: stored.ExecutionID, DeploymentID: stored.DeploymentID, CreatedAt: engine.Time(stored.CreatedAt),
		Status: stored.Status,
	}
	if stored.Status == store.Approved || stored.Status == store.Declined {
		approval.AnsweredBy = engine.Optional(stored.AnsweredBy)
	}
	return approval, json.Unmarshal(stored.Question, &approval.Question)
}

func approvalsFrom(stored []store.Approval, err error) ([]Approval, error) {
	approvals := make([]Approval, len(stored))
	for at := 0; at < len(stored) && err == nil; at++ {
		approvals[at], err = approvalFrom(stored[at])
	}
	return approvals, err
}

// Approvals lists the questions that wait in a deployment, or in all for "", oldest first.
func (m *Manager) Approvals(deploymentID string) ([]Approval, error) {
	return approvalsFrom(m.engine.Store().PendingApprovals(deploymentID))
}

// ApprovalsOf lists an execution's questions, answered or not.
func (m *Manager) ApprovalsOf(executionID string) ([]Approval, error) {
	return approvalsFrom(m.engine.Store().ApprovalsOf(executionID))
}

// Approval returns one question.
func (m *Manager) Approval(id string) (Approval, error) {
	stored, err := m.engine.Store().Approval(id)
	if err != nil {
		return Approval{}, err
	}
	return approvalFrom(stored)
}

// Answer settles a question, whichever server's run has asked it. The first answer stands.
func (m *Manager) Answer(who, id string, yes bool) error {
	status, settled := store.Declined, false
	if yes {
		status = store.Approved
	}
	err := m.engine.Store().As(who).Write(func(tx *store.Tx) (err error) {
		settled, err = tx.SettleApproval(id, status)
		return err
	})
	if settled || err != nil {
		return err
	}
	approval, err := m.Approval(id)
	if err != nil {
		return err
	}
	return &engine.Fault{Code: engine.CodeConflict, Message: fmt.Sprintf("the question no longer waits: it was %s", approval.Status)}
}

// ask keeps a question in the store until someone answers it.
func (r *Run) ask(ctx context.Context, question run.Question) (bool, error) {
	m, executions := r.manager, r.Executions()
	s := m.engine.Store()
	shared := question
	if r.Options.ShowSensitive {
		shared = withoutValues(question)
	}
	text, err := json.Marshal(shared)
	if err != nil {
		return false, err
	}
	approval := store.Approval{ID: uuid.NewString(), ExecutionID: executions[len(executions)-1].ID, Question: text}
	if err := s.Write(func(tx *store.Tx) error { return tx.AddApproval(approval) }); err != nil {
		return false, err
	}
	waiting, settled := context.WithCancel(ctx)
	var caller sync.WaitGroup
	if ask := r.Observer.Ask; ask != nil {
		caller.Go(func() {
			if yes, err := ask(waiting, question); err == nil && waiting.Err() == nil && m.Answer(r.Who, approval.ID, yes) == nil {
				settled()
			}
		})
	}
	run.Poll(waiting.Done(), func() {
		if status, err := s.ApprovalStatus(approval.ID); err == nil && status != store.Pending {
			settled()
		}
	})
	settled()
	caller.Wait()
	r.write("withdraw a question", func(tx *store.Tx) error {
		_, err := tx.SettleApproval(approval.ID, store.Withdrawn)
		return err
	})
	status, err := s.ApprovalStatus(approval.ID)
	return status == store.Approved, err
}

// withoutValues is what others may see of a question whose secrets are in clear.
func withoutValues(question run.Question) run.Question {
	bare := run.Question{Prompt: question.Prompt}
	for _, node := range question.Nodes {
		entry := run.NodeReport{NodeID: node.NodeID, InstanceID: node.InstanceID, Status: node.Status, Counts: node.Counts, Resources: []run.Resource{}}
		entry.Notes = []string{"the details are shown only where the run was started, with --show-sensitive"}
		bare.Nodes = append(bare.Nodes, entry)
	}
	return bare
}
