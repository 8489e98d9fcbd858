package engine

import (
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// concealed returns the secrets to mask in a deployment's values. Only a run finds out what
// a module takes for sensitive, so for a wary caller each input that awaits one counts too.
func (e *Engine) concealed(d *deploy.Deployment) (*conceal.Set, error) {
	secrets, err := e.knownSecrets(d.ID)
	if !e.wary || err != nil {
		return secrets, err
	}
	pending := value.List(convert(pendingSettings(d), func(setting run.Attribute) value.Value { return setting.After })...).Revealed()
	for _, input := range d.Definition.Bound.Inputs.Entries() {
		if holdsAnyOf(pending, input) {
			secrets.Value(input.Sensitive())
		}
	}
	return secrets, err
}

// pendingSettings returns the settings of modules that differ from those that they were applied with.
func pendingSettings(d *deploy.Deployment) (pending []run.Attribute) {
	for i := range d.Where(isWantedModule) {
		pending = append(pending, pendingIn(i)...)
	}
	return pending
}

// isWantedModule counts what holds modules too.
func isWantedModule(i *deploy.Instance) bool {
	return i.Wanted != nil && i.Wanted.Traits.PlanTask() != ""
}

func pendingIn(i *deploy.Instance) []run.Attribute {
	applied := value.Null()
	if facts := i.Facts(); facts.Live && facts.Applied != nil {
		applied = facts.Applied.Node.Properties.Raw()
	}
	return run.Compare("", applied, i.Wanted.Node.Properties.Raw())
}
