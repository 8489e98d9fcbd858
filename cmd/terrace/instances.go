package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
)

func (a *app) instancesCommand() *cobra.Command {
	var deploymentID, node string
	list := listing(a, &cobra.Command{Use: "list", Short: "List node instances", Example: example("node-instances list -d dev")},
		func(e service, _ []string) ([]engine.NodeInstance, error) {
			return e.NodeInstances(deploymentID, node)
		},
		"id", "deployment_id", "node_id", "state")
	deploymentFlag(list, &deploymentID)
	list.Flags().StringVarP(&node, "node-name", "n", "", "only those of this `NODE`")
	get := &cobra.Command{
		Use: "get INSTANCE", Short: "Show a node instance with its runtime properties", Args: cobra.ExactArgs(1),
		Example: example("node-instances get app_x1y2z3 --json"),
		RunE: a.withService(func(e service, args []string) error {
			found, err := e.NodeInstance(args[0], a.visibility())
			return show(a, found, err)
		}),
	}
	instances := group("node-instances", "Read node instances, and edit their runtime properties", list, get,
		a.editRuntimeCommand("update-runtime", "Set runtime properties; a dot in a name leads into a map", "db.port=5432"),
		a.editRuntimeCommand("delete-runtime", "Remove runtime properties; a dot in a name leads into a map", "db.port"))
	a.acceptLocalForm(instances)
	return instances
}

// acceptLocalForm serves "node-instances [NODE] -b BLUEPRINT", by which cfy without a manager prints instances in full.
func (a *app) acceptLocalForm(cmd *cobra.Command) {
	var which deploymentChoice
	blueprintFlag(cmd, &which.blueprintID)
	asGroup := cmd.RunE
	local := a.withService(func(e service, args []string) error {
		id, err := which.resolve(e)
		if err != nil {
			return err
		}
		instances, err := e.NodeInstances(id, strings.Join(args, " "))
		for at := 0; at < len(instances) && err == nil; at++ {
			instances[at], err = e.NodeInstance(instances[at].ID, a.visibility())
		}
		if err != nil {
			return err
		}
		data, err := value.Of(instances)
		a.out.Indented(data)
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if which.blueprintID == "" {
			return asGroup(cmd, args)
		}
		return local(cmd, args)
	}
}

func (a *app) editRuntimeCommand(name, short, sample string) *cobra.Command {
	var arguments []string
	cmd := &cobra.Command{
		Use: name + " INSTANCE", Short: short, Args: cobra.ExactArgs(1),
		Example: example("node-instances " + name + " app_x1y2z3 -p " + sample),
		RunE: a.withService(func(e service, args []string) error {
			for at, argument := range arguments {
				if name == "delete-runtime" && !strings.ContainsAny(argument, "=:{") {
					arguments[at] += "="
				}
			}
			changes, err := given.Read(arguments)
			if err != nil {
				return err
			}
			edit := engine.RuntimeEdit{Set: changes.Values}
			if name == "delete-runtime" {
				edit = engine.RuntimeEdit{Delete: changes.Values}
			}
			if err := e.EditRuntime(args[0], edit); err != nil {
				return err
			}
			found, err := e.NodeInstance(args[0], a.visibility())
			return show(a, found, err)
		}),
	}
	cmd.Flags().StringArrayVarP(&arguments, "properties", "p", nil, "the `PROPERTIES`, in the forms of -i; repeatable")
	_ = cmd.MarkFlagRequired("properties") // it was defined just above
	return cmd
}
