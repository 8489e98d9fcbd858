package main

import (
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
)

func (a *app) workflowsCommand() *cobra.Command {
	var deploymentID string
	list := listing(a, &cobra.Command{Use: "list", Short: "List a deployment's workflows", Example: example("workflows list -d dev")},
		func(e service, _ []string) ([]engine.Workflow, error) { return e.Workflows(deploymentID) }, "name", "unavailable")
	requiredDeploymentFlag(list, &deploymentID)
	get := &cobra.Command{
		Use: "get WORKFLOW", Short: "Show a workflow's parameters", Example: example("workflows get scale -d dev"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(a.workflowNames),
		RunE: a.withService(func(e service, args []string) error {
			workflows, err := e.Workflows(deploymentID)
			if err != nil {
				return err
			}
			found, err := pick("workflow", args[0], workflows, func(w engine.Workflow) string { return w.Name })
			if a.json || err != nil {
				return show(a, found, err)
			}
			parameters, err := value.Of(found.Parameters)
			a.out.Table(parameters.Items(), parameterColumns...)
			return err
		}),
	}
	requiredDeploymentFlag(get, &deploymentID)
	return group("workflows", "See what a deployment can run", list, get)
}

// pick returns the item with a name.
func pick[T any](kind, name string, items []T, nameOf func(T) string) (none T, _ error) {
	for _, item := range items {
		if nameOf(item) == name {
			return item, nil
		}
	}
	return none, deploy.Unknown(kind, name, namesOf(items, nameOf))
}

func namesOf[T any](items []T, nameOf func(T) string) []string {
	names := make([]string, len(items))
	for at, item := range items {
		names[at] = nameOf(item)
	}
	return names
}
