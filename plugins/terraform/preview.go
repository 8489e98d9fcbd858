package terraform

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// waiting is why no truthful plan can be made yet.
type waiting struct {
	reason string
	notes  []string
}

func (w *waiting) Error() string { return w.reason }

// preview plans, and leaves in the runtime properties what an apply would.
func (s *session) preview(ctx context.Context) error {
	s.readOnly, s.result.Plan = true, new(plugins.Plan)
	if s.record.Current() != nil {
		s.result.Plan = s.emptyPlan()
	}
	var err error
	if s.op.Preview.Destroy {
		err = s.previewRemoval(ctx)
	} else {
		err = s.previewApply(ctx)
	}
	if wait := (*waiting)(nil); errors.As(err, &wait) {
		s.result.Plan.Waiting, s.result.Plan.Notes, err = wait.reason, wait.notes, nil
		for _, key := range []string{"outputs", "resources", "state"} {
			s.set(key, value.Unknown())
		}
	}
	return errors.Join(err, s.release())
}

func (s *session) previewRemoval(ctx context.Context) error {
	if err := s.assumeApplied(ctx); err != nil {
		return err
	}
	if s.record.Current() == nil {
		s.result.Plan.Notes = []string{neverApplied}
		return nil
	}
	p, err := s.planRemoval(ctx, s.sourceInputs())
	if err != nil || p == nil {
		return err
	}
	return s.answer(ctx, p)
}

func (s *session) answer(ctx context.Context, p *plan) error {
	summary, err := s.summarise(ctx, p, true, s.op.Preview.Drift)
	if err == nil {
		s.result.Plan = summary
	}
	return err
}

func (s *session) previewApply(ctx context.Context) error {
	if err := s.op.Instance.Unresolved; err != nil {
		return err
	}
	if key := settings.Unplannable(settings.Overridden(s.blueprintSettings(), s.overrides())); key != "" {
		return &waiting{reason: "its " + key + " is not known until apply"}
	}
	switch {
	case s.op.Preview.Drift:
		return s.previewWith(ctx, fetchNothing)
	case s.op.SkipUnchanged:
		return s.previewWith(ctx, fetchLocal)
	}
	return s.previewWith(ctx, fetchAll)
}

func (s *session) previewWith(ctx context.Context, policy fetching) error {
	m, err := s.today(ctx, value.Null(), policy)
	if err != nil {
		return err
	}
	if s.op.SkipUnchanged {
		if skipped, err := s.skipUnchanged(ctx, m); skipped || err != nil {
			return err
		}
	}
	s.result.Plan.StateLocation = cmp.Or(s.result.Plan.StateLocation, s.presumedLocation(m))
	p, err := s.planWithUnknowns(ctx, m)
	if s.mustFetchAgain(policy) {
		s.work = nil
		return s.previewWith(ctx, fetchAll)
	}
	if err != nil {
		return err
	}
	if err := s.answer(ctx, p); err != nil {
		return err
	}
	if !s.op.Preview.Drift && s.result.Plan.Differs() {
		if err := s.refuseMisspeltVariables(); err != nil {
			return err
		}
	}
	s.result.Plan.Notes = append(s.result.Plan.Notes, s.previewNotes()...)
	published, err := s.published(ctx)
	if err != nil {
		return err
	}
	if p.shown != nil {
		published = p.shown.Planned(published)
	}
	s.setPublished(published)
	if !s.work.isTargeted() {
		s.setNullOutputs(s.absentOutputs())
	}
	return nil
}

// presumedLocation is as much of [Config.stateLocation] as can be said without running anything.
func (c Config) presumedLocation(m *module) string {
	if !m.mayHaveBackend() {
		return c.inStore()
	}
	return "in the backend " + m.backendKind()
}

