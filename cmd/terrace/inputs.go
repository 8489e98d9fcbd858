package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/cmd/terrace/checkout"
	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
)

// pointAtInputs makes an error about given inputs say which file to edit. The engine gets their values, but not their files.
func (a *app) pointAtInputs(err error, deploymentID string) error {
	diagnostics, ok := errors.AsType[blueprint.Diagnostics](err)
	if !ok || !slices.ContainsFunc(diagnostics, func(d blueprint.Diagnostic) bool { return d.Input != "" }) {
		return err
	}
	fault := engine.FaultOf(err)
	// Of several deployments, the engine's error opens with the one at fault.
	for _, id := range a.repository.Declared() {
		if strings.HasPrefix(fault.Message, "deployment "+id+": ") {
			deploymentID = id
		}
	}
	declared := a.repository.Deployments[deploymentID] != nil
	var files []string
	if declared {
		files = checkout.InputFiles(a.repository.File, deploymentID)
	}
	fault.Diagnostics = slices.Clone(diagnostics)
	for at := range fault.Diagnostics {
		d := &fault.Diagnostics[at]
		switch pos, found := given.Locate(slices.Concat(files, a.inputs), d.Input); {
		case d.Input == "" || d.Pos == pos && found || strings.HasSuffix(d.Hint, pos.String()) && pos.File != "": // it says so already
		case found && pos.File != "" && d.File == "":
			d.Pos = pos
		case found && pos.File != "":
			d.Hint = strings.TrimPrefix(d.Hint+"; its value is at "+pos.String(), "; ")
		case found || !declared || d.Hint != blueprint.GivingHint(d.Input):
		case len(files) > 0:
			d.Hint = "set it in " + strings.Join(files, " or ")
		default:
			d.Hint = fmt.Sprintf("set it in a file, and list that under the inputs of %s in %s", deploymentID, a.repository.File)
		}
	}
	fault.Message = strings.Replace(fault.Message, diagnostics.Error(), fault.Diagnostics.Error(), 1)
	return fault
}
