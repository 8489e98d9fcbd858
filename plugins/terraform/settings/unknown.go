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
		if blocksPlan(key, given) {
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
	known := withoutUnknown(flat, append(PlaceKeys(), SourceKey, SourcePathKey)...)
	return known, Unplannable(known) == "" && !hasUnknownBackendVariable(flat)
}

// Lockable returns those of a flat map's settings that decide its providers, less what it can do without and is unknown.
func Lockable(flat value.Value) value.Value {
	flat = flat.Without(BackendKey, BackendConfigKey, BackendFilesKey, WorkspaceKey)
	// Of a provider block only the name matters.
	var providers []value.Value
	for _, provider := range flat.Get(ProviderKey, "providers").Items() {
		providers = append(providers, provider.Without("options"))
	}
	if len(providers) > 0 {
		flat = flat.With(ProviderKey, flat.Get(ProviderKey).With("providers", value.List(providers...)))
	}
	var environment value.Value
	for name, given := range flat.Get(EnvironmentKey).Entries() {
		if !given.HasUnknown() {
			environment = environment.With(name, given)
		}
	}
	return withoutUnknown(withUnlessEmpty(flat.Without(EnvironmentKey), EnvironmentKey, environment),
		SourceKey, SourcePathKey, LockFileKey, ProviderKey, "required_providers")
}

// Check returns what a run would refuse among the settings that are known.
func Check(flat value.Value) error {
	_, err := Parse(withoutUnknown(flat))
	return err
}

// withoutUnknown drops the settings that are not known, but for single variables and the given keys.
func withoutUnknown(flat value.Value, kept ...string) value.Value {
	for key, given := range flat.Without(kept...).Entries() {
		if blocksPlan(key, given) {
			flat = flat.Without(key)
		}
	}
	return flat
}

func blocksPlan(key string, given value.Value) bool {
	return given.IsUnknown() || given.HasUnknown() && key != VariablesKey && key != DefaultsKey
}
