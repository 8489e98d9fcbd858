package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// buryDead ends the executions, of one deployment or all, whose engine has died.
func (e *Engine) buryDead(deploymentID string) error {
	active, err := e.store.ActiveExecutions(deploymentID)
	if err != nil {
		return err
	}
	for _, execution := range active {
		name := presenceLock(execution.ID)
		if alive, _ := e.locks.Held(name); alive {
			continue
		}
		// Looking again inside the transaction keeps a resume from starting between the look and the write.
		err := e.store.Write(func(tx *store.Tx) error {
			if alive, err := e.locks.Held(name); alive || err != nil {
				return err
			}
			doubts, err := e.describeDoubts(execution)
			if err != nil {
				return err
			}
			return tx.EndExecution(execution.ID, store.Failed, strings.TrimSuffix("its terrace process died; "+doubts, "; "))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) describeDoubts(execution store.Execution) (string, error) {
	journal, err := e.store.Journal(execution.ID)
	steps, _ := run.InDoubt(journal, e.config.Plugins)
	if len(steps) == 0 {
		return "", err
	}
	return "in doubt: " + strings.Join(steps, "; "), err
}

// doubtsOf describes what an earlier run left in doubt. Runs that only looked, or failed, do not settle that.
func (e *Engine) doubtsOf(deploymentID, currentID string) (string, error) {
	if err := e.buryDead(deploymentID); err != nil {
		return "", err
	}
	last, err := e.store.LastCutShort(deploymentID)
	if store.IsNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	later, err := e.store.ExecutionsEndedAfter(last)
	if err != nil || last.Status == store.Completed || slices.ContainsFunc(later, settles) {
		return "", err
	}
	doubts, err := e.describeDoubts(last)
	if last.ID == currentID {
		return "this execution was cut short; " + doubts, err
	}
	return fmt.Sprintf("the last %s was cut short; %s", last.WorkflowID, doubts), err
}

func settles(execution store.Execution) bool {
	return execution.Status == store.Completed && resumable(execution)
}

// Choice names an execution: by its id, or as a deployment's latest.
type Choice struct{ ExecutionID, DeploymentID string }

// choose prefers, among a deployment's executions, the latest that suits.
func (e *Engine) choose(c Choice, suits func(store.Execution) bool) (store.Execution, error) {
	if (c.ExecutionID == "") == (c.DeploymentID == "") {
		return store.Execution{}, errors.New("name either an execution, or a deployment with -d")
	}
	if err := e.buryDead(c.DeploymentID); err != nil {
		return store.Execution{}, err
	}
	if c.ExecutionID != "" {
		return e.store.Execution(c.ExecutionID)
	}
	if _, err := e.store.Deployment(c.DeploymentID); err != nil {
		return store.Execution{}, e.suggestDeployment(err)
	}
	executions, err := e.store.Executions(c.DeploymentID)
	if err != nil {
		return store.Execution{}, err
	}
	for _, execution := range slices.Backward(executions) {
		if suits(execution) {
			return execution, nil
		}
	}
	if len(executions) == 0 {
		return store.Execution{}, fmt.Errorf("deployment %q has no executions", c.DeploymentID)
	}
	return executions[len(executions)-1], nil
}

// Cancel asks an execution's own process to end it at a level of cancelling, and returns at once.
func (e *Engine) Cancel(c Choice, level store.Status) (Execution, error) {
	execution, err := e.choose(c, func(x store.Execution) bool { return x.Status.Active() && !x.StartedAt.IsZero() })
	if err != nil {
		return Execution{}, err
	}
	if !execution.Status.Active() {
		return Execution{}, fmt.Errorf("execution %s is not running: it is %s", execution.ID, execution.Status)
	}
	if err := e.store.Write(func(tx *store.Tx) error { return tx.CancelExecution(execution.ID, level) }); err != nil {
		return Execution{}, err
	}
	return e.Execution(Choice{ExecutionID: execution.ID}, Masked)
}

// Resume asks for a failed or cancelled execution to be carried on.
type Resume struct {
	Choice
	// ResetOperations lets the scripts that were in flight run again.
	ResetOperations bool
	// AutoApprove goes on without the questions that the first attempt asked.
	AutoApprove bool
}

func requestOf(execution store.Execution) (asked request, err error) {
	if len(execution.Request) > 0 {
		err = json.Unmarshal(execution.Request, &asked)
	}
	return asked, err
}

func resumable(execution store.Execution) bool {
	asked, err := requestOf(execution)
	return err == nil && !execution.DryRun && (asked.Workflow != nil || asked.Converge != nil || asked.Drift != nil && asked.Drift.Repair)
}

// Resume carries an execution on: what finished stays finished, and the rest runs.
func (e *Engine) Resume(resume Resume, control Control) (*run.Report, error) {
	execution, err := e.choose(resume.Choice, resumable)
	if err != nil {
		return nil, err
	}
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
		if err == nil && asked.Converge != nil {
			err = e.followDefinition(execution, d.DefinitionID)
		}
		if err != nil {
			return nil, err
		}
		return t.run(d, asked, func(r *run.Run) error { return t.perform(r, asked) })
	})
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
	journal, err := e.store.Journal(id)
	if err != nil {
		return request{}, err
	}
	if _, unsafe := run.InDoubt(journal, e.config.Plugins); len(unsafe) > 0 && !resume.ResetOperations {
		return request{}, fmt.Errorf("these operations were in flight, and may have done part of their work: %s; "+
			"to run them again, pass --reset-operations", strings.Join(unsafe, "; "))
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
