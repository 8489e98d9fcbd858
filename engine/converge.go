package engine

import (
	"context"
	"errors"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// The executions that are not a blueprint's workflows.
const (
	applyWorkflow  = "apply"
	updateWorkflow = "update"
	driftWorkflow  = "drift"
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
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	t := e.newTurn(a.DeploymentID, name, control)
	return t.take(func() (*run.Report, error) {
		s, err := e.point(a)
		if err != nil {
			return nil, err
		}
		// One that exists is stored only once the workflow has accepted the request.
		if s.before == nil {
			if _, err := how.Filter.Select(s.Deployment); err != nil {
				return nil, err
			}
			if err := e.store.Write(s.Save); err != nil {
				return nil, err
			}
		}
		asked := request{Converge: &how}
		return t.run(s.Deployment, asked, func(r *run.Run) error {
			s.announce(r)
			return t.perform(r, asked)
		})
	})
}

// Plan previews what an apply would do. It changes nothing, and the deployment need not exist.
func (e *Engine) Plan(ctx context.Context, target Target, how workflow.Convergence, control Control) (*run.Report, error) {
	return e.preview(ctx, target, control, func(r *run.Run) error { return workflow.Converge(r, how) })
}

// PlanUninstall previews what an uninstall would destroy.
func (e *Engine) PlanUninstall(ctx context.Context, target Target, filter workflow.Filter, control Control) (*run.Report, error) {
	return e.preview(ctx, target, control, func(r *run.Run) error { return workflow.PreviewUninstall(r, filter) })
}

func (e *Engine) preview(ctx context.Context, target Target, control Control, body func(*run.Run) error) (*run.Report, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	// A preview uses the same work directories as a run, so it too needs the lock.
	t := e.newTurn(a.DeploymentID, planWorkflow, control)
	t.preview = true
	return t.take(func() (*run.Report, error) {
		s, err := e.point(a)
		if err != nil {
			return nil, err
		}
		report, err := t.run(s.Deployment, request{}, func(r *run.Run) error {
			s.announce(r)
			return body(r)
		})
		if s.before == nil {
			if cleanErr := e.removeWork(s.ID); cleanErr != nil {
				err = errors.Join(err, cleanErr)
			}
		}
		return report, err
	})
}

// Drift checks a deployment's modules against what exists, and records each one's status.
func (e *Engine) Drift(deploymentID string, check workflow.DriftCheck, control Control) (*run.Report, error) {
	control.Options.Attributes = true
	t := e.newTurn(deploymentID, driftWorkflow, control)
	return t.take(func() (*run.Report, error) {
		d, err := e.load(deploymentID)
		if err != nil {
			return nil, err
		}
		asked := request{Drift: &check}
		return t.run(d, asked, func(r *run.Run) error { return t.perform(r, asked) })
	})
}
