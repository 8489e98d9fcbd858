package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// Flag is one command flag, without its dashes.
type Flag struct {
	Name, Value string
	HasValue    bool
}

// Format spells the flag with the given dashes.
func (f Flag) Format(dashes string) string {
	if f.HasValue {
		return dashes + f.Name + "=" + f.Value
	}
	return dashes + f.Name
}

// Flags is a list of Terraform's flags.
type Flags []Flag

// For returns the flags that a subcommand takes.
func (flags Flags) For(subcommand string) []string {
	var taken []string
	for _, flag := range flags {
		if subcommands, _ := takers(flag.Name); slices.Contains(strings.Fields(subcommands), subcommand) {
			taken = append(taken, flag.Format("-"))
		}
	}
	return taken
}

// Without returns the flags less those of the given names.
func (flags Flags) Without(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return slices.Contains(names, f.Name) })
}

// takers lists the subcommands that get a flag. An apply runs a saved plan, so
// what shapes a plan goes to plan alone. "destroy" is a plan of the removal.
func takers(name string) (subcommands string, known bool) {
	switch name {
	case "lock", "lock-timeout", "parallelism":
		return "plan destroy apply refresh import", true
	case "compact-warnings":
		return "plan destroy apply refresh", true
	case "target", "exclude":
		return "plan destroy refresh", true
	case "refresh":
		return "plan destroy", true
	case "replace":
		return "plan", true
	case "var", "var-file":
		return "plan destroy refresh import", true
	case "upgrade", "lockfile", "get", "plugin-dir", "backend-config":
		return "init", true
	case "no-color", "auto-approve", "input", "reconfigure":
		return "", true // how every command runs already
	}
	return "", false
}

// ParseFlagList reads a list of names and of maps from name to value.
func ParseFlagList(list value.Value) ([]Flag, error) {
	var flags []Flag
	add := func(name, text string, hasValue bool) {
		flags = append(flags, Flag{strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"), text, hasValue})
	}
	for _, item := range list.Items() {
		switch item.Kind() {
		case value.KindString:
			add(strings.Cut(item.Text(), "="))
		case value.KindMap:
			for name, given := range item.Entries() {
				add(name, Text(given), !given.IsNull())
			}
		default:
			return nil, fmt.Errorf("flags_override holds %s; each item is a name, or a map from name to value", item)
		}
		if item.HasSensitive() {
			return nil, fmt.Errorf("flags_override gives -%s a secret, which a command line would expose; "+
				"use variables, backend_config or the environment", flags[len(flags)-1].Name)
		}
	}
	return flags, nil
}

func parseFlags(flat value.Value) (Flags, error) {
	var flags Flags
	for _, target := range flat.Get("targets").Texts() {
		flags = append(flags, Flag{"target", target, true})
	}
	for _, name := range []string{"lock", "parallelism"} {
		if given := flat.Get(name); !given.IsEmpty() {
			flags = append(flags, Flag{name, given.Text(), true})
		}
	}
	if given := flat.Get("lock_timeout"); !given.IsEmpty() {
		timeout, err := lockTimeout(given)
		if err != nil {
			return nil, err
		}
		flags = append(flags, Flag{"lock-timeout", timeout, true})
	}
	overrides, err := ParseFlagList(flat.Get("flags_override"))
	for _, flag := range overrides {
		if _, known := takers(flag.Name); !known {
			return nil, fmt.Errorf("flags_override names -%s, which cannot be overridden; the flags are "+
				"lock, lock-timeout, parallelism, compact-warnings, target, exclude, refresh, replace, "+
				"var, var-file, upgrade, lockfile, get, plugin-dir and backend-config", flag.Name)
		}
	}
	return append(flags, overrides...), err
}
