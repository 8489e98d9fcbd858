package main

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/workflow"
)

func (a *app) deploymentsCommand() *cobra.Command {
	var blueprintID string
	list := listing(a, &cobra.Command{Use: "list", Short: "List the deployments", Example: example("deployments list -b shop")},
		func(e service, _ []string) ([]engine.Deployment, error) { return e.Deployments(blueprintID) },
		"id", "blueprint_id", "created_at", "updated_at")
	blueprintFlag(list, &blueprintID)
	return group("deployments", "Create, update and read deployments",
		a.createDeploymentCommand(), list,
		a.describedCommand("outputs", "Show a deployment's outputs", service.Outputs),
		a.describedCommand("capabilities", "Show what a deployment offers to others", service.Capabilities),
		a.inputsCommand(), a.setInputsCommand(), a.updateCommand(), a.deleteDeploymentCommand(),
		a.scheduleCommand(), a.watchCommand(), a.watchesCommand(), a.unwatchCommand())
}

// onDeployment completes a command whose one argument is a deployment.
func (a *app) onDeployment(cmd *cobra.Command, body func(e service, id string) error) *cobra.Command {
	var which deploymentChoice
	which.register(cmd)
	cmd.Use += " DEPLOYMENT"
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), a.completeFirst(a.deploymentNames)
	cmd.RunE = a.withService(func(e service, args []string) error {
		id, err := which.resolve(e, args...)
		if err != nil {
			return err
		}
		return body(e, id)
	})
	return cmd
}

func (a *app) createDeploymentCommand() *cobra.Command {
	var what targetFlags
	var generateID bool
	cmd := &cobra.Command{
		Use: "create [DEPLOYMENT]", Short: "Create a deployment from a stored blueprint, and run nothing", Args: cobra.MaximumNArgs(1),
		Example: example("deployments create dev -b shop -i env=dev"),
		RunE: a.withService(func(e service, args []string) error {
			target, err := what.read()
			switch {
			case err != nil:
				return err
			case generateID && len(args) > 0:
				return errors.New("give either an id or --generate-id")
			case generateID:
				target.DeploymentID = target.BlueprintID + "-" + uuid.NewString()
			case len(args) > 0:
				target.DeploymentID = args[0]
			}
			created, warnings, err := e.CreateDeployment(context.Background(), target)
			if a.warn(warnings); err != nil {
				return err
			}
			return done(a, created, "created deployment "+created.ID)
		}),
	}
	blueprintFlag(cmd, &what.target.BlueprintID)
	_ = cmd.MarkFlagRequired("blueprint-id") // it was defined just above
	inputsFlag(cmd, &what.inputs)
	what.registerLabels(cmd)
	cmd.Flags().BoolVar(&generateID, "generate-id", false, "make up a unique id")
	ignoredFlags(cmd, "skip-plugins-validation")
	return cmd
}

// describedCommand shows outputs or capabilities.
func (a *app) describedCommand(name, short string, read func(service, string, engine.Visibility) (value.Value, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: example("deployments " + name + " dev --json")}
	return a.onDeployment(cmd, func(e service, id string) error {
		described, err := read(e, id, a.visibility())
		var bare []value.Entry
		for key, entry := range described.Entries() {
			bare = append(bare, value.Entry{Key: key, Value: entry.Get("value")})
		}
		switch {
		case described.IsNull():
		case a.json:
			a.out.JSON(described)
		case cmd.Flags().Changed("blueprint-id"):
			// This is what cfy prints without a manager, and scripts parse it.
			a.out.Indented(value.Map(bare...))
		default:
			a.out.Assignments(value.Map(bare...), "")
		}
		return err
	})
}

func (a *app) inputsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "inputs", Short: "Show a deployment's inputs", Example: example("deployments inputs dev")}
	return a.onDeployment(cmd, func(e service, id string) error {
		inputs, err := e.Inputs(id, a.visibility())
		if a.json || err != nil {
			return show(a, inputs, err)
		}
		a.out.Assignments(inputs, "")
		return nil
	})
}

