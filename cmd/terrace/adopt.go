package main

import (
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/workflow"
)

func (a *app) adoptCommand() *cobra.Command {
	var flags runFlags
	var what estateFlags
	var filter workflow.Filter
	cmd := &cobra.Command{
		Use: "adopt [FILE]", Short: "Take over the states that a blueprint's modules point to, and apply nothing",
		Long: `Create or update a deployment, and record each module as applied from the state in
its backend or its state_file. A module whose state is empty is an error. After
this, an uninstall destroys what was adopted.`,
		Example: example("adopt blueprint.yaml -d prod -i env=prod"), Args: cobra.MaximumNArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			order := engine.Order{Action: engine.ActionAdopt, Convergence: workflow.Convergence{Filter: filter}}
			_, err := a.performOnTargets(e, &what, args, performance{order: order, flags: &flags, mode: display.Await, jsonMode: display.Silent})
			return err
		}),
	}
	what.register(cmd)
	filterFlags(cmd, &filter)
	flags.register(cmd)
	return cmd
}
