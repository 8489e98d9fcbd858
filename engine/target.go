package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Target says what a deployment, existing or not, is to become.
type Target struct {
	// DeploymentID defaults to the blueprint's id.
	DeploymentID string `json:"deployment_id,omitzero"`
	// Address, if its path is set, is read as a new revision of BlueprintID. Otherwise
	// BlueprintID names a stored blueprint, and with neither the deployment keeps its own.
	Address     deploy.Address `json:"address,omitzero"`
	BlueprintID string         `json:"blueprint_id,omitzero"`
	// Inputs lie over the stored ones.
	Inputs blueprint.Given `json:"inputs,omitzero"`
	Labels []store.Label   `json:"labels,omitzero"`
	// Override allows another blueprint or more inputs for a deployment that the repository declares.
	Override bool `json:"override,omitzero"`
	// Earlier, if set, narrows a plan or an apply to what has changed since then.
	Earlier *Earlier `json:"earlier,omitzero"`
	// read is what the command has found at Address, if it has looked already.
	read *readBlueprint
}

// readBlueprint holds a revision by value, since each deployment that is pointed at one gives it an id.
type readBlueprint struct {
	revision  deploy.Revision
	defaultID string
}

var errNoTarget = errors.New("give a blueprint file, or name a deployment with -d")

// aim is a target whose blueprint has been read and whose deployment has a name.
type aim struct {
	Target
	revision  *deploy.Revision
	defaultID string
	// named is set if the user named the deployment.
	named bool
	// whole is set if its inputs replace the stored ones.
	whole bool
}

func (e *Engine) takeAim(ctx context.Context, target Target) (a aim, err error) {
	if target, err = e.config.Repository.Declare(target); err != nil {
		return a, err
	}
	a = aim{Target: target, named: target.DeploymentID != "", whole: e.declared(target.DeploymentID)}
	switch {
	case target.read != nil:
		a.revision, a.defaultID = new(target.read.revision), target.read.defaultID
	case target.Address.Path != "":
		a.revision, a.defaultID, err = e.catalog.Read(ctx, target.Address)
	case target.BlueprintID != "":
		a.revision, err = e.catalog.Latest(target.BlueprintID)
	}
	if err != nil {
		return a, err
	}
	if a.DeploymentID = cmp.Or(a.DeploymentID, a.BlueprintID, a.defaultID); a.DeploymentID == "" {
		return a, errNoTarget
	}
	if !a.named && e.declared(a.DeploymentID) {
		target.DeploymentID = a.DeploymentID
		return e.takeAim(ctx, target)
	}
	if a.BlueprintID != "" {
		err = deploy.CheckID("blueprint", a.BlueprintID)
	}
	return a, cmp.Or(err, deploy.CheckID("deployment", a.DeploymentID))
}

// shift is a deployment, in memory, after it has been pointed at a target.
type shift struct {
	*deploy.Deployment
	// before is its stored definition, or nil if it is new.
	before   *deploy.Definition
	warnings blueprint.Diagnostics
}

// draft loads or makes the deployment, and returns the aim's definition beside it.
func (e *Engine) draft(a aim) (shift, *deploy.Definition, error) {
	d, err := e.catalog.Load(a.DeploymentID)
	if store.IsNotFound(err) && a.revision != nil {
		d, err = e.catalog.New(a.DeploymentID), nil
	}
	if err != nil {
		return shift{}, nil, e.suggestDeployment(err)
	}
	s := shift{Deployment: d, before: d.Definition}
	if d.BlueprintID, err = e.blueprintIDFor(a, d); err != nil {
		return s, nil, err
	}
	next, err := a.define(s.before)
	return s, next, err
}

// point gives a deployment the aim's definition, if that can be deployed. It stores nothing.
func (e *Engine) point(a aim) (shift, error) {
	s, next, err := e.draft(a)
	if err != nil {
		return s, err
	}
	d := s.Deployment
	if next.Revision.ID == 0 {
		// A blueprint file that has not changed adds no revision.
		if latest, err := e.catalog.Latest(d.BlueprintID); err == nil && latest.Same(next.Revision) {
			next.Revision.ID = latest.ID
		}
	}
	if s.warnings, err = e.catalog.Check(next); err != nil {
		return s, err
	}
	if err := e.catalog.CheckMentions(next, next.Revision.Blueprint.Inputs, newInputs(s.before, next)); err != nil {
		return s, err
	}
	d.Labels = append(d.Labels, a.Labels...)
	if next != s.before {
		err = d.Retarget(next)
		s.warnings = append(s.warnings, e.scheduleWarnings(s)...)
	}
	return s, err
}

