package terraform

import (
	"context"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// refresh brings the state up to date with the recorded configuration, and then compares today's with it.
func (s *session) refresh(ctx context.Context) error {
	if s.record.Current() == nil {
		return s.configure(ctx)
	}
	if err := s.openLatest(ctx); err != nil {
		return err
	}
	w := s.work
	if s.changedElsewhere() {
		// From now on the record has seen this state, and must not bring back what was applied before it.
		latest, err := s.attempt()
		if err != nil {
			return err
		}
		if s.record.Unfinished = true; !latest.Matches(s.record.Current()) {
			s.record.Partial = latest
		}
	}
	s.record.Current().Binary = w.Binary // it is about to write the state
	c := s.changing(ctx, false, func() error { return w.tf.Refresh(ctx, w.flags("refresh")) })
	if err := s.conclude(ctx, c); err != nil {
		return err
	}
	return s.findDrifts(ctx)
}

func (s *session) openExisting(ctx context.Context) error {
	if err := s.openUnguarded(ctx); err != nil {
		return err
	}
	return s.openGuarded(ctx, s.work.module)
}

// openLatest opens the configuration that the state was last applied with. If someone
// else did that, it is today's: the recorded one would put its old outputs back.
func (s *session) openLatest(ctx context.Context) error {
	if err := s.openExisting(ctx); err != nil || !s.changedElsewhere() {
		return err
	}
	m, err := s.today(ctx, value.Null(), fetchAll)
	if err != nil {
		return err
	}
	return s.openGuarded(ctx, m)
}

// findDrifts sets drifts and is_drifted, which say whether an apply would change a resource.
func (s *session) findDrifts(ctx context.Context) error {
	p, err := s.planToday(ctx, value.Null(), fetchNothing)
	if err != nil {
		return err
	}
	s.work.plan = nil
	drifts := value.Map()
	if p.Differs {
		shown, err := s.show(ctx, p)
		if err != nil {
			return err
		}
		drifts = shown.Drifts()
	}
	s.setDrifts(drifts)
	return nil
}

// checkDrift returns what has changed outside or would be changed by an apply.
func (s *session) checkDrift(ctx context.Context) error {
	s.readOnly = true
	p, err := s.planToday(ctx, value.Null(), fetchNothing)
	if err != nil {
		return err
	}
	s.work.plan = nil // it may be old by the time that anything is applied
	summary, err := s.summarise(ctx, p, true, true)
	if err != nil {
		return err
	}
	s.result.Returned = summary.Summary()
	if p.shown == nil {
		s.setDrifts(value.Map())
	} else {
		s.setDrifts(p.shown.Drifts())
	}
	return nil
}

// checkStatus fails if a resource of the recorded configuration does not exist.
func (s *session) checkStatus(ctx context.Context) error {
	s.readOnly = true
	if s.record.Current() == nil {
		return plugins.Finalf("the module is not applied")
	}
	if err := s.openLatest(ctx); err != nil {
		return err
	}
	p, err := s.makePlan(ctx, false)
	if err != nil {
		return err
	}
	s.work.plan = nil
	summary, err := s.summarise(ctx, p, false, true)
	if err != nil {
		return err
	}
	var missing []string
	for _, change := range summary.Changes {
		if change.Action == plugins.Create {
			missing = append(missing, change.Address)
		}
	}
	if len(missing) > 0 {
		return plugins.Finalf("these resources do not exist: %s", strings.Join(missing, ", "))
	}
	return nil
}
