// Package checker runs the third-party tools that look at a module before it is applied.
package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// Gates are the tools that, when enabled, must pass before an apply.
func Gates() []string { return []string{"tflint", "tfsec", "opa", "infracost"} }

// Check is one run of a tool in a root module.
type Check struct {
	Name string
	// Config is the node's NAME_config.
	Config        value.Value
	VariableFiles []string
	// Decision is what OPA is asked.
	Decision string

	// Run runs the tool's binary.
	Run func(args, env []string) (cli.ToolResult, error)
	// Write writes a private file and returns its path.
	Write func(name string, content []byte) (string, error)
	// PlanJSON returns the path of the plan as JSON.
	PlanJSON func() (string, error)
	// Fetch returns the directory that holds a source's files.
	Fetch func(location string) (string, error)
}

// Verdict is what a tool had to say.
type Verdict struct {
	// Report is its output, for a person.
	Report string
	// Properties are the runtime properties to set, even beside an error.
	Properties value.Value
}

// Objection is the error of a tool that ran and did not pass the module.
type Objection struct{ Tool, Report string }

func (o *Objection) Error() string {
	return o.Tool + " did not pass the module:\n" + strings.TrimSpace(o.Report)
}

// Do runs the check.
func (c Check) Do() (Verdict, error) {
	return map[string]func(Check) (Verdict, error){
		"tflint": tflint, "tfsec": tfsec, "terratag": terratag, "infracost": infracost, "opa": opa,
	}[c.Name](c)
}

// run runs the tool with the configured environment, and fails unless it exits with 0.
func (c Check) run(args []string, env ...string) (string, error) {
	own, err := settings.Environment(c.Config.Get("env"))
	if err != nil {
		return "", err
	}
	result, err := c.Run(args, append(env, own...))
	if err == nil && result.ExitCode != 0 {
		report := strings.TrimSpace(string(result.Stdout) + string(result.Stderr))
		err = &Objection{c.Name, cmp.Or(report, fmt.Sprintf("exit code %d", result.ExitCode))}
	}
	return string(result.Stdout), err
}

// runWithFlags is run with the configured flags between before and after.
func (c Check) runWithFlags(before []string, dashes string, after []string, env ...string) (string, error) {
	flags, err := settings.ParseFlagList(c.Config.Get("flags_override"))
	if err != nil {
		return "", err
	}
	for _, flag := range flags {
		before = append(slices.Clip(before), flag.Format(dashes))
	}
	return c.run(append(before, after...), env...)
}

// withFile appends a flag that names a file of the given content, unless there is none.
func (c Check) withFile(args []string, flag, name string, content []byte) ([]string, error) {
	if len(content) == 0 {
		return args, nil
	}
	file, err := c.Write(name, content)
	return append(args, flag+"="+file), err
}

func (c Check) configJSON() []byte {
	if config := c.Config.Get("config"); !config.IsEmpty() {
		return []byte(settings.Text(config))
	}
	return nil
}

func eachWith(flag string, files []string) []string {
	var args []string
	for _, file := range files {
		args = append(args, flag+"="+file)
	}
	return args
}
