package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
)

func nodeID(node engine.Node) string { return node.ID }

func (a *app) nodesCommand() *cobra.Command {
	var deploymentID string
	list := listing(a, &cobra.Command{Use: "list", Short: "List nodes", Example: example("nodes list -d dev")},
		func(e service, _ []string) ([]engine.Node, error) {
			return e.Nodes(deploymentID, a.visibility())
		},
		"id", "deployment_id", "type", "number_of_instances")
	deploymentFlag(list, &deploymentID)
	get := &cobra.Command{
		Use: "get NODE", Short: "Show a node", Example: example("nodes get app -d dev"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(nodeNames),
		RunE: a.withService(func(e service, args []string) error {
			nodes, err := e.Nodes(deploymentID, a.visibility())
			if err != nil {
				return err
			}
			found, err := pick("node", args[0], nodes, nodeID)
			return show(a, found, err)
		}),
	}
	requiredDeploymentFlag(get, &deploymentID)
	rename := &cobra.Command{
		Use: "rename OLD NEW", Short: "Give a node another id, keeping its state",
		Long: `Give an installed node another id. Nothing is recreated: rename it in the
blueprint too, and the next apply finds it under the new id.`,
		Example: example("nodes rename app frontend -d dev"),
		Args:    cobra.ExactArgs(2), ValidArgsFunction: a.completeFirst(nodeNames),
		RunE: a.withService(func(e service, args []string) error {
			if err := e.RenameNode(deploymentID, args[0], args[1]); err != nil {
				return err
			}
			return done(a, named{args[1]}, fmt.Sprintf("renamed node %s to %s", args[0], args[1]))
		}),
	}
	requiredDeploymentFlag(rename, &deploymentID)
	nodes := group("nodes", "Read and rename a deployment's nodes", list, get, rename)
	nodes.Aliases = []string{"node"}
	return nodes
}