func (a *app) setInputsCommand() *cobra.Command {
	var arguments []string
	cmd := &cobra.Command{
		Use: "set-inputs", Short: "Store new inputs over a deployment's own, and run nothing",
		Example: example("deployments set-inputs dev -i replicas=3"),
	}
	inputsFlag(cmd, &arguments)
	_ = cmd.MarkFlagRequired("inputs") // it was defined just above
	return a.onDeployment(cmd, func(e service, id string) error {
		inputs, err := given.Read(arguments)
		if err != nil {
			return err
		}
		stored, warnings, err := e.SetInputs(context.Background(), id, inputs)
		if a.warn(warnings); err != nil {
			return err
		}
		return done(a, stored, "stored the inputs; to act on them, run: terrace apply -d "+id)
	})
}

func (a *app) updateCommand() *cobra.Command {
	var flags runFlags
	var what targetFlags
	var skipUninstall bool
	how := workflow.Convergence{OnlyChanged: true}
	cmd := &cobra.Command{
		Use: "update DEPLOYMENT", Short: "Move a deployment to another blueprint or inputs, and act on what differs",
		Long: `Move a deployment to another blueprint or inputs, without asking: uninstall the
nodes that are gone, update those that have changed, and install the new ones.
After a failure, the same command carries on.`,
		Example: example("deployments update dev -b shop-v2 --preview", "deployments update dev -i replicas=3"),
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(a.deploymentNames),
		RunE: a.withService(func(e service, args []string) error {
			target, err := what.read()
			if err != nil {
				return err
			}
			target.DeploymentID, how.Prune = args[0], !skipUninstall
			p := performance{flags: &flags, mode: display.Narrate, jsonMode: display.Silent}
			if flags.options.DryRun {
				p.mode, p.present = display.Await, a.out.Plan
			}
			p.order = engine.Order{Action: engine.ActionUpdate, Target: target, Convergence: how}
			_, err = a.perform(e, p)
			return err
		}),
	}
	blueprintFlag(cmd, &what.target.BlueprintID)
	inputsFlag(cmd, &what.inputs)
	flags.registerChanging(cmd)
	set := cmd.Flags()
	set.BoolVar(&flags.options.DryRun, "preview", false, "show what would happen, and change nothing")
	set.BoolVar(&how.SkipInstall, "skip-install", false, "leave new nodes uninstalled")
	set.BoolVar(&skipUninstall, "skip-uninstall", false, "leave removed nodes installed, for a later apply --prune")
	set.BoolVar(&how.SkipReinstall, "skip-reinstall", false, "reinstall only what -r names")
	set.BoolVar(&how.SkipDriftCheck, "skip-drift-check", false, "run no check_drift operation")
	set.BoolVar(&how.SkipHeal, "skip-heal", false, "neither check nor heal a node before updating it")
	set.BoolVar(&how.ForceReinstall, "force-reinstall", false, "reinstall changed nodes, other than modules, instead of updating them")
	set.VarP((*idList)(&how.Reinstall), "reinstall-list", "r", "reinstall these `INSTANCES`, even modules")
	set.BoolVar(&how.IgnoreFailure, "ignore-failure", false, "go on when an operation of an uninstall fails")
	set.BoolVarP(&flags.queue, "force", "f", false, "the same as --queue")
	return cmd
}

func (a *app) deleteDeploymentCommand() *cobra.Command {
	var how engine.Deletion
	cmd := &cobra.Command{Use: "delete", Short: "Delete a deployment that is not installed", Example: example("deployments delete dev")}
	cmd.Flags().BoolVarP(&how.Force, "force", "f", false, "delete it although it is installed or needed; its resources and kept states stay")
	return a.onDeployment(cmd, func(e service, id string) error {
		if err := e.DeleteDeployment(id, how); err != nil {
			return err
		}
		return done(a, named{id}, "deleted deployment "+id)
	})
}
