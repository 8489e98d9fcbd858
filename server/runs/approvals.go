package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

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
	status, err = m.engine.Store().ApprovalStatus(id)
	if err != nil {
		return err
	}
	return &engine.Fault{Code: engine.CodeConflict, Message: fmt.Sprintf("the question no longer waits: it was %s", status)}
}

// ask keeps a question in the store until someone answers it, or the manager's patience ends.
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
	waiting, settled := context.WithTimeout(ctx, m.Patience)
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
	expired := errors.Is(waiting.Err(), context.DeadlineExceeded) && ctx.Err() == nil
	settled()
	caller.Wait()
	r.write("withdraw a question", func(tx *store.Tx) error {
		_, err := tx.SettleApproval(approval.ID, store.Withdrawn)
		return err
	})
	status, err := s.ApprovalStatus(approval.ID)
	if expired && status == store.Withdrawn {
		return false, fmt.Errorf("%w: nobody answered within %s", run.ErrDeclined, m.Patience)
	}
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
