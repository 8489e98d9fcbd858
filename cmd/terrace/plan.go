package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

func convergenceFlags(cmd *cobra.Command, how *workflow.Convergence) {
	filterFlags(cmd, &how.Filter)
	flags := cmd.Flags()
	flags.BoolVar(&how.WithDependents, "with-dependents", false, "add all that depends on the chosen nodes")
	flags.BoolVar(&how.OnlyChanged, "changed", false, "pass over the modules whose source and inputs match their record")
	flags.BoolVar(&how.Prune, "prune", false, "remove the nodes that have left the blueprint")
}

func (a *app) planCommand() *cobra.Command {
	var flags runFlags
	var what targetFlags
	var how workflow.Convergence
	var destroy, detailedExit, markdown bool
	cmd := &cobra.Command{
		Use:   "plan [FILE]",
		Short: "Preview what apply would do to the whole graph",
		Long: `Preview FILE, or the stored blueprint, against a deployment, which need not exist.

Every module gets a real Terraform plan, in which a value that depends on an
upstream change is "(known after apply)". Nothing is changed or stored.`,
		Example:     example("plan blueprint.yaml -d dev -i env=dev", "plan -d dev --format markdown", "plan -d dev --destroy"),
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{formatsKey: "markdown"},
		RunE: a.withEngine(func(e *engine.Engine, args []string) error {
			target, err := what.read(args...)
			if err != nil {
				return err
			}
			p := performance{flags: &flags, mode: display.Await, jsonMode: display.Silent, present: a.out.Plan}
			if markdown || a.format == "markdown" {
				p.mode, p.present = display.Silent, a.out.Markdown
			}
			p.start = func(ctx context.Context, control engine.Control) (*run.Report, error) {
				if destroy {
					return e.PlanUninstall(ctx, target, how.Filter, control)
				}
				return e.Plan(ctx, target, how, control)
			}
			report, err := a.perform(p)
			if err == nil && detailedExit && report.Differs() {
				return exitCode(exitDiffers)
			}
			return err
		}),
	}
	what.register(cmd)
	convergenceFlags(cmd, &how)
	flags.register(cmd)
	cmd.Flags().BoolVar(&destroy, "destroy", false, "preview an uninstall")
	cmd.Flags().BoolVar(&detailedExit, "detailed-exitcode", false, "exit 2 if anything would change")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "the same as --format markdown")
	cmd.MarkFlagsMutuallyExclusive("destroy", "with-dependents")
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	flags := runFlags{needsApproval: true}
	var what targetFlags
	var how workflow.Convergence
	cmd := &cobra.Command{
		Use:   "apply [FILE]",
		Short: "Create or update a deployment, and bring it to the blueprint",
		Long: `Store FILE as a new revision, create or update the deployment, and converge it.

Given inputs lie over the stored ones. On a terminal, each module's real plan is
shown as it becomes known, and exactly that plan is applied after a yes.
Elsewhere, --auto-approve is needed.`,
		Example: example("apply blueprint.yaml -d dev -i env=dev", "apply blueprint.yaml -d dev --changed --prune --auto-approve"),
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withEngine(func(e *engine.Engine, args []string) error {
			target, err := what.read(args...)
			if err != nil {
				return err
			}
			how.SkipDriftCheck = how.OnlyChanged
			_, err = a.perform(performance{
				flags: &flags, mode: display.Narrate, jsonMode: display.Silent, again: repeat("apply", target),
				start: func(ctx context.Context, control engine.Control) (*run.Report, error) {
					return e.Apply(ctx, target, how, control)
				},
			})
			return err
		}),
	}
	what.register(cmd)
	convergenceFlags(cmd, &how)
	flags.registerChanging(cmd)
	return cmd
}

func (a *app) driftCommand() *cobra.Command {
	var flags runFlags
	var which deploymentChoice
	var check workflow.DriftCheck
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "Check whether each module is as it was applied",
		Long: `Give each module a status: SYNC, DRIFT (changed outside), DESYNCHRONIZED (an apply
would change it) or ERROR. No state is written.

The exit code is 0 if all are SYNC, 1 on any error, and else 2.`,
		Example: example("drift -d dev", "drift -d dev --repair"),
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(e *engine.Engine, _ []string) error {
			id, err := which.resolve(e)
			if err != nil {
				return err
			}
			report, err := a.perform(performance{
				flags: &flags, mode: display.Await, jsonMode: display.Silent, present: a.out.Drift,
				start: func(_ context.Context, control engine.Control) (*run.Report, error) {
					return e.Drift(id, check, control)
				},
			})
			if err == nil && report.Differs() {
				return exitCode(exitDiffers)
			}
			return err
		}),
	}
	which.register(cmd)
	filterFlags(cmd, &check.Filter)
	flags.register(cmd)
	cmd.Flags().BoolVar(&check.Repair, "repair", false, "apply the modules that have drifted and whose source and inputs are unchanged")
	ignoredFlags(cmd, "auto-approve")
	return cmd
}
