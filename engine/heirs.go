package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// heirs searches the other deployments of the command and of the repository. It is nil if there are none.
func (e *Engine) heirs(ctx context.Context, id string, control Control) workflow.Heirs {
	others := e.siblings(id, control.Batch)
	if len(others) == 0 {
		return nil
	}
	return func(locations []string) map[string]workflow.Heir {
		found := map[string]workflow.Heir{}
		for _, other := range others {
			untold, err := e.findHeirs(ctx, other, locations, control, found)
			for _, location := range untold {
				if found[location].Name == "" {
					found[location] = workflow.Heir{Doubt: fmt.Errorf("deployment %s: %w", other.DeploymentID, err)}
				}
			}
		}
		return found
	}
}

func (e *Engine) siblings(id string, batch *Batch) (others []Target) {
	if batch != nil {
		others = slices.Clone(batch.targets)
	}
	for _, declared := range e.config.Repository.Declared() {
		if e.declared(id) && !slices.ContainsFunc(others, func(other Target) bool { return other.DeploymentID == declared }) {
			others = append(others, Target{DeploymentID: declared})
		}
	}
	return slices.DeleteFunc(others, func(other Target) bool { return other.DeploymentID == id })
}

// findHeirs reads those of a target's backends that may be among locations, and adds their nodes to found.
// With an error it returns the locations of which it cannot tell.
func (e *Engine) findHeirs(ctx context.Context, target Target, locations []string, control Control, found map[string]workflow.Heir) (untold []string, err error) {
	s, places, err := e.whereabouts(ctx, target)
	if err != nil {
		return locations, err
	}
	possible := map[*deploy.Instance][]string{}
	for i, place := range places {
		for _, location := range locations {
			if place.MayBeAt(location) {
				possible[i] = append(possible[i], location)
			}
		}
	}
	suspects := s.Where(func(i *deploy.Instance) bool { return possible[i] != nil })
	if len(suspects) == 0 {
		return nil, nil
	}
	t := e.newReading(s.ID, control)
	report, err := t.take(func() (*run.Report, error) {
		return t.rehearse(s.Deployment, func(r *run.Run) error { return workflow.Locate(r, suspects) })
	})
	for i := range suspects {
		if facts := i.Facts(); facts.Observed {
			found[facts.Location] = workflow.Heir{Name: i.NodeID + " of deployment " + s.ID}
		} else if facts.Location == "" && err != nil {
			untold = append(untold, possible[i]...)
		}
	}
	if len(untold) == 0 {
		return nil, nil
	}
	return untold, fmt.Errorf("%w%s", err, report.ErrorDetails())
}
