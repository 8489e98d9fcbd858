package workflow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

func (f *flow) executeOperation() error {
	selected, err := f.selected()
	if err != nil {
		return err
	}
	name := f.parameter("operation").Text()
	// Cloudify succeeds by doing nothing, and scripts rely on that; a person should still hear of it.
	if err := f.checkOperationName(name); err != nil {
		f.run.Warn("nothing to run: " + err.Error())
	}
	return f.operate("operation", selected, f.flag("run_by_dependency_order", false),
		name, f.parameter("operation_kwargs"), f.flag("allow_kwargs_override", false))
}

func (f *flow) checkOperationName(name string) error {
	known := map[string]bool{}
	for _, i := range f.d.Instances {
		node := i.Current().Node
		for full := range node.Operations {
			if full == name || deploy.ShortName(full) == name {
				return nil
			}
			known[full] = true
		}
	}
	if len(known) == 0 {
		return nil
	}
	return deploy.Unknown("operation", name, slices.Collect(maps.Keys(known)))
}

func (f *flow) startNodes() error { return f.lifecycleOperations(turn{"start", "operation_parms"}) }

func (f *flow) pull() error { return f.lifecycleOperations(turn{"pull", "operation_parms"}) }

func (f *flow) stopNodes() error {
	if err := f.refuseIfNeeded(); err != nil {
		return err
	}
	return f.lifecycleOperations(turn{"stop", "operation_parms"})
}

func (f *flow) restart() error {
	return f.lifecycleOperations(turn{"stop", "stop_parms"}, turn{"start", "start_parms"})
}

// turn is a lifecycle operation, and the parameter that holds its inputs.
type turn struct{ operation, inputs string }

func (f *flow) lifecycleOperations(turns ...turn) error {
	selected, err := f.selected()
	for _, t := range turns {
		if err == nil {
			err = f.operate(t.operation, selected, f.flag("run_by_dependency_order", true), lifecycle+t.operation, f.parameter(t.inputs), true)
		}
	}
	return err
}

// operate runs one operation on those of the selected instances that map it.
func (f *flow) operate(phase string, selected deploy.Set, ordered bool, name string, inputs value.Value, mayOverride bool) error {
	if !inputs.IsNull() && inputs.Kind() != value.KindMap {
		return fmt.Errorf("an operation's inputs must be a map, not a %s", inputs.Kind())
	}
	operations, mapped := map[*deploy.Instance]*blueprint.Operation{}, deploy.Set{}
	for _, i := range f.d.Instances {
		if !selected[i] {
			continue
		}
		op, err := i.Current().Node.Operation(name)
		if err != nil {
			return err
		}
		if !deploy.Mapped(op) {
			continue
		}
		for key := range inputs.Entries() {
			if _, set := op.Inputs.Raw().Lookup(key); set && !mayOverride {
				return fmt.Errorf("node %q already sets the input %q of %s; pass allow_kwargs_override=true to replace it", i.NodeID, key, op.Name)
			}
		}
		operations[i], mapped[i] = op, true
	}
	if err := f.observeUpstream(mapped); err != nil {
		return err
	}
	return f.each(phase, mapped, ordered, func(s *run.Sequence) error {
		call := run.Call{View: s.Instance.Current(), Operation: operations[s.Instance], Inputs: inputs, EvaluateInputs: f.path == ""}
		if call.Removal = call.Operation.Name == lifecycle+"delete"; call.Removal && hasState(s.Instance) {
			call.View = s.Instance.AsInstalled()
			call.Operation = call.View.Node.Operations[call.Operation.Name]
		}
		_, err := s.Call(call)
		return err
	})
}
