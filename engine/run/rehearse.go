package run

import (
	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Unforeseeable stands for the runtime properties of an instance that a preview cannot look into.
func Unforeseeable() value.Value {
	return value.Map(value.Entry{Key: blueprint.OtherProperties, Value: value.Unknown()})
}

// rehearse is what an operation becomes in a dry run. In a preview, the steps
// at which a node would apply a plan make that plan instead.
func (s *Sequence) rehearse(c Call) error {
	r, traits := s.Run, c.View.Traits
	if r.Preview && traits.Previews() && c.Operation.Plugin == traits.Plugin {
		switch deploy.ShortName(c.Operation.Name) {
		case "start", "update", "delete":
			return s.foresee(c)
		}
		return nil
	}
	if r.Preview && c.passesDown() {
		return s.foresee(c)
	}
	foreseen := value.Null()
	if name := deploy.ShortName(c.Operation.Name); r.Preview && traits.InsideTask != "" && c.Operation.Plugin == traits.Plugin && (name == "start" || name == "stop") {
		c.Inputs = value.Merge(c.Operation.Inputs.Static(), c.Inputs)
		if err := s.foresee(c); err != nil {
			return err
		}
		if capabilities, planned := s.Instance.Facts().Runtime.Lookup("capabilities"); planned {
			foreseen = foreseen.With("capabilities", capabilities)
		}
	}
	s.emit(c, store.Event{Kind: TaskSucceeded, Message: "would run"})
	r.Note(s.Instance, func(report *NodeReport) { report.Operations = append(report.Operations, c.label(r)) })
	if !r.Preview || c.Removal {
		return nil
	}
	s.Update(func(facts *deploy.Facts) {
		// A script can set any runtime property, though it has no reason to touch a module's own.
		if !traits.Previews() {
			facts.Runtime = foreseen
		}
		facts.Runtime = value.Merge(facts.Runtime, Unforeseeable())
	})
	return nil
}

// foresee adds to a preview's report the plan of what a call would do, and holds that to the guards.
func (s *Sequence) foresee(c Call) error {
	r := s.Run
	preview := plugins.Preview{Destroy: c.Removal}
	for _, upstream := range r.Deployment.Dependencies(s.Instance, c.View) {
		pending, outputs := r.pendingChanges(upstream)
		if pending && !c.Removal {
			preview.PendingUpstream = append(preview.PendingUpstream, upstream.NodeID)
		}
		if outputs && !c.Removal {
			preview.ChangingOutputs = append(preview.ChangingOutputs, upstream.NodeID)
		}
	}
	result, err := s.Preview(c, preview)
	if err != nil {
		return err
	}
	if result.Skipped != "" {
		r.Skip(s.Instance, result.Skipped)
		return nil
	}
	r.Note(s.Instance, func(report *NodeReport) { report.addPlan(result.Plan) })
	if c.View.Traits.InsideTask != "" {
		return nil // its parts have been reviewed one by one
	}
	return s.review(r.Signals.Interrupt, c, result.Plan, nil)
}

// Preview asks a node that previews itself for its plan. Nothing is changed but,
// outside a drift check, its runtime properties in memory.
func (s *Sequence) Preview(c Call, preview plugins.Preview) (plugins.Result, error) {
	traits := c.View.Traits
	c.Operation = &blueprint.Operation{Name: "plan", Plugin: traits.Plugin, Task: traits.PlanTask()}
	c.Check, c.IgnoreFailure, c.Then, c.preview = true, false, nil, &preview
	result, err := s.Call(c)
	if foreseen := s.Run.Observer.Foreseen; foreseen != nil && err == nil {
		foreseen(s.Instance.NodeID, result.Plan)
	}
	return result, err
}

func (c Call) label(r *Run) string {
	name := deploy.ShortName(c.Operation.Name)
	if c.Link == nil {
		return name
	}
	return name + " (" + r.Deployment.Instance(c.Link.TargetID).NodeID + ")"
}
