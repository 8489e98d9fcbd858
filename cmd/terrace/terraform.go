package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins/terraform"
)

// taskFlags are the flags of the commands that work on one module directly.
type taskFlags struct {
	runFlags
	deploymentID string
}

func (f *taskFlags) register(a *app, cmd *cobra.Command) {
	requiredDeploymentFlag(cmd, &f.deploymentID)
	f.logs, f.retryInterval = true, -1
	cmd.Flags().BoolVar(&f.queue, "queue", false, "wait for another run on the deployment, instead of being refused")
	cmd.ValidArgsFunction = a.completeFirst(nodeNames)
}

func (a *app) runTask(e *engine.Engine, flags *taskFlags, task engine.NodeTask) (returned value.Value, err error) {
	task.Target.DeploymentID = flags.deploymentID
	err = a.perform(performance{
		flags: &flags.runFlags, mode: display.Silent, jsonMode: display.Silent,
		start: func(_ context.Context, control engine.Control) (_ *run.Report, err error) {
			returned, err = e.RunTask(task, control)
			return nil, err
		},
	})
	return returned, err
}

func (a *app) terraformCommand() *cobra.Command {
	var flags taskFlags
	cmd := &cobra.Command{
		Use: "terraform NODE -- ARGUMENTS...", Short: "Run any Terraform command on one module",
		Long: `Run any Terraform command with a node's files, variables and state, under its lock.
A changed state is recorded. The output and the exit code are Terraform's own.`,
		Example: example("terraform -d dev app -- state list"),
		Args:    cobra.MinimumNArgs(2),
		RunE: a.withEngine(func(e *engine.Engine, args []string) error {
			returned, err := a.runTask(e, &flags, engine.NodeTask{
				Node: args[0], Name: "terraform", Task: terraform.CommandTask, Unreviewed: changesResources(args[1:]),
				Inputs: value.Map(value.Entry{Key: "args", Value: value.Strings(args[1:]...)}),
			})
			if code, _ := returned.AsInt(); code != 0 && err == nil {
				return exitCode(code)
			}
			return err
		}),
	}
	flags.register(a, cmd)
	return cmd
}

// changesResources reports whether Terraform's arguments ask for an apply or a destroy.
func changesResources(arguments []string) bool {
	at := slices.IndexFunc(arguments, func(argument string) bool { return !strings.HasPrefix(argument, "-") })
	return at >= 0 && (arguments[at] == "apply" || arguments[at] == "destroy")
}
