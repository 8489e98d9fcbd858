package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

// followWorkflow is the execution that does nothing but follow states.
const followWorkflow = "state follow"

// prepare comes first in every run: it revives what the run may need, and takes in what others have written.
func (t *turn) prepare(r *run.Run) error {
	if err := workflow.Revive(r); err != nil {
		return err
	}
	return t.follow(r)
}

// follow makes nodes follow what was written to their states over HTTP. A node that
// cannot is left for the next run, and is no reason to keep this one from mending it.
func (t *turn) follow(r *run.Run) error {
	if r.Options.DryRun && !r.Preview {
		return nil
	}
	changes, err := t.engine.store.StateChanges(r.Deployment.ID)
	for _, change := range changes {
		if change.Stage == store.ChangeFollowed || r.Deployment.Instance(change.InstanceID) == nil || slices.Contains(t.followed, change.ID) {
			continue
		}
		t.followed = append(t.followed, change.ID)
		switch err := t.followChange(r, change); {
		case err != nil && (run.Withheld(err) || t.execution.WorkflowID == followWorkflow):
			return err
		case err != nil:
			r.Warn(err.Error())
		}
	}
	return err
}

func (t *turn) followChange(r *run.Run, change store.StateChange) error {
	s, i := t.engine.store, r.Deployment.Instance(change.InstanceID)
	published := i.Facts().Runtime.Get("outputs")
	failure := workflow.Follow(r, i)
	if failure != nil {
		failure = fmt.Errorf("node %q does not show what %s has written to its state: %w", i.NodeID, change.CreatedBy, failure)
	}
	if r.Preview || run.Withheld(failure) {
		return failure
	}
	if change.Stage = store.ChangeStuck; failure == nil {
		data, err := s.NewestState(i.ID)
		if err != nil {
			return err
		}
		was, is := change.Outputs, state.Outputs(data)
		if was.IsNull() || is.IsNull() {
			was, is = published, i.Facts().Runtime.Get("outputs")
		}
		differing := differingOutputs(was, is)
		if err := workflow.Desynchronize(r, i, differing); err != nil {
			return err
		}
		change.Stage, change.Outputs = store.ChangeFollowed, value.Strings(differing...)
	}
	return errors.Join(failure, s.Write(func(tx *store.Tx) error {
		if change.Stage == store.ChangeFollowed && change.Outputs.Len() == 0 {
			return tx.DeleteStateChange(change.ID)
		}
		return tx.UpdateStateChange(change)
	}))
}

func differingOutputs(was, is value.Value) []string {
	return slices.DeleteFunc(value.Merge(was, is).Keys(), func(name string) bool { return was.Get(name, "value").Equal(is.Get(name, "value")) })
}

// UnsettledDeployments lists the deployments for which [Engine.SettleStates] has work, among one or all for "".
func (e *Engine) UnsettledDeployments(deploymentID string) ([]string, error) {
	changes, err := e.store.StateChanges(deploymentID)
	ids := map[string]bool{}
	for _, change := range changes {
		if change.Stage != store.ChangeStuck {
			ids[change.DeploymentID] = true
		}
	}
	return slices.Sorted(maps.Keys(ids)), err
}

// Starter queues an order under a caller's name, and returns once it cannot be lost.
type Starter func(caller string, order Order) error

// SettleStates has a deployment's nodes follow what was written to their states and
// is no longer locked, and starts execute_resource for each change of outputs.
// Whatever it does not get to, as when the deployment is busy, stays for the next call.
func (e *Engine) SettleStates(ctx context.Context, deploymentID string, start Starter) error {
	held, err := e.locks.Wait(ctx, "changes-"+deploymentID, "the following of states")
	if err != nil {
		return err
	}
	defer func() { _ = held.Release() }() // the lock goes with the process in any case
	changes, err := e.store.StateChanges(deploymentID)
	if at := slices.IndexFunc(changes, func(c store.StateChange) bool { return c.Stage == store.ChangeWritten }); at >= 0 {
		followErr := e.For(Caller{Name: changes[at].CreatedBy}).followStates(ctx, deploymentID, changes[at].ID)
		changes, err = e.store.StateChanges(deploymentID)
		err = errors.Join(followErr, err)
	}
	for _, change := range changes {
		if change.Stage == store.ChangeFollowed {
			err = errors.Join(err, e.announce(change, start))
		}
	}
	return err
}

// followStates runs for a change, which becomes stuck if the run fails before it comes to that.
func (e *Engine) followStates(ctx context.Context, deploymentID string, changeID int64) error {
	signals := run.NewSignals()
	defer context.AfterFunc(ctx, func() { signals.Raise(store.ForceCancelling) })()
	t := e.newTurn(deploymentID, followWorkflow, Control{Signals: signals})
	_, err := t.take(func() (*run.Report, error) {
		d, err := e.load(deploymentID)
		if err != nil {
			return nil, err
		}
		return t.run(d, request{}, func(*run.Run) error { return nil })
	})
	if is[*BusyError](err) || ctx.Err() != nil {
		return nil
	}
	if err != nil {
		err = errors.Join(err, e.store.Write(func(tx *store.Tx) error { return tx.SetStateChangeAside(changeID) }))
	}
	return err
}

// announce forgets the change last, so that a crash in between repeats the workflow and never loses it.
func (e *Engine) announce(change store.StateChange, start Starter) error {
	err := e.startExecuteResource(change, start)
	// A blueprint that refuses the workflow would refuse it every time.
	if err != nil && FaultOf(err).Code != CodeInvalid {
		return err
	}
	return errors.Join(err, e.store.Write(func(tx *store.Tx) error { return tx.DeleteStateChange(change.ID) }))
}

func (e *Engine) startExecuteResource(change store.StateChange, start Starter) error {
	d, err := e.load(change.DeploymentID)
	if err != nil {
		return err
	}
	// A namespace may stand before its name.
	workflows := d.Definition.Revision.Blueprint.Workflows
	names := append([]string{workflow.ExecuteResource}, slices.Sorted(maps.Keys(workflows))...)
	at := slices.IndexFunc(names, func(name string) bool {
		_, err := workflow.Find(d, e.config.Plugins, name)
		return err == nil && (name == workflow.ExecuteResource || strings.HasSuffix(name, "--"+workflow.ExecuteResource))
	})
	if at < 0 {
		return nil // the blueprint has turned it off
	}
	parameters := value.Map().With("node_instance_ids", value.Strings(change.InstanceID)).With("outputs", change.Outputs).With("mark", value.Bool(false))
	return start(change.CreatedBy, Order{
		Action: ActionStart, Target: Target{DeploymentID: d.ID},
		Invocation: Invocation{Workflow: names[at], Parameters: Given{Values: parameters}, AllowCustom: true},
	})
}
