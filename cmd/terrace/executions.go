package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

func (a *app) executionsCommand() *cobra.Command {
	get := a.onExecution(&cobra.Command{Use: "get", Short: "Show an execution", Example: example("executions get -d dev")},
		func(e service, choice engine.Choice) error {
			found, err := e.Execution(choice, a.visibility())
			return show(a, found, err)
		})
	return group("executions", "Start, follow, cancel and resume workflows", a.startCommand(), a.listExecutionsCommand(), get, a.cancelCommand(), a.resumeCommand())
}

func (a *app) listExecutionsCommand() *cobra.Command {
	var chosen engine.ExecutionListing
	var page paging
	cmd := &cobra.Command{
		Use: "list", Short: "List executions, oldest first",
		Example: example("executions list -d dev", "executions list --descending --pagination-size 20"),
	}
	deploymentFlag(cmd, &chosen.DeploymentID)
	return pagedListing(a, cmd, &page, func(e service, _ []string) ([]engine.Execution, error) {
		// The history may be long, so the store sorts and pages it by any field that it has.
		if column := cmp.Or(page.sortBy, "created_at"); slices.Contains(slices.Concat(store.ExecutionColumns()), column) {
			chosen.Order = []store.Ordering{{Column: column, Descending: page.descending}, {Column: "created_at", Descending: page.descending}}
			chosen.Skip, chosen.Limit, page = int(min(page.offset, math.MaxInt32)), int(min(page.size, math.MaxInt32)), paging{}
		}
		return e.Executions(chosen)
	}, "id", "workflow_id", "status", "deployment_id", "created_at")
}

// onExecution completes a command whose one argument is an execution.
func (a *app) onExecution(cmd *cobra.Command, body func(service, engine.Choice) error) *cobra.Command {
	var choice engine.Choice
	cmd.Use += " [EXECUTION]"
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().StringVarP(&choice.DeploymentID, "deployment-id", "d", "", "take the latest execution of the deployment with this `ID`")
	cmd.Flags().StringVarP(&choice.ExecutionID, "execution-id", "e", "", "the execution's `ID`, in place of the argument")
	cmd.RunE = a.withService(func(e service, args []string) error {
		if len(args) > 0 {
			choice.ExecutionID = args[0]
		}
		return body(e, choice)
	})
	return cmd
}

func (a *app) startCommand() *cobra.Command {
	var flags workflowFlags
	var which deploymentChoice
	cmd := &cobra.Command{
		Use: "start WORKFLOW", Short: "Run a workflow on a deployment, and wait for it",
		Example: example("executions start install -d dev", "executions start refresh_terraform_resources -d dev -p node_ids=[network]"),
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(a.workflowNames),
		RunE: a.withService(func(e service, args []string) error {
			id, err := which.resolve(e)
			if err != nil {
				return err
			}
			flags.call.Workflow = args[0]
			return a.performWorkflow(e, &flags, engine.ActionStart, engine.Target{DeploymentID: id}, nil)
		}),
	}
	which.register(cmd)
	flags.register(cmd)
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	var force, kill bool
	cmd := &cobra.Command{
		Use: "cancel", Short: "Ask a running execution to end, and return at once",
		Long:    "Ask a running execution to start nothing more. What is running finishes, and its results are kept.",
		Example: example("executions cancel -d dev", "executions cancel -d dev --force"),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "also interrupt what is running, as Ctrl-C does")
	cmd.Flags().BoolVarP(&kill, "kill", "k", false, "kill what is running; Terraform may forget what it was creating")
	return a.onExecution(cmd, func(e service, choice engine.Choice) error {
		level := store.Cancelling
		switch {
		case kill:
			level = store.KillCancelling
		case force:
			level = store.ForceCancelling
		}
		execution, err := e.Cancel(choice, level)
		if err != nil {
			return err
		}
		return done(a, execution, fmt.Sprintf("execution %s is %s", execution.ID, execution.Status))
	})
}

func (a *app) resumeCommand() *cobra.Command {
	var flags runFlags
	var resume engine.Resume
	cmd := &cobra.Command{
		Use: "resume", Short: "Carry on a failed or cancelled execution, and wait for it",
		Long: `Carry on a failed or cancelled execution. Finished operations stay finished, and
modules are planned again, after any Terraform that is still running has ended.`,
		Example: example("executions resume -d dev"),
	}
	flags.registerChanging(cmd)
	return a.onExecution(cmd, func(e service, choice engine.Choice) error {
		resume.Choice, resume.AutoApprove = choice, flags.autoApprove
		order := engine.Order{Action: engine.ActionResume, Resume: resume}
		_, err := a.perform(e, performance{order: order, flags: &flags, mode: display.Narrate, jsonMode: display.Events})
		return err
	})
}
