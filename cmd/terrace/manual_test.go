package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/terrace/terrace/tools/manual"
)

// callsIn returns the arguments of each terrace and cfy command in a piece of shell. What it would substitute reads as 1.
func callsIn(script string) (calls [][]string, _ error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || !slices.Contains([]string{"terrace", "cfy"}, call.Args[0].Lit()) {
			continue
		}
		var arguments []string
		for _, word := range call.Args[1:] {
			argument, err := expand.Literal(&expand.Config{Env: expand.FuncEnviron(func(string) string { return "1" })}, word)
			if err != nil {
				argument = "1"
			}
			arguments = append(arguments, argument)
		}
		calls = append(calls, arguments)
	}
	return calls, nil
}

// parseCall does all that the command line does before it runs a command. A mention, which
// is a command named in a sentence, may leave out its arguments and required flags.
func parseCall(arguments []string, mention bool) (*cobra.Command, error) {
	root := new(app).root()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(arguments)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return nil, err
	}
	given := cmd.Flags().Args()
	switch {
	case cmd.HasSubCommands() && len(given) > 0:
		return nil, fmt.Errorf("unknown command %q", given[0])
	case cmd.Flags().Changed("help"), mention && len(given) == 0:
		return cmd, nil
	case mention:
		return cmd, errors.Join(cmd.ValidateArgs(given), cmd.ValidateFlagGroups())
	}
	return cmd, errors.Join(cmd.ValidateArgs(given), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func parseCalls(script string, mention bool) (int, error) {
	calls, err := callsIn(script)
	for _, arguments := range calls {
		if _, wrong := parseCall(arguments, mention); wrong != nil {
			err = errors.Join(err, fmt.Errorf("terrace %s: %w", strings.Join(arguments, " "), wrong))
		}
	}
	return len(calls), err
}

func TestWrongCommandLinesDoNotParse(t *testing.T) {
	for _, line := range []string{
		"terrace aply", "cfy deployments lsit", "terrace plan --nonsense", "terrace version extra", "terrace blueprints validate",
		`if true; then x=$(terrace drift -d "$D" --nonsense); fi`,
	} {
		if _, err := parseCalls(line, false); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	pages, err := manual.Read("../..")
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	check := func(place, script string, mention bool) {
		calls, err := parseCalls(script, mention)
		if total += calls; err != nil {
			t.Errorf("%s: %v", place, err)
		}
	}
	// Of a synopsis, the optional parts are checked too, and the first of any alternatives.
	isCall, synopsis := regexp.MustCompile(`^(\w+=\S* )*(terrace|cfy) `), regexp.MustCompile(`[][]|\\?\|\S+| \.\.\.`)
	number := regexp.MustCompile(`\b(N|SECONDS)\b`)
	for _, page := range pages {
		for _, block := range page.Blocks {
			if block.IsShell() {
				check(fmt.Sprintf("%s:%d", page.Path, block.Line), block.Text, false)
			}
		}
		for _, span := range page.Spans {
			if isCall.MatchString(span) {
				check(page.Path, number.ReplaceAllString(synopsis.ReplaceAllString(span, ""), "1"), true)
			}
		}
	}
	if t.Logf("parsed %d commands", total); total == 0 {
		t.Error("found no command")
	}
}
