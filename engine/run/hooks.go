package run

import (
	"errors"
	"fmt"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
)

// hook runs one of a node's hooks, if it has it, as a part of another call.
func (s *Sequence) hook(of Call, name string, inputs value.Value) error {
	op := of.View.Node.Operations["terrace.hooks."+name]
	if !deploy.Mapped(op) {
		return nil
	}
	if _, err := s.perform(Call{View: of.View, Operation: op, Inputs: inputs, Removal: of.Removal, hook: true}); err != nil {
		return fmt.Errorf("hook %s: %w", name, err)
	}
	return nil
}

// plans reports whether a call is one in which a node that previews itself may make a plan.
func (c Call) plans() bool {
	traits := c.View.Traits
	return traits.Previews() && c.Operation.Plugin == traits.Plugin && c.Link == nil && !c.looks && (!c.Check || c.preview != nil)
}

// withHooks runs a call between its node's hooks. before_apply is not here: it follows a plan's review.
func (s *Sequence) withHooks(c Call) (result plugins.Result, err error) {
	if !c.plans() {
		return s.retry(c)
	}
	// The operations of one sequence share their plan.
	if !s.prepared {
		s.prepared, err = true, s.hook(c, "before_plan", value.Null())
	}
	s.applied = false
	if err == nil {
		result, err = s.retry(c)
	}
	if err == nil && s.applied {
		err = s.hook(c, "after_apply", value.Null())
	}
	if err != nil && !Withheld(err) && c.preview == nil {
		failure := value.Map(value.Entry{Key: "error", Value: value.String(s.Run.secrets.Text(err.Error()))})
		if hookErr := s.hook(c, "on_error", failure); hookErr != nil {
			err = errors.Join(err, hookErr)
		}
	}
	return result, err
}
