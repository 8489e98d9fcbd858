package settings

import (
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/daemon"
)

// Differences says how two flat maps differ, naming no value. It leaves out
// the source, since only the files that it gives matter.
func Differences(before, after value.Value) []string {
	var reasons []string
	for _, key := range changedKeys(before, after) {
		switch key {
		case SourceKey:
		case VariablesKey:
			for _, name := range changedKeys(before.Get(key), after.Get(key)) {
				reasons = append(reasons, "input "+name+" changes")
			}
		default:
			reasons = append(reasons, "setting "+key+" changes")
		}
	}
	return reasons
}

func changedKeys(before, after value.Value) []string {
	return slices.DeleteFunc(value.Merge(after, before).Keys(), func(key string) bool {
		was, had := before.Lookup(key)
		is, has := after.Lookup(key)
		return had == has && was.Equal(is)
	})
}

// Freshness says which of today's values take the place of recorded ones.
type Freshness struct {
	// Variable tells the variables that feed providers or are ephemeral.
	Variable func(name string) bool
	// SecretsOnly keeps to sensitive values. An address that has changed would
	// make Terraform look in the wrong place, and conclude that nothing exists.
	SecretsOnly bool
}

// Freshened returns a recorded flat map with today's credentials.
func (f Freshness) Freshened(recorded, today value.Value) value.Value {
	for _, key := range []string{EnvironmentKey, BackendKey, BackendConfigKey, ProviderKey} {
		// Another kind of backend has other credentials.
		if key == BackendKey && !recorded.Get(key, "name").Equal(today.Get(key, "name")) {
			continue
		}
		rule := f
		rule.SecretsOnly = f.SecretsOnly || key == BackendKey || key == BackendConfigKey
		recorded = withUnlessEmpty(recorded, key, rule.merge(recorded.Get(key), today.Get(key)))
	}
	variables := recorded.Get(VariablesKey)
	for name, was := range variables.Entries() {
		if fresh, ok := today.Get(VariablesKey).Lookup(name); ok && !fresh.Equal(was) && f.Variable(name) {
			variables = variables.With(name, f.merge(was, fresh))
		}
	}
	return withUnlessEmpty(recorded, VariablesKey, variables)
}

func withUnlessEmpty(flat value.Value, key string, item value.Value) value.Value {
	if item.IsEmpty() {
		return flat
	}
	return flat.With(key, item)
}

func (f Freshness) merge(recorded, fresh value.Value) value.Value {
	switch {
	case fresh.Kind() == value.KindMap && (recorded.Kind() == value.KindMap || recorded.IsNull()):
		for key, item := range fresh.Entries() {
			if merged := f.merge(recorded.Get(key), item); !merged.IsNull() {
				recorded = recorded.With(key, merged)
			}
		}
		return recorded
	case fresh.Kind() == value.KindList && recorded.Kind() == value.KindList && fresh.Len() == recorded.Len():
		items := recorded.Items()
		for at, item := range fresh.Items() {
			items[at] = f.merge(items[at], item)
		}
		return value.List(items...)
	case fresh.IsNull() || fresh.HasUnknown():
		// A null is what a function gives for an attribute that is gone.
		return recorded
	case fresh.Kind() == value.KindString && daemon.Portless(fresh.Text()) == daemon.Portless(recorded.Text()) && fresh.Text() != recorded.Text():
		// The same state, whose daemon has had to move.
	case f.SecretsOnly && !fresh.IsSensitive() && !recorded.IsSensitive():
		return recorded
	}
	return fresh
}

// Preferring returns a recorded flat map with every one of today's values that
// is known, bar those that say where the files and the state are.
func Preferring(recorded, today value.Value) value.Value {
	for key, fresh := range today.Without(SourceKey, SourcePathKey, WorkspaceKey).Entries() {
		recorded = withUnlessEmpty(recorded, key, Freshness{}.merge(recorded.Get(key), fresh))
	}
	return recorded
}
