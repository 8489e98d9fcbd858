package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Resume asks for a failed or cancelled execution to be carried on.
type Resume struct {
	Choice
	// ResetOperations lets the scripts that were in flight run again.
	ResetOperations bool `json:"reset_operations,omitzero"`
	// AutoApprove goes on without the questions that the first attempt asked.
	AutoApprove bool `json:"auto_approve,omitzero"`
}

func requestOf(execution store.Execution) (asked request, err error) {
	if len(execution.Request) > 0 {
		err = json.Unmarshal(execution.Request, &asked)
	}
	return asked, err
}

func resumable(execution store.Execution) bool {
	asked, err := requestOf(execution)
	return err == nil && !execution.DryRun && !execution.Routine() &&
		(asked.Workflow != nil || asked.Converge != nil || asked.Drift != nil && asked.Drift.Repair)
}

// Resume carries an execution on: what finished stays finished, and the rest runs.
func (e *Engine) Resume(resume Resume, control Control) (*run.Report, error) {
	execution, err := e.choose(resume.Choice, resumable)
	if err != nil {
		return nil, err
	}
	resume.ResetOperations = resume.ResetOperations || control.Options.ResetOperations
	control.Options.ResetOperations = resume.ResetOperations
	t := &turn{engine: e, control: control, execution: execution}
	return t.take(func() (*run.Report, error) {
		asked, err := e.checkResume(execution.ID, resume)
		if err != nil {
			return nil, err
		}
		options := &t.control.Options
		options.Interactive = asked.Options.Interactive && !resume.AutoApprove
		if options.Interactive && control.Observer.Ask == nil {
			if execution.WorkflowID == applyWorkflow {
				return nil, errors.New("this apply asks about each plan; resume it on a terminal, or pass --auto-approve")
			}
			options.Interactive = false
		}
		options.Retries, options.RetryInterval = asked.Options.Retries, asked.Options.RetryInterval
		options.Expected = asked.Options.Expected
		if options.Parallelism == 0 {
			options.Parallelism = asked.Options.Parallelism
		}
		d, err := e.catalog.Load(execution.DeploymentID)
		if err == nil && asked.builds() && e.declared(d.ID) {
			err = e.refuseOutdated(control.Signals.Interrupt, d.ID)
		}
		if err == nil && asked.Converge != nil {
			err = e.followDefinition(execution, d.DefinitionID)
		}
		if err != nil {
			return nil, err
		}
		return t.run(d, asked, func(r *run.Run) error { return t.perform(r, asked) })
	})
}

// refuseOutdated keeps a resume from applying what the repository no longer says.
func (e *Engine) refuseOutdated(ctx context.Context, id string) error {
	a, err := e.takeAim(ctx, Target{DeploymentID: id})
	if err != nil {
		return err
	}
	s, err := e.point(a)
	if err != nil || s.Definition == s.before {
		return err
	}
	ids, err := s.Differing(s.before, func(string) bool { return false })
	for _, node := range s.before.Bound.Nodes {
		if s.Definition.Bound.Node(node.ID) == nil {
			ids = append(ids, node.ID)
		}
	}
	if len(ids) == 0 || err != nil {
		return err
	}
	return fmt.Errorf("the files or inputs of %s have changed since that run began, and a resume would apply the old ones; run: terrace apply -d %s",
		run.Enumerate(ids), id)
}

// followDefinition keeps a resumed apply or update from reporting success for
// a blueprint and inputs other than those that its operations ran with.
func (e *Engine) followDefinition(execution store.Execution, current int64) error {
	journal, err := e.store.Journal(execution.ID)
	switch stored := run.StoredDefinition(journal); {
	case err != nil || stored == current:
		return err
	case stored == 0:
		return fmt.Errorf("execution %s (%s) ended before it stored its blueprint and inputs, and left nothing to resume; run the command again",
			execution.ID, execution.WorkflowID)
	}
	return e.store.Write(func(tx *store.Tx) error { return run.ForgetFinished(tx, execution.ID, journal) })
}

func (e *Engine) checkResume(id string, resume Resume) (request, error) {
	execution, err := e.choose(Choice{ExecutionID: id}, nil)
	switch {
	case err != nil:
		return request{}, err
	case execution.Status != store.Failed && execution.Status != store.Cancelled:
		return request{}, fmt.Errorf("execution %s is %s; only a failed or cancelled one can be resumed", id, execution.Status)
	case !resumable(execution):
		return request{}, fmt.Errorf("execution %s (%s) left nothing to resume; run the command again", id, execution.WorkflowID)
	}
	if err := e.refuseOvertaken(execution); err != nil {
		return request{}, err
	}
	unsafe, err := e.unsafeSteps(execution)
	if err != nil {
		return request{}, err
	}
	if len(unsafe) > 0 && !resume.ResetOperations {
		return request{}, errInFlight(unsafe)
	}
	return requestOf(execution)
}

// refuseOvertaken keeps a resume from skipping work that a later execution has undone.
func (e *Engine) refuseOvertaken(execution store.Execution) error {
	later, err := e.store.ExecutionsEndedAfter(execution)
	if err != nil {
		return err
	}
	for _, other := range later {
		journal, err := e.store.Journal(other.ID)
		if err != nil {
			return err
		}
		if run.MovedStates(journal) {
			return fmt.Errorf("a later %s has changed the deployment; start %s afresh instead", other.WorkflowID, execution.WorkflowID)
		}
	}
	return nil
}
