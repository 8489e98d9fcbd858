// Package settings reads a module node's properties.
//
// [Normalize] gives every spelling one flat map, which is what gets overridden,
// compared and recorded. [Parse] checks that map and types it.
package settings

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/binary"
)

// Keys of the flat map that more than one place names.
const (
	SourceKey        = "source"
	SourcePathKey    = "source_path"
	VariablesKey     = "variables"
	DefaultsKey      = "default_variables"
	TfvarsKey        = "tfvars"
	VariableFilesKey = "variables_files"
	EnvironmentKey   = "environment_variables"
	BackendKey       = "backend"
	BackendConfigKey = "backend_config"
	BackendFilesKey  = "backend_config_files"
	WorkspaceKey     = "workspace"
	StateFileKey     = "state_file"
	LockFileKey      = "lock_file"
	UpgradeKey       = "provider_upgrade"
	ProviderKey      = "provider"
	IgnoreDriftKey   = "ignore_drift"
)

// DefaultWorkspace is the workspace that always exists.
const DefaultWorkspace = "default"

// Settings is a module's checked configuration.
type Settings struct {
	// Variables may hold unknown values in a preview.
	Variables value.Value
	// BackendVariables also holds the default variables that only the backend's options name.
	BackendVariables value.Value
	// Environment holds NAME=TEXT entries, the backend's credentials included.
	Environment []string
	// VariableFiles and BackendFiles are paths or URLs; later ones win.
	VariableFiles, BackendFiles []string

	Backend, BackendConfig, Provider, RequiredProviders value.Value

	Workspace, StateFile string
	// LockFile is a path from the blueprint's directory.
	LockFile    string
	PluginPaths []string
	// Flags holds the extra flags of each subcommand.
	Flags Flags

	PurgeWorkspace, Upgrade, Validate, Quiet, Obfuscate bool
	// OutputSecrets maps outputs to the secrets that they are stored in.
	OutputSecrets value.Value
}

// Normalize flattens a node's properties, and leaves out what is empty or has
// no bearing on Terraform.
func Normalize(properties value.Value) value.Value {
	config := properties.Get("resource_config")
	if config.IsUnknown() {
		return value.Map(value.Entry{Key: SourceKey, Value: config})
	}
	flat := config.Without("contents", "version", "check_destroy", "binary_path").
		With(SourceKey, normalizeSource(config)).
		With(UpgradeKey, properties.Get(UpgradeKey))
	if inner := config.Get(SourceKey, SourcePathKey); !inner.IsEmpty() {
		flat = flat.With(SourcePathKey, inner)
	}
	if provider := config.Get(ProviderKey); provider.Kind() == value.KindList {
		flat = flat.With(ProviderKey, value.Null().With("providers", provider))
	}
	if tagger := properties.Get("terratag_config"); tagger.Get("enable").IsTrue() {
		flat = flat.With("terratag_config", tagger)
	}
	for key, item := range flat.Entries() {
		if item.IsEmpty() {
			flat = flat.Without(key)
		}
	}
	return flat
}

