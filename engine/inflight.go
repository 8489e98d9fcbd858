package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

func errInFlight(steps []string) error {
	return fmt.Errorf("these operations were in flight, and may have done part of their work: %s; "+
		"to run them again, pass --reset-operations", strings.Join(steps, "; "))
}

// builds reports whether a request runs the lifecycle of whatever is not yet installed or up to date.
func (asked request) builds() bool {
	return asked.Converge != nil || asked.Workflow != nil && asked.Workflow.Name == "install"
}

// refuseRepeats holds a fresh run to the rule of a resume: a lifecycle script that was in flight runs again only on request.
func (t *turn) refuseRepeats(d *deploy.Deployment, asked request) error {
	if options := t.control.Options; !asked.builds() || t.preview || options.DryRun || options.ResetOperations {
		return nil
	}
	earlier, err := t.engine.store.CutShort(d.ID)
	if err != nil {
		return err
	}
	var unsettled []string
	for _, execution := range earlier {
		if execution.ID == t.execution.ID {
			continue
		}
		steps, err := t.engine.unsettledSteps(d, execution)
		if err != nil {
			return err
		}
		unsettled = append(unsettled, steps...)
	}
	if len(unsettled) > 0 {
		return errInFlight(unsettled)
	}
	return nil
}

// unsettledSteps returns the lifecycle scripts that an execution left in flight, less those
// whose instance has since been removed, that have been run again, or that a person has waved on.
func (e *Engine) unsettledSteps(d *deploy.Deployment, execution store.Execution) ([]string, error) {
	journal, err := e.store.Journal(execution.ID)
	_, steps := run.InDoubt(journal, e.config.Plugins)
	steps = slices.DeleteFunc(steps, func(step string) bool {
		id, operation := run.SplitStep(step)
		i := d.Instance(id)
		return i == nil || !i.Facts().Installed() || !strings.Contains(operation, "lifecycle.")
	})
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	later, err := e.store.ExecutionsEndedAfter(execution)
	for _, other := range later {
		if asked, _ := requestOf(other); len(steps) == 0 || settles(other) && asked.builds() && asked.Options.ResetOperations {
			return nil, nil
		}
		if journal, err = e.store.Journal(other.ID); err != nil {
			return nil, err
		}
		for _, entry := range journal {
			steps = slices.DeleteFunc(steps, func(step string) bool { return sameOperation(step, entry.Step) })
		}
	}
	return steps, err
}

func sameOperation(a, b string) bool {
	instanceA, operationA := run.SplitStep(a)
	instanceB, operationB := run.SplitStep(b)
	return instanceA == instanceB && operationA == operationB
}
