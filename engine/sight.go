package engine

import (
	"context"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// whereabouts reads a target, and tells where its states can be. It needs none of the target's secrets.
func (e *Engine) whereabouts(ctx context.Context, target Target) (*deploy.Deployment, []deploy.Spot, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	s, next, err := e.draft(a)
	if err == nil && next != s.before {
		err = s.Retarget(next)
	}
	if err != nil {
		return nil, nil, err
	}
	spots, err := s.Whereabouts(ctx)
	return s.Deployment, spots, err
}

// Sight reads the backends of a target, whose inputs may be unknown in part, and stores nothing.
// The capabilities are those that the states give it, if the sight is whole.
func (e *Engine) Sight(ctx context.Context, target Target, control Control) (sight workflow.Sight, capabilities value.Value, err error) {
	d, spots, err := e.whereabouts(ctx, target)
	if err != nil || len(spots) == 0 {
		return workflow.Sight{Untold: err}, capabilities, nil //nolint:nilerr // whatever runs the target fails with it
	}
	err = e.newReading(d.ID, control).read(d, func(r *run.Run) (err error) {
		if sight, err = workflow.Survey(r); sight.Whole && err == nil {
			capabilities, sight.Untold = d.Capabilities()
			sight.Whole = sight.Untold == nil
		}
		return err
	})
	return sight, capabilities, err
}
