package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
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
		RunE: a.withEngine(func(e *engine.Engine, args []string) error {
			p := performance{flags: &flags, mode: display.Await, jsonMode: display.Silent}
			_, err := a.performOnTargets(e, &what, args, p, func(ctx context.Context, target engine.Target, control engine.Control) (*run.Report, error) {
				return e.Adopt(ctx, target, filter, control)
			})
			return err
		}),
	}
	what.register(cmd)
	filterFlags(cmd, &filter)
	flags.register(cmd)
	return cmd
}
