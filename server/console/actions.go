package console

import (
	"errors"
	"fmt"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

// question is the page that comes before a change. Its form goes to its own address.
type question struct {
	Title, Text, Button, Back string
	Dangerous                 bool
	// Items lists what the change reaches.
	Items   []string
	Choices []choice
}

// choice is a check box, or one of some radio buttons if it has a value.
type choice struct {
	Name, Value, Label, Hint string
	Chosen                   bool
}

func (v *visit) ask(q question) error { return v.show(page{"question", q.Title}, q) }

func (v *visit) order(action engine.Action) engine.Order {
	return engine.Order{Action: action, Target: engine.Target{DeploymentID: v.deploymentID()}}
}

// start queues a run whose questions wait as approvals, and leads to its page.
func (v *visit) start(order engine.Order, dryRun bool) error {
	options := run.Options{Interactive: true, Attributes: true, DryRun: dryRun}
	// A resume has no place in a queue, so the request would wait with it.
	id, err := v.Runs.Start(v.who.Name, runs.Request{Order: order, Options: options, Queue: order.Action != engine.ActionResume}).Begun()
	switch {
	case err != nil:
		return err
	case id == "":
		return v.redirect(v.back())
	}
	return v.redirect(link("runs", id))
}

func (v *visit) askApply() error {
	d, err := v.Engine.Deployment(v.deploymentID())
	if err != nil {
		return err
	}
	return v.ask(question{
		Title: "Apply " + d.ID + "?", Button: "Start the apply", Back: link("deployments", d.ID),
		Text: "Each module with changes shows its real plan and waits for approval, and exactly that plan is applied. " +
			"Nodes that have no plan, such as scripts, run without a further question.",
		Choices: []choice{{
			Name: "prune", Label: "Remove the nodes that have left the blueprint", Hint: "Their removal waits for approval too.", Chosen: v.ticked("prune"),
		}},
	})
}

func (v *visit) apply() error {
	order := v.order(engine.ActionApply)
	order.Convergence.Prune = v.ticked("prune")
	return v.start(order, false)
}

func (v *visit) drift(repair bool) error {
	order := v.order(engine.ActionDrift)
	order.Drift.Repair, order.Drift.Filter.InstanceIDs = repair, v.r.Form["instance"]
	return v.start(order, false)
}

func (v *visit) check() error { return v.drift(false) }

func (v *visit) repair() error { return v.drift(true) }

func (v *visit) askRepair() error {
	survey, err := v.Engine.Survey(v.deploymentID())
	if err != nil {
		return err
	}
	q := question{
		Title: "Repair the drift of " + v.deploymentID() + "?", Button: "Repair", Dangerous: true, Back: link("deployments", v.deploymentID()),
		Text: "This checks again, and undoes what was changed outside without showing a plan, which can replace resources. " +
			"Guards hold, and a module that also has changes of yours is left for an apply.",
	}
	only := v.r.FormValue("instance")
	for _, i := range survey.Instances {
		if i.ID == only {
			q.Title, q.Back = "Repair the drift of "+i.Label+"?", link("deployments", v.deploymentID(), "nodes", i.ID)
		}
		if i.Condition == engine.Drifted && (only == "" || i.ID == only) {
			q.Items = append(q.Items, i.Label+": "+i.Reason)
		}
	}
	return v.ask(q)
}

func (v *visit) askCancel() error {
	x, err := v.execution()
	if err != nil {
		return err
	}
	level := func(status store.Status, label, hint string) choice {
		return choice{Name: "level", Value: string(status), Label: label, Hint: hint, Chosen: status == store.Cancelling}
	}
	return v.ask(question{
		Title: fmt.Sprintf("Cancel the %s of %s?", x.WorkflowID, x.DeploymentID), Button: "Cancel the run", Dangerous: true, Back: link("runs", x.ID),
		Text: "Nothing new starts, and what has finished stays finished.",
		Choices: []choice{
			level(store.Cancelling, "Let running operations finish", "The safest way."),
			level(store.ForceCancelling, "Interrupt them", "Terraform stops as soon as it can, and saves its state."),
			level(store.KillCancelling, "Kill them", "What they were doing is left in doubt."),
		},
	})
}

func (v *visit) cancel() error {
	level, id := store.Status(v.r.PostFormValue("level")), v.r.PathValue("run")
	if !level.IsCancelling() {
		return errors.New("choose how the run is to be cancelled")
	}
	if _, err := v.Engine.Cancel(engine.Choice{ExecutionID: id}, level); err != nil {
		return err
	}
	return v.redirect(link("runs", id))
}

func (v *visit) askResume() error {
	x, err := v.execution()
	if err != nil {
		return err
	}
	return v.ask(question{
		Title: fmt.Sprintf("Resume the %s of %s?", x.WorkflowID, x.DeploymentID), Button: "Resume", Back: link("runs", x.ID),
		Text: "What has finished stays finished, and the rest runs. It asks about plans only if it did the first time.",
		Choices: []choice{{
			Name: "reset", Label: "Run again the scripts that were cut short", Hint: "They may have done part of their work.",
		}},
	})
}

func (v *visit) resume() error {
	resume := engine.Resume{Choice: engine.Choice{ExecutionID: v.r.PathValue("run")}, ResetOperations: v.ticked("reset")}
	return v.start(engine.Order{Action: engine.ActionResume, Resume: resume}, false)
}
