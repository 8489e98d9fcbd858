package scripted

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// The properties.
const (
	commandsKey    = "lifecycle_commands"
	interpreterKey = "interpreter"
	directoryKey   = "working_directory"
	environmentKey = "environment"
	sensitiveKey   = "sensitive_environment"
	triggersKey    = "triggers"
	executorKey    = "executor"
	scriptKey      = "script"
	idKeyKey       = "id_key"
	dataKey        = "data"
)

// definition is all that a node's scripts need.
type definition struct {
	Type string `json:"type"`
	// Settings holds the properties. Outside data, every scalar is a string and what is unset is left out.
	Settings value.Value `json:"settings"`
	// Tree is the id of the blueprint's files.
	Tree string `json:"tree"`
}

func define(op *plugins.Operation) (definition, error) {
	d := definition{Tree: op.Tree}
	for _, name := range op.Instance.Types {
		if name == ShellType || name == DataType || name == MultiverseType {
			d.Type = name
		}
	}
	keys := []string{commandsKey, interpreterKey, directoryKey, environmentKey, sensitiveKey}
	switch d.Type {
	case ShellType:
		keys = append(keys, triggersKey)
	case MultiverseType:
		keys = []string{executorKey, scriptKey, idKeyKey, dataKey}
	case "":
		return d, fmt.Errorf("the scripted plugin serves only nodes of type %s, %s or %s", ShellType, DataType, MultiverseType)
	}
	for _, key := range keys {
		if given := op.Instance.Properties.Get(key); !given.IsNull() {
			d.Settings = d.Settings.With(key, normalise(key, given))
		}
	}
	return d, nil
}

func normalise(key string, given value.Value) value.Value {
	if key == dataKey {
		return given
	}
	return given.Transform(func(part value.Value) value.Value {
		switch part.Kind() {
		case value.KindMap:
			unset := slices.DeleteFunc(part.Keys(), func(name string) bool { return !part.Get(name).IsNull() })
			return part.Without(unset...)
		case value.KindNull, value.KindList, value.KindUnknown:
			return part
		}
		return value.String(part.Text()).SensitiveIf(part.IsSensitive() || key == sensitiveKey)
	})
}

// data is what a multiverse script reads.
func (d definition) data() string {
	given := d.Settings.Get(dataKey)
	if given.Kind() == value.KindString {
		return given.Text()
	}
	return string(given.JSON())
}

// check refuses settings that could not be run, before any of them is. What is unknown passes.
func (d definition) check() error {
	var faults []error
	need := func(kind value.Kind, v value.Value, name string) {
		if v.Kind() != kind && !v.IsUnknown() && !v.IsNull() {
			faults = append(faults, fmt.Errorf("%s must be a %s, not a %s", name, kind, v.Kind()))
		}
	}
	for _, key := range []string{commandsKey, environmentKey, sensitiveKey} {
		need(value.KindMap, d.Settings.Get(key), key)
		for name, member := range d.Settings.Get(key).Entries() {
			need(value.KindString, member, key+"."+name)
			if name == "" || strings.Contains(name, "=") {
				faults = append(faults, fmt.Errorf("%q cannot be a name in %s", name, key))
			}
		}
	}
	for _, key := range []string{directoryKey, executorKey, scriptKey, idKeyKey} {
		need(value.KindString, d.Settings.Get(key), key)
	}
	if dir := d.Settings.Get(directoryKey); !dir.IsUnknown() && dir.Text() != "" && !filepath.IsAbs(dir.Text()) && !filepath.IsLocal(dir.Text()) {
		faults = append(faults, fmt.Errorf("%s %s leads out of the blueprint, of which scripts get a copy; give an absolute path", directoryKey, dir))
	}
	need(value.KindList, d.Settings.Get(interpreterKey), interpreterKey)
	for _, item := range d.Settings.Get(interpreterKey).Items() {
		need(value.KindString, item, "each item of "+interpreterKey)
	}
	for _, path := range d.required() {
		if d.Settings.Get(path...).IsNull() {
			faults = append(faults, fmt.Errorf("%s is required", strings.Join(path, ".")))
		}
	}
	return errors.Join(append(faults, d.checkCommandLine())...)
}

func (d definition) required() [][]string {
	switch d.Type {
	case ShellType:
		return [][]string{{commandsKey, "create"}, {commandsKey, "delete"}}
	case DataType:
		return [][]string{{commandsKey, "read"}}
	}
	return [][]string{{executorKey}, {scriptKey}, {idKeyKey}, {dataKey}}
}

// scriptKeys names the settings that say what runs, as against what it is given.
func (d definition) scriptKeys() []string {
	if d.Type == MultiverseType {
		return []string{executorKey, scriptKey, idKeyKey}
	}
	return []string{commandsKey, interpreterKey}
}

// withScriptsOf returns d's inputs with another definition's scripts and files.
func (d definition) withScriptsOf(other definition) definition {
	if d.Type != other.Type {
		return d
	}
	for _, key := range d.scriptKeys() {
		d.Settings = d.Settings.With(key, other.Settings.Get(key))
	}
	d.Tree = other.Tree
	return d
}

// preferring lays the known parts of newer settings over older ones.
func preferring(newer, older value.Value) value.Value {
	if !newer.HasUnknown() {
		return newer
	}
	for key, member := range newer.Entries() {
		older = older.With(key, preferring(member, older.Get(key)))
	}
	return older
}
