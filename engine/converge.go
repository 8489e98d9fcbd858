package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// The executions that are not a blueprint's workflows.
const (
	applyWorkflow  = "apply"
	updateWorkflow = "update"
	driftWorkflow  = "drift"
	adoptWorkflow  = "adopt"
	planWorkflow   = "plan"
)

// Apply creates or updates a deployment, and converges it.
func (e *Engine) Apply(ctx context.Context, target Target, how workflow.Convergence, control Control) (*run.Report, error) {
	return e.converge(ctx, applyWorkflow, target, how, control)
}

// Update converges a deployment that exists. It installs only what the update adds.
func (e *Engine) Update(ctx context.Context, target Target, how workflow.Convergence, control Control) (*run.Report, error) {
	if _, err := e.store.Deployment(target.DeploymentID); err != nil {
		return nil, e.suggestDeployment(err)
	}
	how.OnlyAdded = true
	if control.Options.DryRun {
		return e.Plan(ctx, target, how, control)
	}
	return e.converge(ctx, updateWorkflow, target, how, control)
}

func (e *Engine) converge(ctx context.Context, name string, target Target, how workflow.Convergence, control Control) (*run.Report, error) {
	return e.move(ctx, name, target, how.Filter, control, func(t *turn, s shift, since *workflow.Since) (*run.Report, error) {
		how.Since, how.Heirs = since, e.heirs(ctx, s.ID, control)
		asked := request{Converge: &how}
		return t.run(s.Deployment, asked, s.announcing(func(r *run.Run) error { return t.perform(r, asked) }))
	})
}

// Adopt creates or updates a deployment, and takes over the states that its modules point to.
func (e *Engine) Adopt(ctx context.Context, target Target, filter workflow.Filter, control Control) (*run.Report, error) {
	return e.move(ctx, adoptWorkflow, target, filter, control, func(t *turn, s shift, _ *workflow.Since) (*run.Report, error) {
		return t.run(s.Deployment, request{}, s.announcing(func(r *run.Run) error { return workflow.Adopt(r, filter) }))
	})
}

// aimed is work on a deployment that has been pointed at a target, under its lock.
type aimed func(*turn, shift, *workflow.Since) (*run.Report, error)

func (e *Engine) withTarget(ctx context.Context, name string, target Target, control Control, preview bool, work aimed) (*run.Report, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	if _, ok := control.Options.ExpectationFor(a.DeploymentID); control.Options.Expected != nil && !ok {
		return nil, fmt.Errorf("the expected plan is not for deployment %q", a.DeploymentID)
	}
	t := e.newTurn(a.DeploymentID, name, control)
	t.preview = preview
	return t.take(func() (*run.Report, error) {
		s, err := e.point(a)
		if err != nil {
			return nil, err
		}
		since, err := e.compare(ctx, a, s, cmp.Or(control.Batch, new(Batch)))
		if err != nil {
			return nil, err
		}
		return work(t, s, since)
	})
}

// move stores a deployment that is new. One that exists is stored only once the workflow has accepted the request.
func (e *Engine) move(ctx context.Context, name string, target Target, filter workflow.Filter, control Control, work aimed) (*run.Report, error) {
	return e.withTarget(ctx, name, target, control, false, func(t *turn, s shift, since *workflow.Since) (*run.Report, error) {
		if err := e.refuseTwins(ctx, s.Deployment, control.Batch); err != nil {
			return nil, err
		}
		if s.before == nil {
			if _, err := filter.Select(s.Deployment); err != nil {
				return nil, err
			}
			if err := e.store.Write(s.Save); err != nil {
				return nil, err
			}
		}
		return work(t, s, since)
	})
}

// Plan previews what an apply would do. It changes nothing, and the deployment need not exist.
func (e *Engine) Plan(ctx context.Context, target Target, how workflow.Convergence, control Control) (*run.Report, error) {
	return e.preview(ctx, planWorkflow, target, control, func(r *run.Run, since *workflow.Since) error {
		if err := e.refuseTwins(ctx, r.Deployment, control.Batch); err != nil {
			return err
		}
		if how.Since, how.Heirs = since, e.heirs(ctx, r.Deployment.ID, control); control.Batch != nil {
			defer control.Batch.planned.Store(r.Deployment.ID, r.Deployment)
		}
		return workflow.Converge(r, how)
	})
}

// PlanUninstall previews what an uninstall would destroy.
func (e *Engine) PlanUninstall(ctx context.Context, target Target, filter workflow.Filter, control Control) (*run.Report, error) {
	return e.preview(ctx, planWorkflow, target, control, func(r *run.Run, _ *workflow.Since) error { return workflow.PreviewUninstall(r, filter) })
}

// preview takes the lock too, because it uses the same work directories as a run.
func (e *Engine) preview(ctx context.Context, name string, target Target, control Control,
	body func(*run.Run, *workflow.Since) error,
) (*run.Report, error) {
	return e.withTarget(ctx, name, target, control, true, func(t *turn, s shift, since *workflow.Since) (*run.Report, error) {
		return t.rehearse(s.Deployment, s.announcing(func(r *run.Run) error { return body(r, since) }))
	})
}

// Drift checks a deployment's modules against what exists, and records each one's
// status. Given a blueprint or inputs, it checks against those and records nothing.
func (e *Engine) Drift(ctx context.Context, target Target, check workflow.DriftCheck, control Control) (*run.Report, error) {
	control.Options.Attributes = true
	if target.Address.Path != "" || !target.Inputs.Values.IsEmpty() {
		if check.Repair {
			return nil, errors.New("--repair works from the stored blueprint and inputs; give only -d")
		}
		return e.PreviewDrift(ctx, target, check, control)
	}
	if target.DeploymentID = cmp.Or(target.DeploymentID, target.BlueprintID); target.DeploymentID == "" {
		return nil, errNoTarget
	}
	t := e.newTurn(target.DeploymentID, driftWorkflow, control)
	return t.take(func() (*run.Report, error) {
		d, err := t.current(ctx, Target{DeploymentID: target.DeploymentID})
		if err != nil {
			return nil, err
		}
		asked := request{Drift: &check}
		return t.run(d, asked, func(r *run.Run) error { return t.perform(r, asked) })
	})
}

// PreviewDrift is a check that records nothing.
func (e *Engine) PreviewDrift(ctx context.Context, target Target, check workflow.DriftCheck, control Control) (*run.Report, error) {
	return e.preview(ctx, driftWorkflow, target, control, func(r *run.Run, _ *workflow.Since) error { return workflow.Drift(r, check) })
}
