package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// heirs searches the other deployments of the command and of the repository.
func (e *Engine) heirs(ctx context.Context, target Target, control Control) workflow.Heirs {
	return func(d *deploy.Deployment, leaving deploy.Set) (map[string]string, error) {
		others, err := e.siblings(d.ID, target.Earlier, control.Batch)
		if err != nil {
			return nil, err
		}
		found := map[string]string{}
		for _, other := range others {
			newcomers, err := e.observeNewcomers(ctx, other, leaving, control)
			if err != nil {
				return nil, fmt.Errorf("cannot tell whether what has left the blueprint has moved to deployment %s: %w", other.DeploymentID, err)
			}
			for i := range newcomers {
				found[i.Facts().Location] = i.NodeID + " of deployment " + other.DeploymentID
			}
		}
		return found, nil
	}
}

func (e *Engine) siblings(id string, earlier *Earlier, batch *Batch) (others []Target, err error) {
	if batch != nil {
		others = slices.Clone(batch.targets)
	}
	for _, declared := range e.config.Repository.Declared() {
		if !e.declared(id) || slices.ContainsFunc(others, func(other Target) bool { return other.DeploymentID == declared }) {
			continue
		}
		other := Target{DeploymentID: declared}
		if earlier != nil && earlier.Of != nil {
			if other.Earlier, err = earlier.Of(declared); err != nil {
				return nil, err
			}
		}
		others = append(others, other)
	}
	return slices.DeleteFunc(others, func(other Target) bool { return other.DeploymentID == id }), nil
}

// observeNewcomers returns those of a target's modules that may be among leaving, and whose backends hold resources.
// A backend that cannot be read from here is not one of those that can.
func (e *Engine) observeNewcomers(ctx context.Context, target Target, leaving deploy.Set, control Control) (deploy.Set, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	s, err := e.point(a)
	if err != nil {
		return nil, err
	}
	suspect, err := e.suspicion(ctx, a, s, leaving)
	if err != nil {
		return nil, err
	}
	newcomers := s.Where(func(i *deploy.Instance) bool {
		return i.Wanted != nil && !i.Facts().Live && i.MayBeStale() && suspect(i)
	})
	if len(newcomers) == 0 {
		return nil, nil
	}
	t := e.newReading(s.ID, control)
	report, err := t.take(func() (*run.Report, error) {
		return t.rehearse(s.Deployment, func(r *run.Run) error { return workflow.Observe(r, newcomers) })
	})
	if report == nil || run.Withheld(err) {
		return nil, err
	}
	return newcomers.Where(func(i *deploy.Instance) bool { return i.Facts().Observed }), nil
}

// suspicion keeps a search from reading every backend of the repository. It passes the nodes that
// have changed since an earlier time or, with none, those with the id or the source of one that has left.
func (e *Engine) suspicion(ctx context.Context, a aim, s shift, leaving deploy.Set) (func(*deploy.Instance) bool, error) {
	signs := map[string]bool{}
	switch {
	case a.Earlier == nil:
		for i := range leaving {
			signs[i.NodeID], signs[s.Code(i.AsInstalled())] = true, true
		}
		delete(signs, "")
		return func(i *deploy.Instance) bool { return signs[i.NodeID] || signs[s.Code(i.Wanted)] }, nil
	case a.Earlier.Address.Path == "":
		return func(*deploy.Instance) bool { return true }, nil
	}
	earlier, err := e.defineEarlier(ctx, a, s.Definition)
	if err != nil {
		return nil, err
	}
	ids, err := s.Differing(earlier, func(string) bool { return false })
	for _, id := range ids {
		signs[id] = true
	}
	return func(i *deploy.Instance) bool { return signs[i.NodeID] }, err
}
