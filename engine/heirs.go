package engine

import (
	"context"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// heirs searches the deployment that owns another, and the other deployments of the command
// and of the repository. It is nil if there are none, or if the owner's run has searched already.
func (e *Engine) heirs(ctx context.Context, id string, control Control) workflow.Heirs {
	if control.Owner != "" {
		return nil
	}
	root, rootErr := e.rootOf(id)
	others := e.siblings(root, control.Batch)
	if root != id {
		others = append(others, Target{DeploymentID: root})
	}
	if len(others) == 0 && rootErr == nil {
		return nil
	}
	return func(locations []string, found workflow.Inheritance) {
		found.Doubt(id, locations, rootErr)
		for _, other := range others {
			d, spots, err := e.whereabouts(ctx, other)
			found.Doubt(other.DeploymentID, locations, err)
			suspects := workflow.Suspect(spots, locations, func(spot deploy.Spot) bool { return spot.DeploymentID != id })
			if len(suspects) == 0 {
				continue
			}
			err = e.newReading(d.ID, control).read(d, func(r *run.Run) error { return workflow.FindHeirs(r, suspects, found) })
			for _, possible := range suspects {
				found.Doubt(d.ID, possible, err)
			}
		}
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
