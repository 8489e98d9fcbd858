package terraform

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// planFile is the private file that holds the one current plan.
const planFile = "plan/tfplan"

// plan is the plan in planFile.
type plan struct {
	cli.Planned
	removal bool
	// shown and json are set once the plan has been read in full.
	shown *report.Shown
	json  []byte
}

// makePlan plans an apply or a removal, unless that has just been done.
func (s *session) makePlan(ctx context.Context, removal bool) (*plan, error) {
	w := s.work
	if w.plan != nil && !removal {
		return w.plan, nil
	}
	w.plan = nil
	if err := s.reachState(ctx); err != nil {
		return nil, err
	}
	flags := w.flags("plan")
	if s.checksWorld() {
		flags = append(flags, "-refresh=true") // over flags_override, with which all would look well
	}
	if s.op.Preview.Unlocked {
		flags = append(flags, "-lock=false")
	}
	if removal {
		flags = append(w.flags("destroy"), "-destroy")
	} else if err := s.beforePlan(ctx); err != nil {
		return nil, err
	}
	sparing, err := s.spareNeighbours(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.runPlan(ctx, append(flags, sparing...))
	if err == nil {
		err = s.catchUp(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.removal = removal; removal {
		return p, nil
	}
	// Someone else may have applied a configuration that has no resources.
	if p.Differs {
		if err := s.refuseEmptied(); err != nil {
			return nil, err
		}
	}
	w.plan = p
	return p, nil
}

// catchUp reads the backend again if someone has written it since, as while the plan waited for their lock.
func (s *session) catchUp(ctx context.Context) error {
	w := s.work
	if w.backend == "" || w.statePath != "" || w.state.Underlies(s.dir.Private(planFile)) {
		return nil
	}
	if err := s.readState(ctx); err != nil {
		return err
	}
	return s.refuseState(s.stateProblem())
}

// checksWorld reports whether the operation's purpose is to find what has changed outside.
func (s *session) checksWorld() bool {
	return s.op.Preview.Drift || s.op.Task == checkDriftTask || s.op.Task == checkStatusTask
}

func (s *session) runPlan(ctx context.Context, flags []string) (*plan, error) {
	file, err := s.dir.WritePrivate(planFile, nil)
	if err != nil {
		return nil, err
	}
	p := new(plan)
	err = s.reading(ctx, func() (err error) {
		p.Planned, err = s.work.tf.Plan(ctx, file, flags)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(file))
	}
	return p, nil
}

func (s *session) beforePlan(ctx context.Context) error {
	w := s.work
	for _, remote := range w.config.RemoteStates() {
		if name := remote.LocalPath; name != "" && !path.IsAbs(name) && !w.hasFile(name) {
			return plugins.Finalf("data.terraform_remote_state.%s reads %s, but a module's local state lives in the store; "+
				"pass the value in as a variable, with get_output", remote.Name, name)
		}
	}
	if err := s.tag(ctx); err != nil || !w.settings.Validate {
		return err
	}
	return w.tf.Validate(ctx)
}

func (w *work) hasFile(name string) bool {
	if !path.IsAbs(name) {
		name = w.layout.Root(name)
	}
	_, err := os.Stat(name)
	return err == nil
}

// show reads a plan in full.
func (s *session) show(ctx context.Context, p *plan) (*report.Shown, error) {
	if p.shown != nil {
		return p.shown, nil
	}
	w := s.work
	text, err := w.tf.Output(ctx, "show", "-json", s.dir.Private(planFile))
	if err != nil {
		return nil, err
	}
	shown, err := s.marker().ReadPlan(text, w.isSecretVariable)
	if err == nil && !w.tf.Streams() {
		// So old a plan marks nothing itself.
		if err = s.learnSchema(ctx, shown.Types()); err == nil {
			shown, err = s.marker().ReadPlan(text, w.isSecretVariable)
		}
	}
	if err != nil {
		return nil, err
	}
	shown.Value = s.op.Conceal(shown.Value)
	p.shown, p.json, p.Summary = &shown, text, shown.Summary()
	// Terraform 0.13 calls every output new.
	p.Summary.Outputs = slices.DeleteFunc(p.Summary.Outputs, func(c plugins.Change) bool {
		stored, _ := value.ParseJSON(w.state.OutputValues[c.Address]) // null if there is none
		return c.Action == plugins.Create && c.After.Equal(stored.Get("value"))
	})
	return p.shown, nil
}

func (w *work) isSecretVariable(name string) bool {
	declared, _ := w.config.Variable(name)
	return declared.Sensitive || w.settings.Variables.Get(name).IsSensitive()
}

// summarise returns a plan as the engine sees it. A drift check leaves out the repairs of ignored drift too.
func (s *session) summarise(ctx context.Context, p *plan, detailed, driftCheck bool) (*plugins.Plan, error) {
	ignored, err := report.ParseIgnored(s.op.Instance.Properties.Get(settings.IgnoreDriftKey))
	if err != nil && !p.removal {
		return nil, plugins.Final(err)
	}
	// Only the full plan can tell drift from noise.
	unclear := !p.removal && len(p.Summary.Drift) > 0 || p.Differs && !p.Summary.Differs() || !s.work.tf.Streams()
	if unclear || detailed && p.Differs {
		if _, err := s.show(ctx, p); err != nil {
			return nil, err
		}
	}
	summary := p.Summary
	summary.Existing, summary.StateLocation = !s.work.state.IsEmpty(), s.stateLocation(s.work.place())
	if p.removal {
		summary.Drift = nil
	} else {
		ignored.Sift(&summary, driftCheck)
		summary.Reasons = s.reasons(s.work.module)
	}
	if doubt := s.doubt(); doubt != "" {
		summary.Notes = append(summary.Notes, doubt)
	}
	if s.work.adopting {
		summary.Notes = append(summary.Notes, "the state of state_file is taken over")
	}
	return &summary, nil
}

// emptyPlan is the plan of a module that stays as it is recorded.
func (s *session) emptyPlan() *plugins.Plan {
	return &plugins.Plan{Existing: s.record.Place.HasObjects, StateLocation: s.stateLocation(s.record.Place)}
}

// reasons says how a module differs from its last success.
func (s *session) reasons(m *module) []string {
	switch {
	case s.record.Current() == nil && s.work != nil && !s.work.state.IsEmpty():
		return nil // it was applied elsewhere, from what we cannot tell
	case s.record.Applied == nil:
		return []string{"not applied yet"}
	}
	reasons := m.Changes(s.record.Applied)
	switch {
	case s.record.Adopted:
		reasons = append(reasons, "not applied since it was adopted")
	case s.record.Unfinished:
		reasons = append(reasons, "the state has changed since the last whole apply")
	case s.changedElsewhere():
		reasons = append(reasons, "its state was changed elsewhere")
	}
	return reasons
}

func (s *session) planToday(ctx context.Context, inputs value.Value, policy fetching) (*plan, error) {
	m, err := s.today(ctx, inputs, policy)
	if err != nil {
		return nil, err
	}
	if err := s.openToPlan(ctx, m); err != nil {
		return nil, err
	}
	if !s.mustFetchAgain(policy) {
		// The plan may be the first to show that the state has moved on.
		if p, err := s.makePlan(ctx, false); err != nil || !s.mustFetchAgain(policy) {
			return p, err
		}
	}
	return s.planToday(ctx, inputs, fetchAll)
}
