package engine

import (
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
		if _, err := e.buryIfDead(execution); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) buryIfDead(execution store.Execution) (buried bool, _ error) {
	if _, ours := e.running.Load(execution.ID); ours || !execution.Status.Active() {
		return false, nil
	}
	if alive, _ := e.locks.Held(presenceLock(execution.ID)); alive {
		return false, nil
	}
	if _, err := e.store.Promise(execution.ID); err == nil && e.config.Serving {
		return false, nil // it is about to be taken over
	}
	return true, e.bury(execution)
}

// examined returns one execution, ended if its engine has died.
func (e *Engine) examined(id string) (store.Execution, error) {
	execution, err := e.store.Execution(id)
	if err != nil {
		return execution, err
	}
	if buried, err := e.buryIfDead(execution); !buried || err != nil {
		return execution, err
	}
	return e.store.Execution(id)
}

// diedText starts the error of an execution that was found dead.
const diedText = "its terrace process died"

// bury looks inside the transaction, which keeps a resume from starting between the look and the write.
func (e *Engine) bury(execution store.Execution) error {
	return e.store.Write(func(tx *store.Tx) error {
		if alive, err := e.locks.Held(presenceLock(execution.ID)); alive || err != nil {
			return err
		}
		if execution.StartedAt.IsZero() && execution.Status != store.Queued {
			return tx.EndExecution(execution.ID, store.Cancelled, "it never started")
		}
		doubts, err := e.describeDoubts(execution)
		if err != nil {
			return err
		}
		return tx.EndExecution(execution.ID, store.Failed, strings.TrimSuffix(diedText+"; "+doubts, "; "))
	})
}

func (e *Engine) describeDoubts(execution store.Execution) (string, error) {
	journal, err := e.store.Journal(execution.ID)
	steps, _ := run.InDoubt(journal, e.config.Plugins)
	if len(steps) == 0 {
		return "", err
	}
	return "in doubt: " + strings.Join(steps, "; "), err
}

// cutShort returns the execution whose doubts a deployment still has, if any.
// Runs that only looked, or failed, do not settle them.
func (e *Engine) cutShort(deploymentID string) (last store.Execution, found bool, err error) {
	if err := e.buryDead(deploymentID); err != nil {
		return last, false, err
	}
	if last, err = e.store.LastCutShort(deploymentID); store.IsNotFound(err) {
		return last, false, nil
	} else if err != nil {
		return last, false, err
	}
	later, err := e.store.ExecutionsEndedAfter(last)
	return last, err == nil && last.Status != store.Completed && !slices.ContainsFunc(later, settles), err
}

// doubtsOf describes what an earlier run left in doubt, if anything.
func (e *Engine) doubtsOf(deploymentID, currentID string) (string, error) {
	last, found, err := e.cutShort(deploymentID)
	if !found {
		return "", err
	}
	doubts, err := e.describeDoubts(last)
	if last.ID == currentID {
		return "this execution was cut short; " + doubts, err
	}
	return fmt.Sprintf("the last %s was cut short; %s", last.WorkflowID, doubts), err
}

// unsafeSteps returns the operations in doubt that may not simply run again, in components too.
func (e *Engine) unsafeSteps(execution store.Execution) ([]string, error) {
	journal, err := e.store.Journal(execution.ID)
	if err != nil {
		return nil, err
	}
	_, unsafe := run.InDoubt(journal, e.config.Plugins)
	components, err := e.componentsOf(execution.DeploymentID)
	if err != nil {
		return nil, err
	}
	for _, component := range components {
		var steps []string
		last, found, err := e.cutShort(component)
		// A component's run begins after its owner's, which also keeps this from looping.
		if found && last.CreatedAt.After(execution.CreatedAt) {
			steps, err = e.unsafeSteps(last)
		}
		if err != nil {
			return nil, err
		}
		unsafe = append(unsafe, steps...)
	}
	return unsafe, nil
}

func settles(execution store.Execution) bool {
	return execution.Status == store.Completed && resumable(execution)
}

// latest reads a deployment's history from its end, and only as far as it must.
func (e *Engine) latest(deploymentID string, suits func(store.Execution) bool) (last store.Execution, _ error) {
	for page := (store.Recent{DeploymentID: deploymentID, Limit: 8}); ; page.Skip, page.Limit = page.Skip+page.Limit, page.Limit*4 {
		executions, err := e.store.RecentExecutions(page)
		if at := slices.IndexFunc(executions, suits); at >= 0 {
			return executions[at], nil
		}
		if page.Skip == 0 && len(executions) > 0 {
			last = executions[0]
		}
		if err == nil && last.ID == "" {
			err = fmt.Errorf("deployment %q has no executions", deploymentID)
		}
		if err != nil || len(executions) < page.Limit {
			return last, err
		}
	}
}
