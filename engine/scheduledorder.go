package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/timetable"
)

// scheduledOrder checks what an entry asks of a deployment as it now is.
func (e *Engine) scheduledOrder(entry timetable.Entry) (Order, error) {
	d, err := e.load(entry.DeploymentID)
	if err != nil {
		return Order{}, err
	}
	written, parameters := d.Definition.Revision.Blueprint, entry.Parameters
	if err := deploy.CheckScheduled(written, entry.Workflow); err != nil {
		return Order{}, err
	}
	if entry.IsDeclared() && !parameters.Values.IsNull() {
		if parameters.Values, err = d.Evaluate(d.Definition.Bound.Schedules.At(entry.ID, timetable.ParametersKey), deploy.Scope{}); err != nil {
			return Order{}, err
		}
	}
	if written.Workflows[entry.Workflow] == nil {
		return commandOrder(d, entry, parameters.Values)
	}
	call := Invocation{Workflow: entry.Workflow, Parameters: parameters, AllowCustom: entry.AllowCustom}
	_, err = e.check(d, call)
	return Order{Action: ActionStart, Target: Target{DeploymentID: d.ID}, Invocation: call}, err
}

// commandOrder makes the order of an apply or a drift check, whose parameters stand for the command's flags.
func commandOrder(d *deploy.Deployment, entry timetable.Entry, parameters value.Value) (Order, error) {
	order := Order{Action: ActionApply, Target: Target{DeploymentID: d.ID}}
	filter, option, flag := &order.Convergence.Filter, "prune", &order.Convergence.Prune
	if entry.Workflow == driftWorkflow {
		order.Action, filter, option, flag = ActionDrift, &order.Drift.Filter, "repair", &order.Drift.Repair
	}
	var err error
	for name, given := range parameters.Entries() {
		switch {
		case name == option:
			if *flag, err = strconv.ParseBool(given.Text()); err != nil {
				return order, fmt.Errorf("the parameter %s must be true or false", name)
			}
		case name != "node_ids" && name != "where":
			return order, deploy.Unknown("parameter", name, []string{"node_ids", "where", option})
		case given.IsEmpty() || given.Kind() == value.KindMap || name == "where" && given.Kind() != value.KindString:
			// Taking it for no filter would run on every node.
			return order, fmt.Errorf("the parameter %s selects nothing; give it a value, or leave it out", name)
		case name == "where":
			filter.Where = given.Text()
		default:
			listed := cmp.Or(given.Text(), strings.Join(convert(given.Items(), value.Value.Text), ","))
			filter.NodeIDs = convert(strings.Split(strings.Trim(listed, "[]"), ","), func(id string) string { return strings.Trim(id, ` "'`) })
		}
	}
	switch {
	case entry.DryRun && order.Action == ActionDrift:
		return order, errors.New("drift has no dry run: without repair it changes nothing")
	case entry.DryRun:
		return order, errors.New("apply has no dry run; to learn when the deployment differs, schedule drift")
	}
	_, err = filter.Select(d)
	return order, err
}
