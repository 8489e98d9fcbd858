package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/schemas"
)

var parameterColumns = []string{"name", "type", "required", "default", "description"}

func (a *app) blueprintsCommand() *cobra.Command {
	list := listing(a, &cobra.Command{Use: "list", Short: "List the blueprints", Example: example("blueprints list")},
		func(e service, _ []string) ([]engine.Blueprint, error) { return e.Blueprints() },
		"id", "main_file_name", "updated_at", "description")
	get := &cobra.Command{
		Use: "get BLUEPRINT", Short: "Show a blueprint", Example: example("blueprints get shop"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(blueprintNames),
		RunE: a.withService(func(e service, args []string) error {
			found, err := e.Blueprint(args[0])
			return show(a, found, err)
		}),
	}
	inputs := listing(a, &cobra.Command{
		Use: "inputs BLUEPRINT", Short: "List a blueprint's inputs", Example: example("blueprints inputs shop"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(blueprintNames),
	}, func(e service, args []string) ([]engine.Parameter, error) { return e.BlueprintInputs(args[0]) }, parameterColumns...)
	schema := &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of blueprints, for editors", Args: cobra.NoArgs,
		Example: example("blueprints schema > blueprint.schema.json"),
		Run:     func(*cobra.Command, []string) { a.out.Print(string(schemas.JSONSchema())) },
	}
	return group("blueprints", "Validate and store blueprints", a.validateCommand(), a.uploadCommand(), list, get, inputs, a.deleteBlueprintCommand(), schema)
}

func (a *app) validate(at deploy.Address) (*blueprint.Blueprint, blueprint.Diagnostics, engine.Config, error) {
	config, err := a.config()
	if err != nil {
		return nil, nil, config, err
	}
	parsed, warnings, err := engine.Validate(context.Background(), config, at, func() (deploy.Library, error) {
		chosen, err := a.chosenServer()
		if err != nil {
			return nil, err
		}
		if chosen.URL == "" {
			return config.Place().Open()
		}
		remote, err := a.connect(chosen)
		return remote.Library(), err
	})
	return parsed, warnings, config, err
}

func (a *app) validateCommand() *cobra.Command {
	var at deploy.Address
	cmd := &cobra.Command{
		Use: "validate PATH", Short: "Check a blueprint, and its local modules against it", Args: cobra.ExactArgs(1),
		Example: example("blueprints validate blueprint.yaml"),
		RunE: func(_ *cobra.Command, args []string) error {
			at.Path = args[0]
			parsed, warnings, _, err := a.validate(at)
			if a.json {
				return a.validationJSON(parsed, warnings, err)
			}
			if a.warn(warnings); err != nil {
				return err
			}
			return done(a, named{}, fmt.Sprintf("%s is valid: %s", source.Redact(at.Path), count(len(parsed.Nodes), "node")))
		},
	}
	mainFileFlag(cmd, &at.MainFile)
	return cmd
}

func (a *app) validationJSON(parsed *blueprint.Blueprint, warnings blueprint.Diagnostics, failure error) error {
	problems, positioned := errors.AsType[blueprint.Diagnostics](failure)
	if failure != nil && !positioned {
		problems = blueprint.Diagnostics{{Severity: "error", Message: failure.Error()}}
	}
	result := value.Map()
	if failure == nil {
		nodes := make([]value.Entry, len(parsed.Nodes))
		for at, node := range parsed.Nodes {
			nodes[at] = value.Entry{Key: node.ID, Value: value.Map(
				value.Entry{Key: "type", Value: value.String(node.Type)}, value.Entry{Key: "properties", Value: node.Properties.Raw()},
			)}
		}
		result = result.With("nodes", value.Map(nodes...))
	}
	if all := slices.Concat(problems, warnings); len(all) > 0 {
		diagnostics, err := value.Of(all)
		if err != nil {
			return err
		}
		result = result.With("diagnostics", diagnostics)
	}
	a.out.JSON(result)
	a.warn(warnings)
	return failure
}

func (a *app) uploadCommand() *cobra.Command {
	var upload engine.Upload
	cmd := &cobra.Command{
		Use: "upload PATH", Short: "Store a blueprint with its whole directory", Args: cobra.ExactArgs(1),
		Example: example("blueprints upload blueprint.yaml -b shop"),
		RunE: a.withService(func(e service, args []string) error {
			upload.Address.Path = args[0]
			stored, err := e.Upload(context.Background(), upload)
			if err != nil {
				return err
			}
			return done(a, stored, "uploaded blueprint "+stored.ID)
		}),
	}
	blueprintFlag(cmd, &upload.ID)
	mainFileFlag(cmd, &upload.Address.MainFile)
	ignoredFlags(cmd, "validate")
	return cmd
}

func (a *app) deleteBlueprintCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "delete BLUEPRINT", Short: "Delete a blueprint", Example: example("blueprints delete shop"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeFirst(blueprintNames),
		RunE: a.withService(func(e service, args []string) error {
			if err := e.DeleteBlueprint(args[0], force); err != nil {
				return err
			}
			return done(a, named{args[0]}, "deleted blueprint "+args[0])
		}),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "delete it although deployments use it; they keep their own copy")
	return cmd
}
