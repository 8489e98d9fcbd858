// Terrace runs graphs of Terraform modules and scripts, declared in YAML blueprints.
//
// The same binary is also the ctx command of operation scripts, and the
// supervisor under which Terraform runs.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins/script"
	"github.com/terrace/terrace/plugins/terraform"
)

// The exit codes.
const (
	exitFailure     = 1
	exitDiffers     = 2
	exitInterrupted = 130
)

// exitCode is an outcome that has been reported already.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	switch {
	case script.IsCtx(os.Args[0]):
		os.Exit(script.Ctx(os.Args[1:], os.Stdout, os.Stderr))
	case terraform.IsSupervisor():
		os.Exit(terraform.Supervise(state.Open))
	}
	a := &app{out: display.NewScreen(os.Stdout), err: display.NewScreen(os.Stderr)}
	root := a.root()
	err := checkDashes(root, os.Args[1:])
	if err == nil {
		err = root.Execute()
	}
	if closeErr := a.close(); err == nil {
		err = closeErr
	}
	code, reported := errors.AsType[exitCode](err)
	if err != nil && !reported {
		a.json = a.json || asksForJSON(os.Args[1:])
		a.complain(err)
		code = exitFailure
	}
	os.Exit(int(code))
}

// asksForJSON reads a command line that may have been refused before its flags were reached.
func asksForJSON(args []string) bool {
	for at, arg := range args {
		switch {
		case arg == "--":
			return false
		case arg == "--json", arg == "--json-output", arg == "--format=json", arg == "json" && at > 0 && args[at-1] == "--format":
			return true
		}
	}
	return false
}

// complain tells of an error, and gives it as the result of a command that owes JSON and has written none.
func (a *app) complain(err error) {
	if err == nil {
		return
	}
	if a.json && !a.out.Written() {
		_ = show(a, failureOf(err), nil) // it always encodes
	}
	// Diagnostics start with their position, which editors look for at the start of a line.
	if diagnostics, ok := errors.AsType[blueprint.Diagnostics](err); ok && diagnostics.Error() == err.Error() {
		a.err.Linef("%s", display.Clean(err.Error()))
	} else {
		a.err.Linef("terrace: %s", display.Clean(err.Error()))
	}
}
