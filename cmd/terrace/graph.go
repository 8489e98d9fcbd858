package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine/deploy"
)

func (a *app) graphCommand() *cobra.Command {
	var at deploy.Address
	var deploymentID string
	var inputs []string
	cmd := &cobra.Command{
		Use: "graph [FILE]", Short: "Print the graph of a blueprint or a deployment",
		Long: `Print the nodes in the order of an install, with the dependencies that references imply.
--format is tree, mermaid, dot or json. With neither FILE nor -d, blueprint.yaml is read.
A file's for_each and when are settled by -i and the inputs' defaults; if those do not
suffice, its nodes are shown as they are written.`,
		Example: example("graph blueprint.yaml", "graph -d dev --format mermaid"),
		Args:    cobra.MaximumNArgs(1), Annotations: map[string]string{formatsKey: "tree mermaid dot"},
		RunE: func(_ *cobra.Command, args []string) error {
			if at.Path = "."; len(args) > 0 {
				if at.Path = args[0]; deploymentID != "" {
					return errors.New("give either a blueprint or a deployment")
				}
			}
			nodes, err := a.graph(at, deploymentID, inputs)
			switch {
			case a.json || err != nil:
				return show(a, nodes, err)
			case a.format == "mermaid":
				a.out.GraphMermaid(nodes)
			case a.format == "dot":
				a.out.GraphDOT(nodes)
			default:
				a.out.GraphTree(nodes)
			}
			return nil
		},
	}
	deploymentFlag(cmd, &deploymentID)
	mainFileFlag(cmd, &at.MainFile)
	inputsFlag(cmd, &inputs)
	cmd.MarkFlagsMutuallyExclusive("deployment-id", "inputs")
	return cmd
}

func (a *app) graph(at deploy.Address, deploymentID string, inputs []string) ([]deploy.Vertex, error) {
	if deploymentID != "" {
		e, err := a.service()
		if err != nil {
			return nil, err
		}
		return e.Graph(deploymentID)
	}
	parsed, _, config, err := a.validate(at)
	if err != nil {
		return nil, err
	}
	bound, err := bindPartly(parsed, inputs)
	switch {
	case err == nil:
		return config.Plugins.Vertices(bound.Nodes), nil
	case len(inputs) > 0:
		return nil, err
	}
	return config.Plugins.Vertices(parsed.Nodes), nil
}

// bindPartly takes the required inputs that are not given for unknown.
func bindPartly(parsed *blueprint.Blueprint, inputs []string) (*blueprint.Bound, error) {
	typed, err := given.Read(inputs)
	if err != nil {
		return nil, err
	}
	values, err := parsed.ConvertInputs(typed)
	if err != nil {
		return nil, err
	}
	for _, input := range parsed.Inputs {
		if _, set := values.Lookup(input.Name); input.Required && !set {
			values = values.With(input.Name, value.Unknown())
		}
	}
	return parsed.Bind(values)
}
