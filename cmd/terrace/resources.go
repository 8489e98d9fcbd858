package main

import (
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
)

func (a *app) resourcesCommand() *cobra.Command {
	var query engine.ResourceQuery
	list := listing(a, &cobra.Command{
		Use: "list", Short: "List the resources and data sources in a deployment's states",
		Long: `List the resources in each module's state, child modules included. Data sources
come after a module's resources, with the mode "data". -v adds their attributes.`,
		Example: example("resources list -d dev", `resources list -d dev --where 'type == "random_pet"' --json`),
	}, func(e service, _ []string) ([]engine.Resource, error) {
		query.Visibility = a.visibility()
		return e.Resources(query)
	}, "node_id", "address", "mode", "type", "status", "groups")
	requiredDeploymentFlag(list, &query.DeploymentID)
	list.Flags().Var((*idList)(&query.NodeIDs), "node-ids", "only those of these `NODES`, separated by commas")
	list.Flags().StringVar(&query.Where, "where", "",
		"only those for which `EXPR` holds, over address, mode, type, name, module, node, status, groups and attributes")
	return group("resources", "See what modules have built", list)
}
