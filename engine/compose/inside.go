package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// insideTask is a component's [plugins.Traits.InsideTask].
const insideTask = "terrace.component.plan"

// lookInside makes one plan of those of the child's nodes.
func (c *call) lookInside() error {
	plan := new(plugins.Plan)
	c.result.Plan = plan
	defer func() {
		if plan.Waiting != "" {
			c.Instance.Runtime = c.Instance.Runtime.With("capabilities", value.Unknown())
		}
	}()
	m, err := c.made()
	name := c.Inputs.Get("workflow_id").Text()
	switch {
	case err != nil || c.external() || c.Preview.Destroy && m.Deployment == "":
		return err
	case name != "" && name != "install" && name != "uninstall":
		plan.Notes = []string{"its workflow " + name + " is not previewed"}
		return nil
	case c.Preview.Destroy:
		return c.planRemoval(m.Deployment)
	}
	err = c.planChange(m, name == "install")
	if pending := c.Preview.PendingUpstream; err != nil && len(pending) > 0 && !c.refused && c.ctx.Err() == nil {
		plan.Waiting, plan.Notes = "it needs something that "+strings.Join(pending, ", ")+" may have yet to create", []string{err.Error()}
		return nil
	}
	return err
}

func (c *call) planChange(m made, installing bool) (err error) {
	if c.Instance.Unresolved != nil {
		return c.Instance.Unresolved
	}
	if c.result.Plan.Waiting, err = c.awaited(); c.result.Plan.Waiting != "" || err != nil {
		return err
	}
	if err := c.attachForPlan(m, installing); err != nil {
		return err
	}
	err = c.withTarget(func(target engine.Target) error { return c.planChild(target, installing) })
	if plan := c.result.Plan; err != nil || installing || m.Deployment == "" || len(plan.Reasons) > 0 {
		return err
	}
	stale, err := c.stale()
	if stale {
		c.result.Plan.Reasons = []string{staleReason}
	}
	return err
}

// awaited says what only an apply can give the child, if anything.
func (c *call) awaited() (string, error) {
	secrets := c.Instance.Properties.Get("secrets")
	if c.config().HasUnknown() || secrets.HasUnknown() {
		return "its blueprint, inputs or secrets are not known until apply", nil
	}
	for key, wanted := range secrets.Entries() {
		if stored, _, err := c.Secrets.Secret(key); err != nil || !stored.Revealed().Equal(wanted.Revealed()) {
			return "its secret " + key + " is not stored until apply", err
		}
	}
	return "", nil
}

// attachForPlan points the call at the deployment that an install would make, or that an update would change.
func (c *call) attachForPlan(m made, installing bool) error {
	if m.Deployment == "" {
		id, err := c.freeName()
		c.attach(id)
		return err
	}
	if c.attach(m.Deployment); !installing && !c.Preview.Drift && c.elsewhere(m) {
		return c.refuseMove()
	}
	return nil
}

func (c *call) freeName() (string, error) {
	stem, numbered := c.naming()
	for number := 1; ; number++ {
		id := stem
		if numbered {
			id = fmt.Sprintf("%s-%d", stem, number)
		}
		switch existing, err := c.engine.Deployment(id); {
		case store.IsNotFound(err) || labelled(existing.Labels, makerLabel) == c.Instance.ID:
			return id, nil
		case err != nil || !numbered:
			return "", cmp.Or(err, fmt.Errorf("deployment %q already exists", id))
		}
	}
}

func (c *call) planChild(target engine.Target, installing bool) error {
	how := c.convergence()
	how.OnlyAdded = !installing
	report, err := c.within(func(control engine.Control) (*run.Report, error) {
		if c.Preview.Drift {
			return c.engine.PreviewDrift(c.ctx, target, workflow.DriftCheck{Unlocked: c.Preview.Unlocked}, control)
		}
		control.Batch = new(engine.Batch)
		report, err := c.engine.Plan(c.ctx, target, how, control)
		c.Instance.Runtime = c.Instance.Runtime.With("capabilities", control.Batch.PlannedCapabilities(target.DeploymentID))
		return report, err
	})
	if err == nil {
		c.noteUnplanned(report)
	}
	return err
}

func (c *call) planRemoval(id string) error {
	c.attach(id)
	report, err := c.within(func(control engine.Control) (*run.Report, error) {
		return c.engine.PlanUninstall(c.ctx, engine.Target{DeploymentID: id}, workflow.Filter{}, control)
	})
	if err == nil {
		c.noteUnplanned(report)
	}
	if store.IsNotFound(err) {
		return nil
	}
	return err
}

// gather adds a node's plan to the component's, if that is being made.
func (c *call) gather(nodeID string, part *plugins.Plan) {
	c.reviewing.Lock()
	defer c.reviewing.Unlock()
	plan := c.result.Plan
	if plan == nil {
		return
	}
	plan.Changes = append(plan.Changes, below(nodeID, part.Changes)...)
	plan.Drift = append(plan.Drift, below(nodeID, part.Drift)...)
	plan.Outputs = append(plan.Outputs, below(nodeID, part.Outputs)...)
	plan.Notes = append(plan.Notes, of(nodeID, part.Notes)...)
	if part.Differs() || len(part.Drift) > 0 {
		plan.Reasons = append(plan.Reasons, of(nodeID, part.Reasons)...)
	}
}

// noteUnplanned adds what the child's report says beyond resources, and puts those in a steady order.
func (c *call) noteUnplanned(report *run.Report) {
	plan := c.result.Plan
	for _, node := range report.Nodes {
		switch {
		case node.Status == run.Undecided, node.Status == run.Desynchronized && len(node.Resources)+len(node.Outputs) == 0:
			plan.Waiting = cmp.Or(plan.Waiting, node.NodeID+": "+node.Reason)
		case node.Status == run.Destroy && !c.Preview.Destroy:
			plan.Notes = append(plan.Notes, node.NodeID+": "+node.Reason)
		}
	}
	slices.Sort(plan.Reasons)
	for _, changes := range [][]plugins.Change{plan.Changes, plan.Drift, plan.Outputs} {
		slices.SortStableFunc(changes, func(a, b plugins.Change) int { return strings.Compare(a.Address, b.Address) })
	}
}
