package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

// Invocation asks for one of a blueprint's workflows.
type Invocation struct {
	Workflow    string          `json:"workflow,omitzero"`
	Parameters  blueprint.Given `json:"parameters,omitzero"`
	AllowCustom bool            `json:"allow_custom,omitzero"`
	// Where, Force and Owner are those of [workflow.Request].
	Where string `json:"where,omitzero"`
	Force bool   `json:"force,omitzero"`
	Owner string `json:"owner,omitzero"`
	// Inputs lie, for an uninstall, over the inputs that each node was applied with.
	Inputs blueprint.Given `json:"inputs,omitzero"`
}

func (e *Engine) check(d *deploy.Deployment, call Invocation) (request, error) {
	declared, err := workflow.Find(d, e.config.Plugins, call.Workflow)
	if err != nil {
		return request{}, err
	}
	parameters, err := d.Definition.Bound.Parameters(declared, call.Parameters, call.AllowCustom)
	if err == nil {
		err = e.catalog.CheckMentions(d.Definition, declared.Parameters, parameters)
	}
	if err != nil {
		return request{}, err
	}
	if !call.Inputs.Values.IsEmpty() {
		inputs, err := d.Definition.Revision.Blueprint.ConvertInputs(call.Inputs)
		if err != nil {
			return request{}, err
		}
		if _, err := deploy.Define(d.Definition.Revision, value.Merge(d.Definition.Given, inputs)); err != nil {
			return request{}, err
		}
		parameters = parameters.With("inputs", value.Merge(parameters.Get("inputs"), inputs))
	}
	return request{Workflow: &workflow.Request{
		Name: call.Workflow, Parameters: parameters, Where: call.Where, Force: call.Force, Owner: call.Owner,
	}}, nil
}

// Start runs a workflow to its end. A report comes even with an error, if anything began.
func (e *Engine) Start(deploymentID string, call Invocation, control Control) (*run.Report, error) {
	t := e.newTurn(deploymentID, call.Workflow, control)
	return t.take(func() (*run.Report, error) {
		d, err := t.current(control.Signals.Interrupt, Target{DeploymentID: deploymentID})
		if err != nil {
			return nil, err
		}
		asked, err := e.check(d, call)
		if err != nil {
			return nil, err
		}
		return t.run(d, asked, func(r *run.Run) error { return t.perform(r, asked) })
	})
}

// Install stores a blueprint, creates a deployment and runs a workflow on it. If
// the deployment exists and is not fully installed, it takes the blueprint as it
// now is and carries on, so that a mistake can be mended and the command repeated.
func (e *Engine) Install(ctx context.Context, target Target, call Invocation, control Control) (*run.Report, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	call.Workflow = cmp.Or(call.Workflow, "install")
	t := e.newTurn(a.DeploymentID, call.Workflow, control)
	return t.take(func() (*run.Report, error) {
		complete := e.fullyInstalled(a.DeploymentID)
		s, err := e.point(a)
		if err != nil {
			return nil, err
		}
		if complete && s.Definition != s.before {
			return nil, &ExistsError{"deployment", s.ID, fmt.Sprintf(
				"to change it, run: terrace apply %s -d %s; for a second one, choose another id with -d", target.Address.Path, s.ID)}
		}
		asked, err := e.check(s.Deployment, call)
		if err != nil {
			return nil, err
		}
		if t.preview = control.Options.DryRun; !t.preview {
			if err := e.store.Write(s.Save); err != nil {
				return nil, err
			}
		}
		return t.run(s.Deployment, asked, s.announcing(func(r *run.Run) error { return t.perform(r, asked) }))
	})
}

func (e *Engine) fullyInstalled(deploymentID string) bool {
	instances, _ := e.store.InstanceSummaries(deploymentID) // loading the deployment will report any error
	unfinished := func(i store.Instance) bool { return deploy.State(i.State) != deploy.Started }
	return len(instances) > 0 && !slices.ContainsFunc(instances, unfinished)
}

// Uninstall runs a workflow, and then deletes the deployment and, if no other uses it, its blueprint.
func (e *Engine) Uninstall(deploymentID string, call Invocation, control Control) (*run.Report, error) {
	call.Workflow = cmp.Or(call.Workflow, "uninstall")
	t := e.newTurn(deploymentID, call.Workflow, control)
	return t.take(func() (*run.Report, error) {
		d, err := e.load(deploymentID)
		if store.IsNotFound(err) && e.declared(deploymentID) {
			return nil, fmt.Errorf("%w in this store; take it over first with: terrace adopt -d %s", err, deploymentID)
		}
		if err != nil {
			return nil, err
		}
		// Its files may have nodes that others applied. Broken files must not keep it from ever being removed.
		declared, unreadable := t.current(control.Signals.Interrupt, Target{DeploymentID: deploymentID})
		if unreadable == nil {
			d = declared
		} else if !call.Force && len(d.Where(func(i *deploy.Instance) bool { return i.Facts().Shared })) > 0 {
			return nil, fmt.Errorf("%w\nthose files may have modules that others built on these; mend them, "+
				"or pass --force to remove the nodes that this store knows", unreadable)
		}
		asked, err := e.check(d, call)
		if err != nil {
			return nil, err
		}
		report, err := t.run(d, asked, func(r *run.Run) error {
			if unreadable != nil {
				r.Warn("removing only the nodes that this store knows, since the files cannot be used: " + unreadable.Error())
			}
			return t.perform(r, asked)
		})
		if err != nil || control.Options.DryRun {
			return report, err
		}
		// Forcing got it past its dependents; it never gives up live resources.
		if err := refuseInstalled(d); err != nil {
			return report, err
		}
		if err := e.delete(d, Deletion{Force: call.Force, Recursive: asked.Workflow.Parameters.Get("recursive").IsTrue()}); err != nil {
			return report, err
		}
		_, err = e.DeleteBlueprintIfUnused(d.BlueprintID)
		return report, err
	})
}

func (t *turn) uninstallChildren(r *run.Run, parent workflow.Request) error {
	e, id := t.engine, r.Deployment.ID
	children, err := r.Deployment.Children()
	if err != nil {
		return err
	}
	parameters := value.Map(
		value.Entry{Key: "recursive", Value: value.Bool(true)},
		value.Entry{Key: "ignore_failure", Value: value.Bool(parent.Parameters.Get("ignore_failure").IsTrue())},
	)
	for _, child := range children {
		r.Announce("uninstalling the child deployment %s", child)
		control := Control{Options: r.Options, Signals: r.Signals}
		if ask := r.Observer.Ask; ask != nil {
			control.Observer.Ask = func(ctx context.Context, question run.Question) (bool, error) {
				question.Prompt = "Its child " + child + ": " + question.Prompt
				return ask(ctx, question)
			}
		}
		call := Invocation{Workflow: "uninstall", Parameters: blueprint.Given{Values: parameters}, Force: parent.Force, Owner: id}
		if report, err := e.Start(child, call, control); err != nil {
			return fmt.Errorf("child deployment %s: %w%s", child, err, report.ErrorDetails())
		}
	}
	return nil
}
