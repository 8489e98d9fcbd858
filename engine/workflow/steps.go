package workflow

import (
	"fmt"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/deploy"
)

// steps runs a declared workflow's steps one after another, and stops at the first that fails.
func (f *flow) steps(declared *blueprint.Workflow) (err error) {
	if f.request.Where != "" {
		if f.within, err = f.selectedBy(Filter{Where: f.request.Where}); err != nil {
			return err
		}
	}
	for at, step := range declared.Steps {
		label := fmt.Sprintf("step %d of %s", at+1, declared.Name)
		if err := f.once(label, func() error { return f.step(label, step) }); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
	}
	return nil
}

func (f *flow) step(label string, step *blueprint.Step) error {
	// Each step is evaluated as it starts, so that it sees what the earlier ones did.
	scope := deploy.Scope{Parameters: f.request.Parameters, Settled: f.settled}
	wanted, err := f.d.Evaluate(step.When, scope)
	if err != nil {
		return err
	}
	if !wanted.IsTrue() {
		f.run.Announce("%s is skipped: its condition is false", label)
		return nil
	}
	given, err := f.d.Evaluate(step.Parameters, scope)
	if err != nil {
		return err
	}
	inner := &flow{run: f.run, d: f.d, request: f.request, path: f.path + label + ", ", within: f.within, settled: given.Keys()}
	inner.request.Name = step.Workflow
	if step.Operation != "" {
		inner.request.Name = "execute_operation"
	}
	inner.request.Where = given.Get("where").Text()
	called, err := Find(f.d, f.run.Plugins, inner.request.Name)
	if err != nil {
		return err
	}
	inner.request.Parameters, err = f.d.Definition.Bound.Parameters(called, blueprint.Given{Values: given.Without("where")}, false)
	if err != nil {
		return err
	}
	f.run.Announce("%s: %s%s", label, step.Operation, step.Workflow)
	return inner.start()
}