// Parse checks a flat map.
func Parse(flat value.Value) (Settings, error) {
	s := Settings{
		Variables:         flat.Get(VariablesKey),
		VariableFiles:     VariableFiles(flat),
		BackendFiles:      flat.Get(BackendFilesKey).Texts(),
		Backend:           flat.Get(BackendKey),
		BackendConfig:     flat.Get(BackendConfigKey),
		Provider:          flat.Get(ProviderKey),
		RequiredProviders: flat.Get("required_providers"),
		StateFile:         flat.Get(StateFileKey).Text(),
		PluginPaths:       flat.Get("plugin_paths").Texts(),
		PurgeWorkspace:    flat.Get("purge_workspace").IsTrue(),
		Upgrade:           flat.Get(UpgradeKey).IsTrue(),
		Validate:          flat.Get("validate").IsTrue(),
		Quiet:             flat.Get("log_stdout").Equal(value.Bool(false)),
		Obfuscate:         flat.Get("obfuscate_sensitive").IsTrue(),
		OutputSecrets:     flat.Get("store_output_secrets"),
	}
	if err := checkShapes(flat); err != nil {
		return s, err
	}
	if name := flat.Get(LockFileKey).Text(); name != "" {
		if s.LockFile = path.Clean(name); !filepath.IsLocal(name) || !binary.IsRelative(name) {
			return s, fmt.Errorf("lock_file %q must be a path inside the blueprint's directory", name)
		}
	}
	s.BackendVariables = value.Merge(flat.Get(DefaultsKey), s.Variables)
	environment := value.Merge(flat.Get(EnvironmentKey), s.Backend.Get("credentials"))
	if !environment.Get("TF_DATA_DIR").IsNull() {
		return s, errors.New("environment_variables sets TF_DATA_DIR, but each node has its own data directory; remove it")
	}
	s.Workspace = DefaultWorkspace
	for _, name := range []value.Value{environment.Get("TF_WORKSPACE"), flat.Get(WorkspaceKey)} {
		if !name.IsEmpty() {
			s.Workspace = name.Text()
		}
	}
	if strings.ContainsAny(s.Workspace, `/\ `) || strings.Trim(s.Workspace, ".") == "" {
		return s, fmt.Errorf("%q cannot name a workspace; use letters, digits, - and _", s.Workspace)
	}
	var err error
	if s.Environment, err = Environment(environment.Without("TF_WORKSPACE")); err != nil {
		return s, err
	}
	s.Flags, err = parseFlags(flat)
	return s, err
}

// VariableFiles lists the variables files of a flat map.
func VariableFiles(flat value.Value) []string {
	files := append([]string{flat.Get(TfvarsKey).Text()}, flat.Get(VariableFilesKey).Texts()...)
	return slices.DeleteFunc(files, func(name string) bool { return name == "" })
}

// checkShapes catches what the blueprint's types cannot: the results of functions.
func checkShapes(flat value.Value) error {
	shapes := []struct {
		kind value.Kind
		keys []string
	}{
		{value.KindMap, []string{VariablesKey, DefaultsKey, EnvironmentKey, BackendKey, "backend.options", "backend.credentials",
			BackendConfigKey, ProviderKey, "required_providers.required_providers", "store_output_secrets"}},
		{value.KindList, []string{VariableFilesKey, BackendFilesKey, "targets", "plugin_paths",
			"flags_override", "provider.providers"}},
		{value.KindBool, []string{"lock", "purge_workspace", UpgradeKey, "validate", "obfuscate_sensitive"}},
	}
	for _, shape := range shapes {
		for _, key := range shape.keys {
			if given := flat.Get(strings.Split(key, ".")...); !given.IsEmpty() && given.Kind() != shape.kind {
				return fmt.Errorf("%s must be of type %s, not %s", key, shape.kind, given.Kind())
			}
		}
	}
	return nil
}

// Environment turns a map into NAME=TEXT entries. Lists and maps become JSON,
// and a null is left out.
func Environment(variables value.Value) ([]string, error) {
	var entries []string
	for name, item := range variables.Entries() {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(item.Text(), "\x00") {
			return nil, fmt.Errorf("%q cannot be an environment variable: it is empty, or holds = or a zero byte", name)
		}
		if !item.IsNull() {
			entries = append(entries, name+"="+Text(item))
		}
	}
	return entries, nil
}

// Text returns a scalar's text, and anything else as JSON.
func Text(v value.Value) string {
	if v.Kind() == value.KindList || v.Kind() == value.KindMap {
		return string(v.JSON())
	}
	return v.Text()
}

func lockTimeout(given value.Value) (string, error) {
	text := given.Text()
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	if _, err := time.ParseDuration(text); err != nil {
		return "", fmt.Errorf("lock_timeout %s is neither seconds nor a duration such as 2m", given)
	}
	return text, nil
}