// newInputs leaves out the inputs that were accepted before: what they name may have changed since.
func newInputs(before, next *deploy.Definition) value.Value {
	inputs := next.Bound.Inputs
	for name, given := range next.Bound.Inputs.Entries() {
		if before != nil && before.Bound.Inputs.Get(name).Equal(given) {
			inputs = inputs.Without(name)
		}
	}
	return inputs
}

// define returns before itself if the aim changes nothing.
func (a aim) define(before *deploy.Definition) (*deploy.Definition, error) {
	revision, stored := a.revision, value.Map()
	if before != nil {
		revision = cmp.Or(revision, before.Revision)
	}
	if before != nil && !a.whole {
		stored = revision.Declared(before.Given)
	}
	given, err := revision.Blueprint.ConvertInputs(a.Inputs)
	if err != nil {
		return nil, err
	}
	given = value.Merge(stored, given)
	if before != nil && revision.Same(before.Revision) && given.Equal(before.Given) {
		return before, nil
	}
	return deploy.Define(revision, given)
}

// blueprintIDFor also keeps two files whose default ids happen to match from taking each other's place.
func (e *Engine) blueprintIDFor(a aim, d *deploy.Deployment) (string, error) {
	switch {
	case a.BlueprintID != "":
		return a.BlueprintID, nil
	case d.Definition != nil && a.revision != nil && !a.named && cameFromElsewhere(d.Definition.Revision, a.revision):
		return "", fmt.Errorf("deployment %q was made from %s; to move it to this file pass -d %s, or choose a new id with -d",
			d.ID, d.Definition.Revision.Origin, d.ID)
	case d.Definition != nil:
		return d.BlueprintID, nil
	}
	for _, id := range []string{a.defaultID, d.ID} {
		latest, err := e.catalog.Latest(id)
		if store.IsNotFound(err) || err == nil && !cameFromElsewhere(latest, a.revision) {
			return id, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", &ExistsError{"blueprint", a.defaultID, "it was made from another file, so choose another id with -b"}
}

// cameFromElsewhere is false for a file that has only moved, which cannot be told of one that was sent.
func cameFromElsewhere(stored, read *deploy.Revision) bool {
	_, err := os.Stat(stored.Origin)
	return stored.Origin != read.Origin && (err == nil || read.Sent) && !stored.Same(read)
}

// announcing tells a run's user of the warnings, and of each input that changes, before body.
func (s shift) announcing(body func(*run.Run) error) func(*run.Run) error {
	return func(r *run.Run) error {
		s.announce(r)
		return body(r)
	}
}

func (s shift) announce(r *run.Run) {
	for _, warning := range s.warnings {
		r.Warn(strings.TrimSuffix(fmt.Sprintf("%s: %s; %s", warning.Pos, warning.Message, warning.Hint), "; "))
	}
	if s.before == nil {
		return
	}
	hidden := map[string]bool{}
	for _, input := range s.Definition.Revision.Blueprint.Inputs {
		hidden[input.Name] = input.Hidden
	}
	was, is := s.before.Bound.Inputs, s.Definition.Bound.Inputs
	if was.Equal(is) {
		return
	}
	untried := s.untriedSettings()
	for name := range value.Merge(was, is).Entries() {
		switch {
		case was.Get(name).Equal(is.Get(name)):
		case !r.Options.ShowSensitive && holdsAnyOf(untried, is.Get(name)):
			r.Announce("input %s changes", name)
		default:
			shown := r.ShowAttribute(run.Attribute{Before: was.Get(name).SensitiveIf(hidden[name]), After: is.Get(name)})
			r.Announce("input %s changes: %s -> %s", name, shown.Before, shown.After)
		}
	}
}

// untriedSettings returns what modules are given in places where they have had no
// value before, or with a source that may have changed. Nothing tells yet whether
// a module takes these for sensitive.
func (s shift) untriedSettings() value.Value {
	var untried []value.Value
	for i := range s.Where(isWantedModule) {
		pending := pendingIn(i)
		rewritten := len(pending) > 0 && !s.keepsCode(i)
		for _, setting := range pending {
			if rewritten || setting.Before.IsEmpty() || setting.Before.Kind() != setting.After.Kind() {
				untried = append(untried, setting.After)
			}
		}
	}
	return value.List(untried...).Revealed()
}

func (s shift) keepsCode(i *deploy.Instance) bool {
	code := s.Code(i.Wanted)
	return code != "" && code == s.Code(i.AsInstalled())
}

func holdsAnyOf(whole, parts value.Value) bool {
	return conceal.New(parts.Sensitive().SensitiveTexts()...).Value(whole).HasSensitive()
}
