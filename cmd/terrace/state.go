package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins/terraform"
)

func (a *app) stateCommand() *cobra.Command {
	var deploymentID string
	list := listing(a, &cobra.Command{
		Use: "list [NODE]", Short: "List the kept versions of states, even of deleted deployments", Example: example("state list -d dev app"),
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeFirst(nodeNames),
	}, func(e service, args []string) ([]engine.StateVersion, error) {
		return e.StateVersions(deploymentID, strings.Join(args, ""))
	}, "version", "deployment_id", "node_id", "serial", "resources", "checkpoint", "created_at")
	deploymentFlag(list, &deploymentID)
	return group("state", "Read and replace modules' Terraform states", list, a.pullCommand(), a.pushCommand(), a.restoreStateCommand(), a.releaseCommand(),
		a.namedStatesCommand(), a.stateLocksCommand(), a.unlockStateCommand(), a.stateDaemonCommand())
}

func (a *app) pullCommand() *cobra.Command {
	var flags taskFlags
	var version int64
	cmd := &cobra.Command{
		Use: "pull NODE", Short: "Print a module's state, secrets included", Args: cobra.ExactArgs(1),
		Example: example("state pull -d dev app > app.tfstate", "state pull -d dev app --version 3"),
		RunE: a.withService(func(e service, args []string) error {
			if version != 0 || !hasNode(e, flags.deploymentID, args[0]) {
				state, err := e.KeptState(flags.deploymentID, args[0], version)
				a.out.Print(string(state))
				return err
			}
			state, err := a.runTask(e, &flags, engine.NodeTask{Node: args[0], Name: "state pull", Task: terraform.PullTask})
			if err == nil && state.IsEmpty() {
				err = fmt.Errorf("node %q has no state", args[0])
			}
			a.out.Print(state.Text())
			return err
		}),
	}
	flags.register(a, cmd)
	cmd.Flags().Int64Var(&version, "version", 0, "print this kept `VERSION` instead of the current state")
	return cmd
}

// hasNode tells a node whose current state can be read from one of which only kept versions are left.
func hasNode(e service, deploymentID, node string) bool {
	instances, _ := e.NodeInstances(deploymentID, "") // a deleted deployment has none
	for _, i := range instances {
		if i.NodeID == node || i.ID == node {
			return true
		}
	}
	return false
}

func (a *app) pushCommand() *cobra.Command {
	var flags taskFlags
	var force bool
	cmd := &cobra.Command{
		Use: "push NODE FILE", Short: "Replace a module's state with a file, or standard input for -", Args: cobra.ExactArgs(2),
		Example: example("state push -d dev app app.tfstate"),
		RunE: a.withService(func(e service, args []string) error {
			state, err := readFile(args[1])
			if err != nil {
				return err
			}
			return a.replaceState(e, &flags, args[0], state, force)
		}),
	}
	flags.register(a, cmd)
	cmd.Flags().BoolVarP(&force, "force", "f", false, "accept an older serial or another lineage")
	return cmd
}

func (a *app) restoreStateCommand() *cobra.Command {
	var flags taskFlags
	cmd := &cobra.Command{
		Use: "restore NODE VERSION", Short: "Make a kept version a module's state again", Args: cobra.ExactArgs(2),
		Example: example("state restore -d dev app 3"),
		RunE: a.withService(func(e service, args []string) error {
			version, err := parseVersion(args[1], "list -d "+flags.deploymentID+" "+args[0])
			if err != nil {
				return err
			}
			state, err := e.KeptState(flags.deploymentID, args[0], version)
			if err != nil {
				return err
			}
			return a.replaceState(e, &flags, args[0], state, true)
		}),
	}
	flags.register(a, cmd)
	return cmd
}

// parseVersion refuses 0, which would mean the newest. List is the command of terrace state that shows the versions.
func parseVersion(text, list string) (int64, error) {
	version, err := strconv.ParseInt(text, 10, 64)
	if err != nil || version < 1 {
		return 0, fmt.Errorf("%q is not a version; see: terrace state %s", text, list)
	}
	return version, nil
}

func (a *app) replaceState(e service, flags *taskFlags, node string, state []byte, force bool) error {
	if len(state) == 0 {
		return fmt.Errorf("the state for node %q is empty", node)
	}
	inputs := value.Map(value.Entry{Key: "state", Value: value.String(string(state))}, value.Entry{Key: "force", Value: value.Bool(force)})
	if _, err := a.runTask(e, flags, engine.NodeTask{Node: node, Name: "state push", Task: terraform.SyncTask, Inputs: inputs}); err != nil {
		return err
	}
	return done(a, named{node}, "replaced the state of "+node)
}

func (a *app) releaseCommand() *cobra.Command {
	var deploymentID string
	cmd := &cobra.Command{
		Use: "release NODE", Short: "Let a node run again although its newest state was lost with a machine", Args: cobra.ExactArgs(1),
		Long: `On a PostgreSQL store, a node does not run while some machine may have a newer state
of it. This gives that state up, and goes on from the last one that was stored.
Whatever Terraform created after that is unknown to terrace: run plan, and import
or delete it. Should the state turn up after all, it replaces nothing.`,
		Example: example("state release -d prod app"), ValidArgsFunction: a.completeFirst(nodeNames),
		RunE: a.withService(func(e service, args []string) error {
			if err := e.ReleaseNode(deploymentID, args[0]); err != nil {
				return err
			}
			return done(a, named{args[0]}, "released "+args[0]+"; what was created after its last stored state is unknown, so plan before you apply")
		}),
	}
	requiredDeploymentFlag(cmd, &deploymentID)
	return cmd
}
