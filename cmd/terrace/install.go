package main

import (
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins/source"
)

// workflowFlags are the flags of the commands that start a blueprint's workflow.
type workflowFlags struct {
	runFlags
	call       engine.Invocation
	parameters []string
}

func (f *workflowFlags) register(cmd *cobra.Command) {
	f.registerChanging(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.parameters, "parameters", "p", nil, "the workflow's `PARAMETERS`, in the forms of -i; repeatable")
	flags.BoolVar(&f.call.AllowCustom, "allow-custom-parameters", false, "accept parameters that the workflow does not declare")
	flags.BoolVarP(&f.call.Force, "force", "f", false, "go on although other deployments depend on this one; implies --queue")
	flags.Var((*nonEmpty)(&f.call.Where), "where", whereUsage)
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "list the operations instead of running them")
}

func (f *workflowFlags) registerWorkflow(cmd *cobra.Command, byDefault string) {
	cmd.Flags().StringVarP(&f.call.Workflow, "workflow-id", "w", byDefault, "the `WORKFLOW` to run")
}

// performWorkflow reads the flags, and shows an action as a workflow's run is shown.
func (a *app) performWorkflow(e service, f *workflowFlags, action engine.Action, target engine.Target, again []string) (err error) {
	if f.call.Parameters, err = given.Read(f.parameters); err != nil {
		return err
	}
	f.queue = f.queue || f.call.Force
	order := engine.Order{Action: action, Target: target, Invocation: f.call}
	_, err = a.perform(e, performance{order: order, flags: &f.runFlags, mode: display.Narrate, jsonMode: display.Events, again: again})
	return err
}

func (a *app) installCommand() *cobra.Command {
	var flags workflowFlags
	var what targetFlags
	cmd := &cobra.Command{
		Use:   "install PATH",
		Short: "Upload a blueprint, create a deployment and install it",
		Long: `Upload a blueprint, create a deployment and install it, without asking.

PATH is a YAML file, a directory, an archive, its URL, or a GitHub ORG/REPO[:REF].
After a failure, the same command takes in the mended files and carries on.`,
		Example: example("install blueprint.yaml -d dev -i env=dev"),
		Args:    cobra.ExactArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			target, err := what.read(args...)
			if err != nil {
				return err
			}
			return a.performWorkflow(e, &flags, engine.ActionInstall, target, repeat("install", args[0], target.Address.MainFile))
		}),
	}
	what.register(cmd)
	what.registerLabels(cmd)
	flags.register(cmd)
	flags.registerWorkflow(cmd, "install")
	ignoredFlags(cmd, "validate", "skip-plugins-validation", "install-plugins")
	return cmd
}

// repeat returns the words that give a command the same blueprint again. Its inputs are stored by then.
func repeat(command, path, mainFile string) []string {
	if source.IsRemote(path) {
		return nil
	}
	if mainFile != "" {
		return []string{command, path, "-n", mainFile}
	}
	return []string{command, path}
}

func (a *app) uninstallCommand() *cobra.Command {
	var flags workflowFlags
	var which deploymentChoice
	var inputs []string
	var recursive bool
	cmd := &cobra.Command{
		Use:   "uninstall DEPLOYMENT",
		Short: "Uninstall a deployment, then delete it and its blueprint",
		Long: `Uninstall a deployment, then delete it and, if no other deployment uses it, its blueprint.

Each module is destroyed with the source and inputs that it was last applied with.
On a terminal, the resources are listed and must be confirmed.`,
		Example:           example("uninstall dev", "uninstall dev -i token=NEW_TOKEN"),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFirst(a.deploymentNames),
		RunE: a.withService(func(e service, args []string) error {
			id, err := which.resolve(e, args...)
			if err != nil {
				return err
			}
			if flags.call.Inputs, err = given.Read(inputs); err != nil {
				return err
			}
			if recursive {
				flags.parameters = append(flags.parameters, "recursive=true")
			}
			return a.performWorkflow(e, &flags, engine.ActionUninstall, engine.Target{DeploymentID: id}, nil)
		}),
	}
	which.register(cmd)
	flags.register(cmd)
	flags.registerWorkflow(cmd, "uninstall")
	cmd.Flags().StringArrayVarP(&inputs, "inputs", "i", nil, "`INPUTS` to use in place of the recorded ones; repeatable")
	cmd.Flags().BoolVar(&recursive, "recursive", false, "first uninstall the deployments labelled as its children")
	return cmd
}
