package terraform

import (
	"context"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// nullOutputsKey is the runtime property that lists the outputs whose value is null. A state
// leaves those out, just as it does the ones that have not been applied yet.
const nullOutputsKey = "null_outputs"

// absentOutputs lists the declared outputs that have not been published.
func (s *session) absentOutputs() []string {
	outputs := s.op.Instance.Runtime.Get("outputs")
	return slices.DeleteFunc(slices.Clone(s.work.config.Outputs), func(name string) bool { return !outputs.Get(name).IsNull() })
}

func (s *session) setNullOutputs(names []string) {
	if s.op.Instance.Runtime = s.op.Instance.Runtime.Without(nullOutputsKey); len(names) > 0 {
		s.set(nullOutputsKey, value.Strings(names...))
	}
}

// isWhollyApplied reports whether the state is what an apply of all of the open module left.
func (s *session) isWhollyApplied() bool {
	return s.record.Applied != nil && len(s.reasons(s.work.module)) == 0 && !s.work.isTargeted()
}

// publishNullOutputs adds none unless a whole apply has shown them to be null.
func (s *session) publishNullOutputs() {
	absent := s.absentOutputs()
	if known := s.op.Instance.Runtime.Get(nullOutputsKey).Texts(); !s.isWhollyApplied() {
		absent = slices.DeleteFunc(absent, func(name string) bool { return !slices.Contains(known, name) })
	}
	s.setNullOutputs(absent)
}

// findNullOutputs asks a plan about a state that was applied elsewhere. If there
// can be none, the outputs stay missing, which is an error for whoever reads one.
func (s *session) findNullOutputs(ctx context.Context) {
	w, absent := s.work, s.absentOutputs()
	if len(absent) == 0 || s.isWhollyApplied() {
		s.setNullOutputs(absent)
		return
	}
	s.setNullOutputs(nil)
	if w.Settings.HasUnknown() || w.isTargeted() || !w.tf.Streams() {
		return
	}
	p, err := s.runPlan(ctx, append(w.flags("plan"), "-refresh=false", "-lock=false"))
	if err != nil {
		s.op.Log(plugins.Debug, "cannot tell which outputs are null: "+err.Error())
		return
	}
	s.setNullOutputs(slices.DeleteFunc(absent, func(name string) bool {
		return slices.ContainsFunc(p.Summary.Outputs, func(change plugins.Change) bool { return change.Address == name })
	}))
}
