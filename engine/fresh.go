package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// Batch is what the runs of one command on several deployments know of each other. The zero value is ready for use.
type Batch struct {
	targets []Target
	// planned holds, by id, each deployment as its plan has left it in memory.
	planned sync.Map
	// differing holds the ids of the deployments that are not as they were earlier.
	differing sync.Map
	// spellings holds, by id, what [Engine.spellings] has found.
	spellings sync.Map
}

// PlannedCapabilities returns what a deployment would offer after the plan that was made of it in the batch.
func (b *Batch) PlannedCapabilities(deploymentID string) value.Value {
	if planned, ok := b.planned.Load(deploymentID); ok {
		if capabilities, err := planned.(*deploy.Deployment).Capabilities(); err == nil {
			return capabilities
		}
	}
	return value.Unknown()
}

// fresh returns a deployment, in memory, in which the instances that needed
// chooses are as their own backends have them now. It reports whether it read any.
func (e *Engine) fresh(id string, needed func(*deploy.Deployment) deploy.Set, control Control) (_ *deploy.Deployment, observed bool, err error) {
	t := e.newReading(id, control)
	d, err := t.current(control.Signals.Interrupt, Target{DeploymentID: id})
	if err != nil {
		return nil, false, err
	}
	read := needed(d)
	stale := read.Where((*deploy.Instance).MayBeStale)
	if d.Providers = e.providersOf(id, t.control); e.wary || len(stale)+len(read.Where(workflow.Revivable)) == 0 {
		return d, false, nil
	}
	err = t.read(d, func(r *run.Run) error { return workflow.Observe(r, stale) })
	// A run on this machine is bringing the stored values up to date.
	if _, busy := errors.AsType[*BusyError](err); busy && !d.CreatedAt.IsZero() {
		return d, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("reading the states of %s: %w", id, err)
	}
	return d, true, nil
}

// readBy returns the instances whose runtime properties a section's values read.
func readBy(section section) func(*deploy.Deployment) deploy.Set {
	return func(d *deploy.Deployment) deploy.Set {
		read := deploy.Set{}
		scope := deploy.Scope{Blind: true, Runtime: func(i *deploy.Instance) value.Value {
			read[i] = true
			return value.Unknown()
		}}
		for _, output := range section(d.Definition.Bound) {
			_, _ = d.Evaluate(output.Value, scope) // the real evaluation reports errors
		}
		return read
	}
}

// providersOf returns how one run finds the deployments whose capabilities it reads.
func (e *Engine) providersOf(consumerID string, control Control) func(string) (*deploy.Deployment, error) {
	var mu sync.Mutex
	observed := map[string]*deploy.Deployment{}
	return func(id string) (*deploy.Deployment, error) {
		if control.Batch != nil {
			if planned, ok := control.Batch.planned.Load(id); ok {
				return planned.(*deploy.Deployment), nil
			}
		}
		// An owner is busy, and in a preview may not be stored.
		if owner := e.asOwner(control.Owner, id); owner != nil {
			return owner, nil
		}
		// A component changes in the course of its owner's run.
		components, err := e.componentsOf(consumerID)
		if err != nil || id == consumerID || slices.Contains(components, id) {
			d, loadErr := e.load(id)
			return d, errors.Join(err, loadErr)
		}
		mu.Lock()
		defer mu.Unlock()
		if observed[id] != nil {
			return observed[id], nil
		}
		d, read, err := e.fresh(id, readBy(capabilities), control)
		if read || err == nil && e.declared(id) {
			observed[id] = d
		}
		return d, err
	}
}

// rehearse runs body in a preview, and leaves no work directory for a deployment that does not exist.
func (t *turn) rehearse(d *deploy.Deployment, body func(*run.Run) error) (*run.Report, error) {
	report, err := t.run(d, request{}, body)
	if d.CreatedAt.IsZero() {
		if cleanErr := t.engine.removeWork(d.ID); cleanErr != nil {
			err = errors.Join(err, cleanErr)
		}
	}
	return report, err
}

// Look runs a task that only reads on each chosen module of a target, and returns
// its values by node. Nothing is stored, and the deployment need not exist.
func (e *Engine) Look(ctx context.Context, target Target, task LookTask, control Control) (value.Value, error) {
	var returned map[string]value.Value
	report, err := e.preview(ctx, task.Name, target, control, func(r *run.Run, _ *workflow.Since) (err error) {
		returned, err = workflow.Look(r, task.Filter, task.Task, task.Inputs, task.Alone)
		return err
	})
	if err != nil {
		return value.Null(), fmt.Errorf("%w%s", err, report.ErrorDetails())
	}
	byNode := func(node string) value.Entry { return value.Entry{Key: node, Value: returned[node]} }
	return value.Map(convert(slices.Sorted(maps.Keys(returned)), byNode)...), nil
}

// LookTask asks for a plugin's own task that changes nothing of a deployment.
type LookTask struct {
	// Name is what the run is called.
	Name   string          `json:"name,omitzero"`
	Task   string          `json:"task,omitzero"`
	Filter workflow.Filter `json:"filter,omitzero"`
	Inputs value.Value     `json:"inputs,omitzero"`
	// Alone marks a task that needs no other module's outputs, so that no backend is read for it.
	Alone bool `json:"alone,omitzero"`
}
