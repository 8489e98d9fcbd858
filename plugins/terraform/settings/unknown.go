package settings

import (
	"slices"

	"github.com/terrace/terrace/blueprint/value"
)

// PlaceKeys are the keys of the flat map that say where a state is, and how to reach it.
func PlaceKeys() []string {
	return []string{BackendKey, BackendConfigKey, BackendFilesKey, WorkspaceKey, EnvironmentKey}
}

// Unplannable returns the key of a setting that no plan can do without and that is not known, or "".
func Unplannable(flat value.Value) string {
	for key, given := range flat.Entries() {
		if given.IsUnknown() || given.HasUnknown() && key != VariablesKey && key != DefaultsKey {
			return key
		}
	}
	if hasUnknownBackendVariable(flat) {
		return BackendKey
	}
	return ""
}

func hasUnknownBackendVariable(flat value.Value) bool {
	return slices.ContainsFunc(backendVariables(flat), func(name string) bool {
		given, own := flat.Get(VariablesKey).Lookup(name)
		return given.HasUnknown() || !own && (flat.Get(VariablesKey).IsUnknown() || flat.Get(DefaultsKey, name).HasUnknown())
	})
}

// Locating returns a flat map less the unknown settings that a state can be read
// without, and whether the rest is known. Single variables may still be unknown.
func Locating(flat value.Value) (value.Value, bool) {
	known := !hasUnknownBackendVariable(flat)
	needed := append(PlaceKeys(), SourceKey, SourcePathKey)
	for key, given := range flat.Entries() {
		switch {
		case !given.HasUnknown():
		case slices.Contains(needed, key):
			known = false
		case given.IsUnknown() || key != VariablesKey && key != DefaultsKey:
			flat = flat.Without(key)
		}
	}
	return flat, known
}
