package terraform

import (
	"context"
	"errors"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// adopt takes over whatever state the module now points to, and applies nothing.
func (s *session) adopt(ctx context.Context) error {
	m, err := s.adopted(ctx)
	if err != nil {
		return err
	}
	if err := s.open(ctx, m); err != nil {
		return err
	}
	was, is := s.record.Place, s.work.place()
	if s.work.state.IsEmpty() && !s.op.Inputs.Get("force").IsTrue() {
		return plugins.Finalf("the state in %s is empty, so there is nothing to adopt; %s", describe(is), s.adoptionRemedy())
	}
	// It changes nothing, but from now on this configuration counts as the applied one.
	if err := s.op.Review(ctx, &plugins.Plan{Existing: is.HasObjects, StateLocation: s.stateLocation(is)}); err != nil {
		return err
	}
	if err := errors.Join(s.releaseClaim(was, is), s.claim()); err != nil {
		return err
	}
	if was.HasObjects && was.Lineage != is.Lineage {
		s.op.Log(plugins.Warn, "the node no longer manages the resources of its earlier state, in "+describe(was))
	}
	if err := s.accept(ctx); err != nil {
		return err
	}
	// Nothing has shown that the configuration matches the state.
	s.record.Unfinished, s.record.Adopted = true, true
	s.findNullOutputs(ctx)
	return errors.Join(s.record.Save(s.op.Keeper), s.retireStoredState())
}

// adopted returns the configuration that is to count as applied. A module that has left the blueprint has only its record.
func (s *session) adopted(ctx context.Context) (*module, error) {
	if s.op.Inputs.Get("recorded").IsTrue() {
		return s.existing(ctx)
	}
	return s.today(ctx, value.Null(), fetchAll)
}

func (s *session) adoptionRemedy() string {
	switch {
	case s.record.Current() != nil:
		return "to start afresh there: " + s.howToStartAfresh()
	case s.work.backend == "":
		return "set backend or state_file to where the state is"
	}
	return "check the backend's settings, or let terrace apply build the module"
}