func (s *session) planWithUnknowns(ctx context.Context, m *module) (*plan, error) {
	if changing := s.op.Preview.ChangingOutputs; len(changing) > 0 && len(m.config.RemoteStates()) > 0 {
		return nil, &waiting{reason: "it reads another state, and the outputs of " + strings.Join(changing, ", ") + " will change"}
	}
	unknowns := map[string]string{}
	for name, given := range m.settings.Variables.Entries() {
		if m.config.Declares(name) && given.HasUnknown() {
			unknowns[name] = generate.Literal(given)
		}
	}
	names := slices.Sorted(maps.Keys(unknowns))
	if err := waitIfProviderFed(m.config, names, false); err != nil {
		return nil, err
	}
	if len(unknowns) > 0 && !m.config.Broken {
		rewritten, err := m.config.WithUnknowns(unknowns)
		if err != nil {
			return nil, &waiting{reason: notKnown(names), notes: []string{err.Error()}}
		}
		maps.Copy(m.files, rewritten)
	}
	if err := s.openToPlan(ctx, m); err != nil {
		return nil, err
	}
	if len(names) > 0 && s.work.downloadsConfigureProviders() {
		if err := waitIfProviderFed(m.config, names, true); err != nil {
			return nil, err
		}
	}
	p, err := s.makePlan(ctx, false)
	return p, s.excuse(err, names)
}

func notKnown(inputs []string) string {
	return "input " + strings.Join(inputs, ", ") + " is not known until apply"
}

// waitIfProviderFed is needed because a provider with an unknown setting plans as if it had none.
func waitIfProviderFed(m *config.Module, unknown []string, downloaded bool) error {
	for _, name := range unknown {
		if m.FeedsProvider(name, downloaded) {
			return &waiting{reason: notKnown([]string{name}) + ", and a provider or the backend is configured with it"}
		}
	}
	return nil
}

func (w *work) downloadsConfigureProviders() bool {
	downloaded, listed := w.downloadedModules()
	return !listed || slices.ContainsFunc(downloaded, (*config.Module).ConfiguresProviders)
}

// excuse turns a plan's failure into waiting, if every error may come of what is not applied yet.
func (s *session) excuse(err error, unknown []string) error {
	var failure *cli.Error
	if !errors.As(err, &failure) || failure.Unwrap() != nil {
		return err
	}
	pending := s.op.Preview.PendingUpstream
	wait := &waiting{}
	for _, d := range failure.Diagnostics {
		switch text := strings.Join(strings.Fields(d.Body), " "); {
		case len(unknown) > 0 && (strings.Contains(text, "until apply") || strings.Contains(text, "after apply")) && needsKnownValue(d):
			wait.reason = notKnown(unknown) + ", and decides which resources there are"
		case len(pending) > 0 && (readsWorld(d) || strings.Contains(text, "no file exists")):
			wait.reason = "it reads something that " + strings.Join(pending, ", ") + " may have yet to create"
		default:
			return err
		}
		wait.notes = append(wait.notes, d.String())
	}
	return wait
}

func needsKnownValue(d cli.Diagnostic) bool {
	summary := strings.ToLower(d.Summary)
	return slices.ContainsFunc([]string{"for_each", "count", "import", "enabled"}, func(word string) bool { return strings.Contains(summary, word) })
}

// readsWorld tells the error of a data source or a provider from a mistake in their blocks.
func readsWorld(d cli.Diagnostic) bool {
	return d.Address != "" && (strings.HasPrefix(d.Context, "data ") || strings.Contains(d.Address, `provider["`))
}

func (s *session) previewNotes() []string {
	var notes []string
	isModule := func(target *plugins.Instance) bool { return slices.Contains(target.Types, ModuleType) }
	if remotes := s.work.config.RemoteStates(); len(remotes) > 0 && !slices.ContainsFunc(s.op.Targets(), isModule) {
		notes = append(notes, "data.terraform_remote_state."+remotes[0].Name+" reads another state, but the node depends on no module; "+
			"if a node keeps that state, add a relationship to it")
	}
	if enabled := s.enabledCheckers(); len(enabled) > 0 {
		notes = append(notes, "an apply first runs "+strings.Join(enabled, ", "))
	}
	return notes
}
