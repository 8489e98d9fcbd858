package terraform

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// errUnlocated says that a module's settings are too unknown to tell where its state is.
var errUnlocated = errors.New("the settings that say where its state is are not known")

// observe publishes what the module's own backend holds now, and records nothing.
func (s *session) observe(ctx context.Context) error {
	s.readOnly, s.work = true, nil
	open := s.openRecordedBackend
	if s.record.Current() == nil {
		open = s.openUnrecordedBackend
	}
	err := open(ctx)
	if err == nil && s.work != nil && s.work.backend != "" {
		err = s.publishSighting(ctx)
	}
	return errors.Join(err, s.release())
}

func (s *session) publishSighting(ctx context.Context) error {
	w := s.work
	s.result.Returned = value.String(describe(w.place()))
	if !w.backendHoldsState() {
		s.op.Instance.Runtime = s.op.Instance.Runtime.Without("outputs", nullOutputsKey, "resources", "state")
		return nil
	}
	if err := s.refuseState(s.stateProblem()); err != nil {
		return err
	}
	published, err := s.published(ctx)
	if err == nil {
		s.setPublished(published)
		s.findNullOutputs(ctx)
		s.result.Exists = true
	}
	return err
}

func (w *work) backendHoldsState() bool { return w.backend != "" && !w.adopting && !w.state.IsEmpty() }

// openRecordedBackend prefers today's settings, since someone else may have migrated the state and left an old copy.
func (s *session) openRecordedBackend(ctx context.Context) error {
	was := s.record.Place
	if was.Backend == "" {
		return nil
	}
	if m, err := s.locating(ctx); err == nil && s.openToObserve(ctx, m) == nil {
		if is := s.work.place(); is.SameLocation(was) || is.Backend != "" && is.Lineage == was.Lineage && is.Serial >= was.Serial {
			return nil
		}
	}
	return s.openUnguarded(ctx)
}

// openToObserve leaves the providers out, unless the state's secrets or null outputs can only be told with them.
func (s *session) openToObserve(ctx context.Context, m *module) error {
	if err := s.glance(ctx, m); err != nil || !s.work.stateOnly {
		return err
	}
	state := s.work.state
	lacksOutput := slices.ContainsFunc(m.config.Outputs, func(name string) bool { return state.OutputValues[name] == nil })
	if !s.listsSecrets() && s.lacksSchema(state.Types()) || lacksOutput && !s.isWhollyApplied() {
		return s.open(ctx, m)
	}
	return nil
}

// openUnrecordedBackend opens nothing if nobody else can have applied the module.
func (s *session) openUnrecordedBackend(ctx context.Context) error {
	m, err := s.locating(ctx)
	_, broken := errors.AsType[*plugins.FinalError](err)
	switch {
	case err == nil && m.mayHaveBackend():
		return s.open(ctx, m)
	case errors.Is(err, errUnlocated) && s.op.Unrecorded:
		// Taking a removed module for absent would leave its resources behind.
		return s.op.Instance.Unresolved
	case err == nil:
		return nil
	case broken || errors.Is(err, errUnlocated):
	case s.op.Unrecorded || !s.blueprintSettings().Get(settings.BackendKey, "name").IsEmpty():
		return err
	}
	s.result.Skipped = err.Error()
	return ctx.Err()
}

// locating resolves today's module as far as reading its state needs.
func (s *session) locating(ctx context.Context) (*module, error) {
	flat, known := settings.Locating(settings.Overridden(s.blueprintSettings(), s.overrides()))
	if _, err := s.binarySpec(binary.Spec{}); !known || err != nil {
		return nil, errUnlocated
	}
	m, err := s.assemble(ctx, flat.Without(settings.UpgradeKey), nil, s.record.Current(), fetchNothing)
	if err != nil {
		return nil, err
	}
	for name, given := range m.settings.Variables.Entries() {
		if given.HasUnknown() && m.config.FeedsInit(name) {
			return nil, errUnlocated
		}
	}
	return m, nil
}

// mayHaveBackend is false if the files alone show that the state lives in the store.
func (m *module) mayHaveBackend() bool {
	if kind := m.backendKind(); kind != "local" {
		return kind != ""
	}
	texts := append(m.initArguments(), string(m.files[generate.BackendFile]), m.config.Backend.Text, string(m.settings.BackendConfig.JSON()))
	for _, file := range m.BackendFiles {
		texts = append(texts, file.Text)
	}
	mayBeAbsolute := func(sign string) bool { return strings.Contains(strings.Join(texts, "\n"), sign) }
	return slices.ContainsFunc([]string{`"/`, "-backend-config", "var.", "local.", "${", "("}, mayBeAbsolute)
}

func (m *module) backendKind() string {
	return cmp.Or(m.settings.Backend.Get("name").Text(), m.config.Backend.Kind)
}

// assumeApplied takes a module that only someone else applied for recorded, if
// its backend holds anything. The record is saved only if its removal begins.
func (s *session) assumeApplied(ctx context.Context) error {
	if !s.op.Unrecorded || s.record.Current() != nil {
		return nil
	}
	m, err := s.assemble(ctx, s.blueprintSettings(), nil, nil, fetchAll)
	if err != nil || !m.mayHaveBackend() {
		return err
	}
	if m.Settings.HasUnknown() {
		return plugins.Final(cmp.Or(s.op.Instance.Unresolved, errors.New("the module cannot be removed, since a value that it takes from another node is gone")))
	}
	if err := s.open(ctx, m); err != nil || !s.work.backendHoldsState() {
		return err
	}
	applied, err := s.attempt()
	s.record = &record.Record{Applied: applied, Place: s.work.place()}
	return err
}

// changedElsewhere reports whether the backend that is open holds another version of the state than the record has seen.
func (s *session) changedElsewhere() bool {
	if s.work == nil || s.work.backend == "" || s.record.Current() == nil {
		return false
	}
	was, is := s.record.Place, s.work.place()
	return is.Lineage != was.Lineage || is.Serial != was.Serial
}

// mustFetchAgain reports whether someone else may have applied newer files than the copies that a policy has reused.
func (s *session) mustFetchAgain(policy fetching) bool {
	if !s.changedElsewhere() {
		return false
	}
	from, _ := settings.ParseSource(s.work.Settings) // the module is open, so they are sound
	return !policy.coversSource(from) || slices.ContainsFunc(s.work.settings.VariableFiles, func(address string) bool { return !policy.covers(address) })
}

// skipUnchanged reports whether there is nothing to do for a module, and if so says why in the result.
func (s *session) skipUnchanged(ctx context.Context, m *module) (bool, error) {
	same, err := s.isUnchanged(ctx, m)
	if same {
		s.result.Skipped = "its source, inputs and settings are as last applied"
	}
	return same, err
}

// isUnchanged reports whether a module and its state are as they were last applied.
func (s *session) isUnchanged(ctx context.Context, m *module) (bool, error) {
	// What a module reads from another state is an input that no record holds.
	if s.record.Applied == nil || len(s.reasons(m)) > 0 || len(m.config.RemoteStates()) > 0 {
		return false, nil
	}
	if s.record.Place.Backend == "" {
		return true, nil
	}
	err := s.glance(ctx, m)
	return err == nil && !s.changedElsewhere(), err
}
