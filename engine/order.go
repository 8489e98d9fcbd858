package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// Action is a kind of [Order].
type Action string

// The actions, each named after the method that carries it out.
const (
	ActionStart         Action = "start"
	ActionInstall       Action = "install"
	ActionUninstall     Action = "uninstall"
	ActionApply         Action = "apply"
	ActionUpdate        Action = "update"
	ActionPlan          Action = "plan"
	ActionPlanUninstall Action = "plan_uninstall"
	ActionDrift         Action = "drift"
	ActionAdopt         Action = "adopt"
	ActionResume        Action = "resume"
	ActionLook          Action = "look"
	ActionTask          Action = "task"
	ActionOutputs       Action = "outputs"
	ActionCapabilities  Action = "capabilities"
)

// Order asks for a run, as data that can be sent to a server and stored. Each action reads the fields that its method takes.
type Order struct {
	Action Action `json:"action"`
	Target Target `json:"target,omitzero"`
	// Targets, if set, has the order carried out on each of these in place of Target, providers first.
	Targets    []Target   `json:"targets,omitempty"`
	Invocation Invocation `json:"invocation,omitzero"`
	// Convergence also holds the filter of an adoption, and of an uninstall's plan.
	Convergence workflow.Convergence `json:"convergence,omitzero"`
	Drift       workflow.DriftCheck  `json:"drift,omitzero"`
	Resume      Resume               `json:"resume,omitzero"`
	Look        LookTask             `json:"look,omitzero"`
	Task        NodeTask             `json:"task,omitzero"`
}

// Changes reports whether the order can change anything.
func (o Order) Changes() bool {
	return !slices.Contains([]Action{ActionPlan, ActionPlanUninstall, ActionLook, ActionOutputs, ActionCapabilities}, o.Action)
}

// Perform carries an order out, and returns an outcome for each of its targets.
// A deployment whose provider did not get through is left out.
func (e *Engine) Perform(ctx context.Context, order Order, control Control) (outcomes []Outcome) {
	if order.Targets == nil {
		return []Outcome{e.performOn(ctx, order.Target, order, control)}
	}
	order.Targets = slices.Clone(order.Targets)
	deployments, err := e.inOrder(ctx, order.Targets)
	if err != nil {
		return []Outcome{{Err: err}}
	}
	control.Batch = &Batch{targets: order.Targets}
	failed := map[string]bool{}
	for _, d := range deployments {
		var ended Outcome
		switch at := slices.IndexFunc(d.DependsOn, func(id string) bool { return failed[id] }); {
		case at >= 0:
			ended.Err = fmt.Errorf("it was left out, because it depends on %s", d.DependsOn[at])
		case len(outcomes) > 0 && control.Signals.Stop.Err() != nil:
			ended.Err = run.ErrCancelled
		default:
			target := order.Targets[slices.IndexFunc(order.Targets, func(t Target) bool { return t.DeploymentID == d.ID })]
			ended = e.performOn(ctx, target, order, control)
		}
		if failed[d.ID] = ended.Err != nil; failed[d.ID] && ended.Report == nil {
			ended.Err = fmt.Errorf("deployment %s: %w", d.ID, ended.Err)
		}
		outcomes = append(outcomes, ended)
	}
	return outcomes
}

func (e *Engine) performOn(ctx context.Context, target Target, o Order, control Control) (ended Outcome) {
	began := time.Now()
	switch id, visibility := target.DeploymentID, Visibility(control.Options.ShowSensitive); o.Action {
	case ActionStart:
		ended.Report, ended.Err = e.Start(id, o.Invocation, control)
	case ActionInstall:
		ended.Report, ended.Err = e.Install(ctx, target, o.Invocation, control)
	case ActionUninstall:
		ended.Report, ended.Err = e.Uninstall(id, o.Invocation, control)
	case ActionApply:
		ended.Report, ended.Err = e.Apply(ctx, target, o.Convergence, control)
	case ActionUpdate:
		ended.Report, ended.Err = e.Update(ctx, target, o.Convergence, control)
	case ActionPlan:
		ended.Report, ended.Err = e.Plan(ctx, target, o.Convergence, control)
	case ActionPlanUninstall:
		ended.Report, ended.Err = e.PlanUninstall(ctx, target, o.Convergence.Filter, control)
	case ActionDrift:
		ended.Report, ended.Err = e.Drift(ctx, target, o.Drift, control)
	case ActionAdopt:
		ended.Report, ended.Err = e.Adopt(ctx, target, o.Convergence.Filter, control)
	case ActionResume:
		ended.Report, ended.Err = e.Resume(o.Resume, control)
	case ActionLook:
		ended.Returned, ended.Err = e.Look(ctx, target, o.Look, control)
	case ActionTask:
		ended.Returned, ended.Err = e.RunTask(target, o.Task, control)
	case ActionOutputs:
		ended.Returned, ended.Err = e.Outputs(id, visibility)
	case ActionCapabilities:
		ended.Returned, ended.Err = e.Capabilities(id, visibility)
	default:
		ended = Outcome{Returned: value.Null(), Err: fmt.Errorf("there is no action %q", o.Action)}
	}
	ended.Took = time.Since(began)
	return ended
}
