package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins/terraform"
)

// taskFlags are the flags of the commands that work on one module directly.
type taskFlags struct {
	runFlags
	deploymentID string
}

func (f *taskFlags) register(a *app, cmd *cobra.Command) {
	requiredDeploymentFlag(cmd, &f.deploymentID)
	f.registerQueue(cmd)
	cmd.ValidArgsFunction = a.completeFirst(nodeNames)
}

// moduleFlags are the flags of the commands that take a node, and perhaps a blueprint file before it.
type moduleFlags struct {
	taskFlags
	what targetFlags
}

func (f *moduleFlags) register(a *app, cmd *cobra.Command) {
	deploymentFlag(cmd, &f.what.target.DeploymentID)
	mainFileFlag(cmd, &f.what.target.Address.MainFile)
	inputsFlag(cmd, &f.what.inputs)
	f.registerQueue(cmd)
	cmd.ValidArgsFunction = a.completeFirst(nodeNames)
}

func (f *moduleFlags) read(args []string) (target engine.Target, node string, err error) {
	last := len(args) - 1
	target, err = f.what.read(args[:last]...)
	return target, args[last], err
}

// performSilently shows an order's log and no report, and returns its value.
func (a *app) performSilently(e executionService, flags *taskFlags, order engine.Order) (value.Value, error) {
	outcomes, err := a.perform(e, performance{order: order, flags: &flags.runFlags, mode: display.Silent, jsonMode: display.Silent})
	if len(outcomes) == 0 {
		return value.Null(), err
	}
	return outcomes[0].Returned, err
}

func (a *app) runTask(e service, flags *taskFlags, task engine.NodeTask) (value.Value, error) {
	return a.performSilently(e, flags, engine.Order{Action: engine.ActionTask, Target: engine.Target{DeploymentID: flags.deploymentID}, Task: task})
}

func (a *app) terraformCommand() *cobra.Command {
	var flags moduleFlags
	cmd := &cobra.Command{
		Use: "terraform [FILE] NODE -- ARGUMENTS...", Short: "Run any Terraform command on one module",
		Long: `Run any Terraform command with a node's files, variables and state, under its lock.
A changed state is recorded. The output and the exit code are Terraform's own. FILE
and its inputs are stored first, as by an apply. Through a server, Terraform has no
terminal and cannot ask, and its output comes when it has ended.`,
		Example: example("terraform -d dev app -- state list", "terraform blueprint.yaml app -d dev -i env=dev -- console"),
		Args: func(cmd *cobra.Command, args []string) error {
			if before := ownArguments(cmd); before < 1 || before > 2 || len(args) <= before {
				return errors.New("name a node, then -- and Terraform's arguments")
			}
			return nil
		},
	}
	cmd.RunE = a.withService(func(e service, args []string) error {
		target, node, err := flags.read(args[:ownArguments(cmd)])
		if err != nil {
			return err
		}
		if len(flags.what.inputs) > 0 && target.Address.Path == "" {
			return errors.New("-i needs a blueprint file here; to change the stored inputs, use terrace deployments set-inputs")
		}
		args = args[ownArguments(cmd):]
		_, onHome := e.(homeService)
		returned, err := a.performSilently(e, &flags.taskFlags, engine.Order{Action: engine.ActionTask, Target: target, Task: engine.NodeTask{
			Node: node, Name: "terraform", Task: terraform.CommandTask, Unreviewed: changesResources(args),
			Inputs: value.Map().With("args", value.Strings(args...)).With("captured", value.Bool(!onHome)),
		}})
		a.out.Print(returned.Get("stdout").Text())
		a.err.Print(returned.Get("stderr").Text())
		if code, _ := returned.Get("exit_code").AsInt(); code != 0 && err == nil {
			return exitCode(code)
		}
		return err
	})
	flags.register(a, cmd)
	return cmd
}

// ownArguments counts the arguments that are not Terraform's. Without "--", that is the node alone.
func ownArguments(cmd *cobra.Command) int {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return dash
	}
	return 1
}

// changesResources reports whether Terraform's arguments ask for an apply or a destroy.
func changesResources(arguments []string) bool {
	at := slices.IndexFunc(arguments, func(argument string) bool { return !strings.HasPrefix(argument, "-") })
	return at >= 0 && (arguments[at] == "apply" || arguments[at] == "destroy")
}
