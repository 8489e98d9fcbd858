package terraform

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// inspect checks a node against its module's HCL, where that is inline or among the blueprint's files.
func inspect(files fs.FS, properties value.Value) plugins.Inspection {
	flat := settings.Normalize(properties)
	found := inspectModule(files, flat)
	if err := settings.Check(flat); err != nil {
		found.Warnings = append(found.Warnings, warningOf(err, "resource_config"))
	}
	return found
}

func warningOf(err error, path ...string) plugins.Warning {
	message, hint, _ := strings.Cut(err.Error(), "; ")
	return plugins.Warning{Path: path, Message: message, Hint: hint}
}

func inspectModule(files fs.FS, flat value.Value) plugins.Inspection {
	if flat.Get(settings.SourceKey).HasUnknown() || flat.Get(settings.SourcePathKey).HasUnknown() {
		return plugins.Inspection{}
	}
	m, moduleFiles, err := readLocalModule(files, flat)
	if err != nil {
		return plugins.Inspection{Warnings: []plugins.Warning{warningOf(err, "resource_config", settings.SourceKey)}}
	}
	if m == nil || m.Broken {
		return plugins.Inspection{}
	}
	unused := undeclaredVariables(m, flat, settings.DefaultsKey)
	flat = settings.WithDefaults(flat, m.Declares)
	warnings := undeclaredVariables(m, flat, settings.VariablesKey)
	if set, complete := variablesSet(m, moduleFiles, flat); complete {
		for _, v := range m.Variables {
			if v.Required && !slices.Contains(set, v.Name) {
				warnings = append(warnings, plugins.Warning{Path: []string{"resource_config", settings.VariablesKey},
					Message: fmt.Sprintf("the module's variable %q has no default, and nothing sets it", v.Name), Hint: "set it under variables"})
			}
		}
	}
	return plugins.Inspection{Outputs: m.Outputs, OutputsKnown: true, Warnings: warnings, Unused: unused}
}

// readLocalModule returns no module if reading it would take fetching or unpacking to disk.
func readLocalModule(files fs.FS, flat value.Value) (*config.Module, fs.FS, error) {
	from, err := settings.ParseSource(flat)
	if err != nil {
		return nil, nil, err
	}
	if from.Contents != "" {
		return config.OfFile(inlineName(from.Contents), []byte(from.Contents)), files, nil
	}
	if !from.IsBundled() {
		return nil, nil, nil
	}
	name, dir, isDir, err := findBundled(files, from.Location)
	if err != nil {
		return nil, nil, err
	}
	if isDir {
		dir = path.Join(name, dir)
	} else {
		content, err := fs.ReadFile(files, name)
		if err != nil || config.IsConfig(path.Base(name)) {
			return config.OfFile(path.Base(name), content), files, err
		}
		archive, _ := zip.NewReader(bytes.NewReader(content), int64(len(content))) // another kind of archive is not looked into
		if archive == nil {
			return nil, nil, nil
		}
		files = archive
	}
	top, root, err := findRoot(files, path.Clean(dir), from)
	if err != nil {
		return nil, nil, err
	}
	return config.Load(files, path.Join(top, root)), files, nil
}

func undeclaredVariables(m *config.Module, flat value.Value, key string) []plugins.Warning {
	var warnings []plugins.Warning
	for name := range flat.Get(key).Entries() {
		if m.Declares(name) || settings.ForBackend(flat, name) {
			continue
		}
		warning := plugins.Warning{Path: []string{"resource_config", key, name},
			Message: fmt.Sprintf("the module declares no variable %q", name), Hint: "declare it in the module, or remove it here"}
		if key == settings.DefaultsKey {
			warning.Message, warning.Hint = fmt.Sprintf("no module declares the variable %q", name), ""
		}
		for _, v := range m.Variables {
			if resembles(name, v.Name) {
				warning.Hint, warning.Slip = fmt.Sprintf("did you mean %q?", v.Name), true
			}
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// variablesSet lists the variables that are given a value, and whether nothing could give more.
func variablesSet(m *config.Module, files fs.FS, flat value.Value) (names []string, complete bool) {
	variables, environment := flat.Get(settings.VariablesKey), flat.Get(settings.EnvironmentKey)
	if variables.IsUnknown() || environment.IsUnknown() || only(flat, settings.TfvarsKey, settings.VariableFilesKey).HasUnknown() || flat.Get("flags_override").Len() > 0 {
		return nil, false
	}
	names = append(variables.Keys(), m.AutomaticVariables(files)...)
	for name := range environment.Entries() {
		if variable, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			names = append(names, variable)
		}
	}
	for _, name := range settings.VariableFiles(flat) {
		text, err := fs.ReadFile(files, path.Join(m.Dir, name))
		if err != nil {
			return nil, false
		}
		names = append(names, config.VariablesIn(name, text)...)
	}
	return names, true
}
