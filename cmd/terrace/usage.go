package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint"
)

// managerCommands says what takes the place of cfy's commands that look after a manager.
func managerCommands() map[string]string {
	return map[string]string{
		"plugins":   "terrace's plugins are built in, and blueprints validate names any other that a blueprint needs",
		"agents":    "operations run where terrace or its workers do",
		"users":     "use terrace tokens",
		"tenants":   "a store has one tenant",
		"snapshots": "use terrace backup and terrace restore",
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nsee: %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// terraformCommands says what does the work of Terraform's commands.
func terraformCommands() map[string]string {
	return map[string]string{
		"destroy":  "terrace uninstall DEPLOYMENT",
		"output":   "terrace deployments outputs DEPLOYMENT",
		"validate": "terrace blueprints validate FILE",
		"show":     "terrace resources list -d DEPLOYMENT",
		"refresh":  "terrace executions start refresh_terraform_resources -d DEPLOYMENT",
		"import":   "terrace executions start import_terraform_resource -d DEPLOYMENT",

		"console":      "terrace terraform NODE -d DEPLOYMENT -- console",
		"taint":        "terrace terraform NODE -d DEPLOYMENT -- taint ADDRESS",
		"untaint":      "terrace terraform NODE -d DEPLOYMENT -- untaint ADDRESS",
		"force-unlock": "terrace terraform NODE -d DEPLOYMENT -- force-unlock ID",
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	err := fmt.Errorf("unknown command %q", name)
	similar := parent.SuggestionsFor(name)
	if !parent.HasParent() {
		if instead := managerCommands()[name]; instead != "" {
			return fmt.Errorf("cfy's command %q has no counterpart: %s", name, instead)
		}
		if instead := terraformCommands()[name]; instead != "" {
			return fmt.Errorf("%w; use %s", err, instead)
		}
	}
	for _, child := range parent.Commands() {
		if slices.ContainsFunc(child.Commands(), func(below *cobra.Command) bool { return below.Name() == name }) {
			similar = append(similar, child.Name()+" "+name)
		}
	}
	if len(similar) > 0 {
		err = fmt.Errorf("%w; did you mean %s?", err, strings.Join(similar, " or "))
	}
	return usageError(parent, err)
}

// unknownFlagError is the parser's error for a flag that the command lacks.
type unknownFlagError interface {
	error
	GetSpecifiedName() string
	GetSpecifiedShortnames() string
}

func flagError(cmd *cobra.Command, err error) error {
	// A command that does not exist has no flags, and is the real mistake.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return unknownCommand(cmd, args[0])
	}
	// The parser's own message would show the value, which may be a token.
	if repeated, ok := errors.AsType[repeatedFlagError](err); ok {
		return usageError(cmd, repeated)
	}
	if unknown, ok := errors.AsType[unknownFlagError](err); ok {
		name := unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			name, _, _ = strings.Cut(letters, "=")
		}
		if hint := suggestFlag(cmd, name); hint != "" {
			err = fmt.Errorf("%w; %s", err, hint)
		}
	}
	return usageError(cmd, err)
}

// terraformFlags names the flags that are nearest to Terraform's.
func terraformFlags() map[string]string {
	return map[string]string{"var": "inputs", "var-file": "inputs", "target": "node-ids"}
}

func suggestFlag(cmd *cobra.Command, name string) string {
	var known []string
	for _, flag := range collect(cmd.Flags().VisitAll) {
		switch {
		case flag.Hidden:
		case len(name) > 2 && strings.HasPrefix(flag.Name, name), flag.Name == terraformFlags()[name]:
			return fmt.Sprintf("did you mean %q?", "--"+flag.Name)
		default:
			known = append(known, flag.Name)
		}
	}
	return strings.Replace(blueprint.Suggest(name, known), `"`, `"--`, 1)
}

// checkDashes refuses a long flag with one dash, as Terraform writes them. The parser would take -destroy for -d estroy.
func checkDashes(root *cobra.Command, args []string) error {
	cmd, _, _ := root.Find(args) // running the command reports the error
	if cmd.HasSubCommands() {
		return nil
	}
	for at := 0; at < len(args) && args[at] != "--"; at++ {
		word, isFlag := strings.CutPrefix(args[at], "-")
		name, _, hasValue := strings.Cut(word, "=")
		flag := cmd.Flag(strings.TrimPrefix(name, "-"))
		switch {
		case !isFlag:
			continue
		case len(name) == 1:
			flag = cmd.Flags().ShorthandLookup(name)
		case !strings.HasPrefix(name, "-") && (flag != nil || cmd.Flag(terraformFlags()[name]) != nil):
			if flag == nil {
				flag = cmd.Flag(terraformFlags()[name])
			}
			return usageError(cmd, fmt.Errorf("unknown flag: -%s; did you mean %q?", name, "--"+flag.Name))
		}
		if flag != nil && flag.NoOptDefVal == "" && !hasValue {
			at++ // its value may look like anything
		}
	}
	return nil
}

// refuseRepeats guards each flag that holds one value, of which the parser would keep the last and say nothing.
func refuseRepeats(cmd *cobra.Command) {
	repeatable := []string{"bool", "count", "stringArray", "stringSlice", "ids", "patterns"}
	for _, flag := range slices.Concat(collect(cmd.Flags().VisitAll), collect(cmd.PersistentFlags().VisitAll)) {
		if !slices.Contains(repeatable, flag.Value.Type()) {
			flag.Value = &single{flagValue: flag.Value, name: flag.Name}
		}
	}
}

type flagValue interface {
	Set(text string) error
	String() string
	Type() string
}

// single is a flag that may be repeated only with the same value.
type single struct {
	flagValue
	name  string
	given *string
}

func (s *single) Set(text string) error {
	if s.given != nil && *s.given != text {
		return repeatedFlagError(s.name)
	}
	s.given = &text
	return s.flagValue.Set(text)
}

type repeatedFlagError string

func (name repeatedFlagError) Error() string {
	return "--" + string(name) + " is given twice, but this command takes only one"
}

func collect[T any](visit func(func(T))) (items []T) {
	visit(func(item T) { items = append(items, item) })
	return items
}
