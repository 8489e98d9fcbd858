package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins"
)

// heirs searches a deployment's owners and children, and the other deployments of the command
// and of the repository with theirs. It is nil if there are none.
func (e *Engine) heirs(ctx context.Context, d *deploy.Deployment, control Control) workflow.Heirs {
	root, rootErr := e.rootOf(d.ID)
	others, isParent := e.siblings(root, control.Batch), len(d.Where(hasChild)) > 0
	if root != d.ID {
		others = append(others, Target{DeploymentID: root})
	}
	if len(others) == 0 && !isParent && rootErr == nil {
		return nil
	}
	return func(locations []string) map[string]workflow.Heir {
		found := map[string]workflow.Heir{}
		doubt := func(id string, untold []string, err error) {
			for _, location := range untold {
				if err != nil && found[location].Name == "" {
					found[location] = workflow.Heir{Doubt: fmt.Errorf("deployment %s: %w", id, err)}
				}
			}
		}
		search := func(id string, prospects []deploy.Prospect, err error) {
			doubt(id, locations, err)
			for _, p := range prospects {
				if root != d.ID {
					// This store knows a child's modules, so it lets none that it has applied share their states.
					maps.DeleteFunc(p.Places, func(i *deploy.Instance, _ plugins.Whereabouts) bool { return i.Facts().Live })
				}
				if p.ID != d.ID {
					untold, err := e.findHeirs(id, p, locations, control, found)
					doubt(id, untold, err)
				}
			}
		}
		doubt(d.ID, locations, rootErr)
		if isParent {
			prospects, err := d.Whereabouts(ctx)
			search(d.ID, prospects, err)
		}
		for _, other := range others {
			prospects, err := e.whereabouts(ctx, other)
			search(other.DeploymentID, prospects, err)
		}
		return found
	}
}

// rootOf returns the deployment that owns another through components, or else that one itself.
func (e *Engine) rootOf(id string) (string, error) {
	owner, err := e.store.Consumer(id, deploy.ComponentCause)
	if owner == "" {
		return id, err
	}
	return e.rootOf(owner)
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

// findHeirs reads those backends of a deployment, or of one of its children, that may be among locations,
// and adds their nodes to found. With an error it returns the locations of which it cannot tell.
func (e *Engine) findHeirs(id string, s deploy.Prospect, locations []string, control Control, found map[string]workflow.Heir) (untold []string, err error) {
	possible := map[*deploy.Instance][]string{}
	for i, place := range s.Places {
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
			found[facts.Location] = workflow.Heir{Name: s.Prefix + i.NodeID + " of deployment " + id}
		} else if facts.Location == "" && err != nil {
			untold = append(untold, possible[i]...)
		}
	}
	if len(untold) == 0 {
		return nil, nil
	}
	return untold, fmt.Errorf("%w%s", err, report.ErrorDetails())
}
