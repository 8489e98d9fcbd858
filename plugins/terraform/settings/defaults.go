package settings

import (
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// WithDefaults lays the default variables that a module declares under its own.
// Of the others it keeps, apart, only those that the backend's options name.
func WithDefaults(flat value.Value, declared func(name string) bool) value.Value {
	defaults, own := flat.Get(DefaultsKey), flat.Get(VariablesKey)
	if defaults.IsUnknown() {
		return flat.Without(DefaultsKey).With(VariablesKey, defaults)
	}
	if defaults.Kind() != value.KindMap || !own.IsNull() && own.Kind() != value.KindMap {
		return flat
	}
	var taken, forBackend value.Value
	named := backendVariables(flat)
	for name, given := range defaults.Without(own.Keys()...).Entries() {
		if declared(name) {
			taken = taken.With(name, given)
		} else if slices.Contains(named, name) {
			forBackend = forBackend.With(name, given)
		}
	}
	flat = withUnlessEmpty(flat.Without(DefaultsKey), VariablesKey, value.Merge(taken, own))
	return withUnlessEmpty(flat, DefaultsKey, forBackend)
}

// ForBackend reports whether the backend's options refer to a variable, which the module then need not declare.
func ForBackend(flat value.Value, name string) bool {
	return slices.Contains(backendVariables(flat), name)
}

// backendVariables lists the variables that the backend's options refer to.
func backendVariables(flat value.Value) (names []string) {
	flat.Get(BackendKey, "options").Transform(func(option value.Value) value.Value {
		if name, ok := strings.CutPrefix(option.Text(), "var."); ok {
			names = append(names, name)
		}
		return option
	})
	return names
}
