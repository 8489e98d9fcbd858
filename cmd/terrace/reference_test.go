package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "rewrite the command reference")

const (
	referencePath = "../../docs/commands.md"
	referenceHead = `# Commands

<!-- Generated from the commands: go test ./cmd/terrace -update -->

A unique prefix will do for any command, as in ` + "`terrace dep out dev`" + `, and flags may
follow arguments. ` + "`terrace completion --help`" + ` sets up shell completion.
A flag that holds one value is refused if it is given two. ` + "`plan`, `apply`, `drift` and `adopt` take `-d`" + ` many times.

| Exit code | Meaning |
|---|---|
| 0 | Success |
| 1 | Any error, bad usage included |
| 2 | Something differs: only from ` + "`drift` and `plan --detailed-exitcode`" + `. An error outranks it. |
| 130 | Interrupted |

With ` + "`--json`" + `, standard output holds only JSON. Errors always go to standard error.
A command that fails before it has written any gives one object instead: ` + "`" + `{"error": TEXT, "error_code": CODE}` + "`" + `,
with ` + "`diagnostics`" + ` if the problems have positions. The report of a failed ` + "`plan`, `apply` or `drift`" + ` has those fields too.
Colour is used only on a terminal, and never if ` + "`NO_COLOR`" + ` is set.

These flags work everywhere:

`
)

func leaves(cmd *cobra.Command) (found []*cobra.Command) {
	if !cmd.HasSubCommands() {
		return []*cobra.Command{cmd}
	}
	for _, child := range cmd.Commands() {
		found = append(found, leaves(child)...)
	}
	return found
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s```text\n%s```\n", referenceHead, root.PersistentFlags().FlagUsages())
	for _, cmd := range leaves(root) {
		description := cmd.Short + "."
		if cmd.Long != "" {
			description = cmd.Long
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n```text\n%s\n%s\nExamples:\n%s\n```\n",
			strings.TrimPrefix(cmd.CommandPath(), "terrace "), description, cmd.UseLine(), cmd.LocalFlags().FlagUsages(), cmd.Example)
	}
	return page.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	want := reference(new(app).root())
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); string(got) != want {
		t.Fatalf("docs/commands.md is out of date (%v); run: go test ./cmd/terrace -update", err)
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range leaves(new(app).root()) {
		if cmd.Example == "" && !cmd.Hidden {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(line, " > ")
			words := strings.Fields(regexp.MustCompile(`'.*'`).ReplaceAllString(line, "quoted"))
			found, arguments, err := new(app).root().Find(words[1:])
			if err == nil {
				err = found.ParseFlags(arguments)
			}
			if err == nil {
				err = errors.Join(found.ValidateArgs(found.Flags().Args()), found.ValidateRequiredFlags(), found.ValidateFlagGroups())
			}
			if err != nil || found.CommandPath() != cmd.CommandPath() {
				t.Errorf("%q is not an example of %s: %v", line, cmd.CommandPath(), err)
			}
		}
	}
}
