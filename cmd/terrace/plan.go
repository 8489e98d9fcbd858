package main

import (
	"errors"
	"slices"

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

func anyDiffers(reports []*run.Report) bool {
	return slices.ContainsFunc(reports, (*run.Report).Differs)
}

func (a *app) planCommand() *cobra.Command {
	var flags runFlags
	var what estateFlags
	var how workflow.Convergence
	var out string
	var destroy, detailedExit, markdown bool
	var comment *display.Comment
	cmd := &cobra.Command{
		Use:   "plan [FILE]",
		Short: "Preview what apply would do to the whole graph",
		Long: `Preview FILE, or the stored blueprint, against a deployment, which need not exist.

Every module gets a real Terraform plan, in which a value that depends on an
upstream change is "(known after apply)". Nothing is changed or stored.

--format markdown writes a comment for a pull request. It opens with the error, if
there is one, and the warnings. Skipped and unchanged nodes are folded away.`,
		Example: example("plan blueprint.yaml -d dev -i env=dev", "plan -d dev --format markdown", "plan -d dev --destroy",
			"plan -d 'prod-*' --since origin/main --out plan.json"),
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{formatsKey: "markdown"},
		RunE: a.withService(func(e service, args []string) error {
			if out != "" && a.showSensitive {
				return errors.New("--out writes a file to be shared, so it cannot go with --show-sensitive")
			}
			if err := withdrawPlanFile(out); err != nil {
				return err
			}
			p := performance{flags: &flags, mode: display.Await, jsonMode: display.Silent, present: a.out.Plan, comment: comment}
			if comment != nil {
				p.mode = display.Silent
			}
			flags.options.Summarise = out != ""
			if p.order = (engine.Order{Action: engine.ActionPlan, Convergence: how}); destroy {
				p.order.Action = engine.ActionPlanUninstall
			}
			reports, err := a.performOnTargets(e, &what, args, p)
			if err == nil && out != "" {
				err = writePlanFile(out, reports)
			}
			if err == nil && detailedExit && anyDiffers(reports) {
				return exitCode(exitDiffers)
			}
			return err
		}),
	}
	// The comment is written last, so that it tells of an error from any stage.
	preview := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.json || !markdown && a.format != "markdown" {
			return preview(cmd, args)
		}
		comment = &display.Comment{}
		err := preview(cmd, args)
		if _, reported := errors.AsType[exitCode](err); !reported {
			comment.Err = err
		}
		a.out.Markdown(*comment)
		return err
	}
	what.register(cmd)
	what.registerSince(cmd)
	convergenceFlags(cmd, &how)
	flags.register(cmd)
	cmd.Flags().StringVar(&out, "out", "", "write a summary with no values to `FILE`, for apply --expect")
	cmd.Flags().BoolVar(&destroy, "destroy", false, "preview an uninstall")
	cmd.Flags().BoolVar(&detailedExit, "detailed-exitcode", false, "exit 2 if anything would change")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "the same as --format markdown")
	for _, flag := range []string{"with-dependents", "since", "out"} {
		cmd.MarkFlagsMutuallyExclusive("destroy", flag)
	}
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	flags := runFlags{needsApproval: true}
	var what estateFlags
	var how workflow.Convergence
	var expect string
	cmd := &cobra.Command{
		Use:   "apply [FILE]",
		Short: "Create or update a deployment, and bring it to the blueprint",
		Long: `Store FILE as a new revision, create or update the deployment, and converge it.

Given inputs lie over the stored ones. On a terminal, each module's real plan is
shown as it becomes known, and exactly that plan is applied after a yes. Each
question names its deployment. Elsewhere, --auto-approve or --expect is needed.`,
		Example: example("apply blueprint.yaml -d dev -i env=dev", "apply blueprint.yaml -d dev --changed --prune --auto-approve",
			"apply -d 'prod-*' --since origin/main --prune --expect plan.json"),
		Args: cobra.MaximumNArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			if expect != "" {
				reviewed, err := readPlanFile(expect)
				if err != nil {
					return err
				}
				flags.options.Expected, flags.autoApprove = reviewed.Deployments, true
			}
			how.SkipDriftCheck = how.OnlyChanged
			p := performance{flags: &flags, mode: display.Narrate, jsonMode: display.Silent}
			// Repeating the command without its narrowing would do more than was asked.
			if len(args) > 0 && expect == "" && what.since == "" && how.Filter.AllowsAll() {
				p.again = repeat("apply", args[0], what.target.Address.MainFile)
			}
			p.order = engine.Order{Action: engine.ActionApply, Convergence: how}
			_, err := a.performOnTargets(e, &what, args, p)
			return err
		}),
	}
	what.register(cmd)
	what.registerSince(cmd)
	convergenceFlags(cmd, &how)
	flags.registerChanging(cmd)
	cmd.Flags().Var((*nonEmpty)(&expect), "expect", "ask nothing, and refuse any resource action that is not in `FILE`, from plan --out")
	return cmd
}

func (a *app) driftCommand() *cobra.Command {
	var flags runFlags
	var what estateFlags
	var check workflow.DriftCheck
	cmd := &cobra.Command{
		Use:   "drift [FILE]",
		Short: "Check whether each module is as it was applied",
		Long: `Give each module a status: SYNC, DRIFT (changed outside), DESYNCHRONIZED (an apply
would change it) or ERROR. No state is written. With FILE or -i, the check is
against those, and its result is not recorded.

The exit code is 0 if all are SYNC, 1 on any error, and else 2.`,
		Example: example("drift -d dev", "drift -d dev --repair"),
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			p := performance{flags: &flags, mode: display.Await, jsonMode: display.Silent, present: a.out.Drift}
			p.order = engine.Order{Action: engine.ActionDrift, Drift: check}
			reports, err := a.performOnTargets(e, &what, args, p)
			if err == nil && anyDiffers(reports) {
				return exitCode(exitDiffers)
			}
			return err
		}),
	}
	what.register(cmd)
	filterFlags(cmd, &check.Filter)
	flags.register(cmd)
	cmd.Flags().BoolVar(&check.Repair, "repair", false, "apply the modules that have drifted and whose source and inputs are unchanged")
	ignoredFlags(cmd, "auto-approve")
	return cmd
}
