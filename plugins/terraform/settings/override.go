package settings

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
)

// Override is a value that an operation's input put in place of the
// blueprint's. It holds until the blueprint's own value changes.
type Override struct {
	// Path is a key of the flat map, and perhaps a key within that.
	Path  []string    `json:"path"`
	Value value.Value `json:"value"`
	// Base is what the blueprint said at the time.
	Base value.Value `json:"base"`
}

// base leaves out a source's credentials, which may rotate under an override.
func base(flat value.Value, path []string) value.Value {
	given := flat.Get(path...)
	if path[0] == SourceKey && !given.IsUnknown() {
		return given.Without("username", "password")
	}
	return given
}

// Holding returns the overrides that still hold over the blueprint's flat map.
func Holding(overrides []Override, flat value.Value) []Override {
	return slices.DeleteFunc(slices.Clone(overrides), func(o Override) bool {
		return !base(flat, o.Path).Equal(o.Base)
	})
}

// Overriding adds to overrides those that inputs give. An empty input means
// unchanged, and the two maps merge by key.
func Overriding(overrides []Override, flat, inputs value.Value) ([]Override, error) {
	overrides = slices.Clone(overrides)
	set := func(given value.Value, path ...string) {
		overrides = slices.DeleteFunc(overrides, func(o Override) bool { return slices.Equal(o.Path, path) })
		if !given.Equal(flat.Get(path...)) || given.IsNull() {
			overrides = append(overrides, Override{Path: path, Value: given, Base: base(flat, path)})
		}
	}
	inputs = Normalize(value.Null().With("resource_config", inputs))
	for _, key := range []string{SourceKey, SourcePathKey, BackendKey, BackendConfigKey} {
		if given, ok := inputs.Lookup(key); ok {
			set(given, key)
		}
	}
	for _, key := range []string{VariablesKey, EnvironmentKey} {
		given, ok := inputs.Lookup(key)
		if ok && given.Kind() != value.KindMap {
			return nil, fmt.Errorf("the input %s must be of type map, not %s", key, given.Kind())
		}
		for name, item := range given.Entries() {
			set(item, key, name)
		}
	}
	return overrides, nil
}

// Overridden lays overrides over a flat map.
func Overridden(flat value.Value, overrides []Override) value.Value {
	for _, o := range overrides {
		given := o.Value
		if len(o.Path) > 1 {
			given = flat.Get(o.Path[0]).With(o.Path[1], given)
		}
		flat = flat.With(o.Path[0], given)
	}
	return flat
}
