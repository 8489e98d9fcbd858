package terraform

import (
	"cmp"
	"context"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// installFetching fetches again only until the module has been applied whole,
// so that mending a source lets a failed install go on.
func (s *session) installFetching() fetching {
	if s.record.Applied == nil || s.record.Unfinished {
		return fetchAll
	}
	return fetchNothing
}

// create initialises and plans.
func (s *session) create(ctx context.Context) error {
	_, err := s.planToday(ctx, value.Null(), s.installFetching())
	return err
}

// configure reads the state.
func (s *session) configure(ctx context.Context) error {
	if s.work == nil {
		m, err := s.today(ctx, value.Null(), s.installFetching())
		if err != nil {
			return err
		}
		if err := s.openToPlan(ctx, m); err != nil {
			return err
		}
	}
	if s.work.state.IsEmpty() {
		return nil
	}
	return s.publish(ctx)
}

// start applies the plan that create made, or a new one if anything has moved. It is terraform.apply too.
func (s *session) start(ctx context.Context) error {
	name := s.op.Inputs.Get("saved_plan").Text()
	if name == "" {
		return s.converge(ctx, s.installFetching())
	}
	p, err := s.restorePlan(ctx, name)
	if err != nil {
		return err
	}
	if err := s.approve(ctx, p); err != nil {
		return err
	}
	delete(s.record.Plans, name)
	return s.apply(ctx, p)
}

// update applies today's configuration. It is heal and repair too, which keep to the source that they have.
func (s *session) update(ctx context.Context) error {
	switch {
	case s.op.Repair || strings.HasSuffix(s.op.Name, "heal"):
		return s.converge(ctx, fetchNothing)
	case !s.op.SkipUnchanged:
		return s.converge(ctx, fetchAll)
	}
	m, err := s.today(ctx, s.sourceInputs(), fetchLocal)
	if err != nil {
		return err
	}
	if skipped, err := s.skipUnchanged(ctx, m); skipped || err != nil {
		return err
	}
	return s.converge(ctx, fetchLocal)
}

func (s *session) converge(ctx context.Context, policy fetching) error {
	p, err := s.planToday(ctx, s.sourceInputs(), policy)
	if err != nil {
		return err
	}
	if s.op.Repair && s.changedElsewhere() {
		return plugins.Finalf("its state was changed elsewhere since the check, so what looked like drift may be someone's apply; " +
			"see terrace plan")
	}
	if err := s.approve(ctx, p); err != nil {
		return err
	}
	return s.apply(ctx, p)
}

// reload fetches the source again, or another one, and applies it.
func (s *session) reload(ctx context.Context) error {
	p, err := s.planToday(ctx, s.sourceInputs(), fetchAll)
	if err != nil {
		return err
	}
	if err := s.compareWithPublishedPlan(ctx, p); err != nil {
		return err
	}
	// By now the new source is known to plan, so a bad one destroys nothing.
	if s.op.Inputs.Get("destroy_previous").IsTrue() {
		if err := s.runCheckers(ctx, p); err != nil {
			return err
		}
		if err := s.destroy(ctx, value.Null(), true); err != nil {
			return err
		}
		s.result.Skipped = ""
		if p, err = s.planToday(ctx, s.sourceInputs(), fetchAll); err != nil {
			return err
		}
	}
	if err := s.approve(ctx, p); err != nil {
		return err
	}
	return s.apply(ctx, p)
}

// compareWithPublishedPlan holds a reload to the plan that terraform.plan showed.
func (s *session) compareWithPublishedPlan(ctx context.Context, p *plan) error {
	published, ok := s.op.Instance.Runtime.Lookup("plan")
	if !ok || s.op.Inputs.Get("force").IsTrue() {
		return nil
	}
	shown, err := s.show(ctx, p)
	if err != nil || shown.Get("resource_changes").Equal(published.Get("resource_changes")) {
		return err
	}
	return plugins.Finalf("the plan differs from the one that terraform_plan stored; " +
		"run terraform_plan again with the same parameters, or pass force=true")
}

// approve has the checkers and the engine pass a plan.
func (s *session) approve(ctx context.Context, p *plan) error {
	if !p.removal {
		if err := s.runCheckers(ctx, p); err != nil {
			return err
		}
	}
	summary, err := s.summarise(ctx, p, s.op.Detailed, false)
	if err != nil {
		return err
	}
	// A plan that was refused or has waited in vain is not offered again.
	s.work.plan = nil
	if !p.removal && summary.Differs() {
		if err := cmp.Or(s.refuseDoubling(summary), s.refuseDroppedVariables(), s.refuseMisspeltVariables()); err != nil {
			return err
		}
	}
	return s.op.Review(ctx, summary)
}

// needsApply also counts what only the state would notice: drift, and a source's new data sources
// and dependencies. An older Terraform's plan tells of neither drift nor outputs.
func (s *session) needsApply(p *plan) bool {
	w, applied := s.work, s.record.Applied
	return p.Differs || len(p.Summary.Drift) > 0 || w.state.Text == nil || !w.tf.Streams() || applied != nil && applied.Reach != w.Reach
}

func (s *session) apply(ctx context.Context, p *plan) error {
	var err error
	if s.needsApply(p) {
		s.noteReplacements(p)
		err = s.attempting(ctx, true, false, func() error { return s.applyPlanFile(ctx, p) })
	} else {
		err = s.accept(ctx)
	}
	if err != nil {
		return err
	}
	s.op.Instance.Runtime = s.op.Instance.Runtime.Without("plan", "plain_text_plan")
	s.setDrifts(value.Map())
	return s.checkOutputSecrets()
}

// noteReplacements lets a later run tell an old object in the state from its replacement.
func (s *session) noteReplacements(p *plan) {
	objects := s.work.state.Objects()
	for _, change := range p.Summary.Changes {
		if change.Action == plugins.Replace {
			if s.record.Replacing == nil {
				s.record.Replacing = map[string][]string{}
			}
			s.record.Replacing[change.Address] = objects[change.Address]
		}
	}
}

func (s *session) applyPlanFile(ctx context.Context, p *plan) error {
	w := s.work
	flags := append(variableFlags(w.ephemeralFiles), w.settings.Flags.For("apply")...)
	made, err := w.tf.Apply(ctx, s.dir.Private(planFile), p.Summary.Changes, flags)
	s.result.Applied = append(s.result.Applied, made...)
	return err
}

// accept records the open module as applied, and its state as it is.
func (s *session) accept(ctx context.Context) error {
	snapshot, err := s.attempt()
	if err == nil {
		err = s.takeOver(ctx)
	}
	if err != nil {
		return err
	}
	s.record.Succeed(snapshot)
	s.record.Place = s.work.place()
	return s.conclude(ctx, change{known: true})
}
