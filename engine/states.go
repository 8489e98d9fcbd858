package engine

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

// StateVersion describes one kept Terraform state.
type StateVersion struct {
	Version      int64  `json:"version"`
	DeploymentID string `json:"deployment_id"`
	NodeID       string `json:"node_id"`
	InstanceID   string `json:"instance_id"`
	Serial       int64  `json:"serial"`
	Lineage      string `json:"lineage"`
	Resources    int    `json:"resources"`
	Checkpoint   bool   `json:"checkpoint"`
	CreatedAt    Time   `json:"created_at"`
	CreatedBy    string `json:"created_by"`
}

// StateVersions lists kept states, oldest first, those of deleted deployments
// too. The node may also be an instance. An empty name means all.
func (e *Engine) StateVersions(deploymentID, node string) ([]StateVersion, error) {
	stored, err := e.store.StateVersions(deploymentID)
	if err == nil && len(stored) == 0 {
		err = e.checkDeploymentFilter(deploymentID)
	}
	stored = slices.DeleteFunc(stored, func(v store.StateVersion) bool { return node != "" && v.NodeID != node && v.InstanceID != node })
	return convert(stored, func(v store.StateVersion) StateVersion {
		return StateVersion{v.ID, v.DeploymentID, v.NodeID, v.InstanceID, v.Serial, v.Lineage, v.Resources, v.Checkpoint, Time(v.CreatedAt), v.CreatedBy}
	}), err
}

// KeptState returns one of a node's kept states, or its newest for version 0.
func (e *Engine) KeptState(deploymentID, node string, version int64) ([]byte, error) {
	versions, err := e.StateVersions(deploymentID, node)
	if err != nil {
		return nil, err
	}
	for _, kept := range slices.Backward(versions) {
		if kept.Version == version || version == 0 {
			return e.store.StateData(kept.Version)
		}
	}
	if version == 0 {
		return nil, fmt.Errorf("no state is kept for node %q of deployment %q", node, deploymentID)
	}
	return nil, fmt.Errorf("node %q has no state version %d; see: terrace state list -d %s %s", node, version, deploymentID, node)
}

// NodeTask asks for a plugin's own task on one node that has state.
type NodeTask struct {
	// Node is a node with one instance, or an instance.
	Node string `json:"node,omitzero"`
	// Name is what the execution is called.
	Name   string      `json:"name,omitzero"`
	Task   string      `json:"task,omitzero"`
	Inputs value.Value `json:"inputs,omitzero"`
	// Unreviewed marks a task that can change resources without showing a plan, which no guard can allow.
	Unreviewed bool `json:"unreviewed,omitzero"`
}

// RunTask runs a task under the deployment's lock, and returns its value unmasked.
// A target's blueprint file is stored first.
func (e *Engine) RunTask(target Target, task NodeTask, control Control) (returned value.Value, err error) {
	ctx := control.Signals.Interrupt
	if target.DeploymentID == "" {
		a, err := e.takeAim(ctx, target)
		if target.DeploymentID = a.DeploymentID; err != nil {
			return returned, err
		}
	}
	t := e.newTurn(target.DeploymentID, task.Name, control)
	report, err := t.take(func() (*run.Report, error) {
		d, err := t.current(ctx, target)
		if err != nil {
			return nil, err
		}
		i, err := soleInstance(d, task.Node)
		if err != nil {
			return nil, err
		}
		guards := i.Current().Node.Guards
		if task.Unreviewed && (i.Facts().Protected || guards.CheckDestroy || len(guards.PlanChecks) > 0) {
			return nil, fmt.Errorf("node %q has guards (protect, check_destroy or plan_checks), which this command would bypass; use terrace apply", i.NodeID)
		}
		return t.run(d, request{}, func(r *run.Run) (err error) {
			returned, err = workflow.Task(r, i, task.Task, task.Inputs, task.Unreviewed)
			return err
		})
	})
	if err != nil {
		return returned, fmt.Errorf("%w%s", err, report.ErrorDetails())
	}
	return returned, nil
}

func soleInstance(d *deploy.Deployment, node string) (*deploy.Instance, error) {
	filter := workflow.Filter{NodeIDs: []string{node}}
	if d.Instance(node) != nil {
		filter = workflow.Filter{InstanceIDs: []string{node}}
	}
	selected, err := filter.Select(d)
	if err != nil {
		return nil, err
	}
	var ids []string
	for i := range selected {
		ids = append(ids, i.ID)
	}
	if len(ids) != 1 {
		return nil, fmt.Errorf("node %q has %d instances; name one: %s", node, len(ids), run.Enumerate(ids))
	}
	i := d.Instance(ids[0])
	if !i.Current().Traits.Previews() {
		return nil, fmt.Errorf("node %q is a %s, not a module", node, i.Current().Node.Type)
	}
	return i, nil
}
