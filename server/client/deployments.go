package client

import (
	"cmp"
	"context"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/api"
)

func named(id string) api.Named { return api.Named{ID: id} }

func with[T any](id string, body T) api.NamedWith[T] {
	return api.NamedWith[T]{Named: named(id), Body: body}
}

func reveal(visibility engine.Visibility) api.Reveal {
	return api.Reveal{ShowSensitive: bool(visibility)}
}

func allOf(id string) api.NamedListing {
	return api.NamedListing{Named: named(id), Listing: api.Everything()}
}

func allIn(deploymentID string) api.ByDeployment {
	return api.ByDeployment{Listing: api.Everything(), DeploymentID: deploymentID}
}

// Upload calls [engine.Engine.Upload] on the server.
func (c *Client) Upload(ctx context.Context, request engine.Upload) (engine.Blueprint, error) {
	if err := c.pack(ctx, &request.Address); err != nil {
		return engine.Blueprint{}, err
	}
	return call(c, api.PostBlueprint, api.With[engine.Upload]{Body: request})
}

// Blueprint calls [engine.Engine.Blueprint] on the server.
func (c *Client) Blueprint(id string) (engine.Blueprint, error) {
	return call(c, api.GetBlueprint, named(id))
}

// Blueprints calls [engine.Engine.Blueprints] on the server.
func (c *Client) Blueprints() ([]engine.Blueprint, error) {
	return list(c, api.ListBlueprints, api.Everything())
}

// BlueprintInputs calls [engine.Engine.BlueprintInputs] on the server.
func (c *Client) BlueprintInputs(id string) ([]engine.Parameter, error) {
	return list(c, api.ListBlueprintInputs, allOf(id))
}

// DeleteBlueprint calls [engine.Engine.DeleteBlueprint] on the server.
func (c *Client) DeleteBlueprint(id string, force bool) error {
	return perform(c, api.DeleteBlueprint, api.Removal{Named: named(id), Force: force})
}

// CreateDeployment calls [engine.Engine.CreateDeployment] on the server.
func (c *Client) CreateDeployment(ctx context.Context, target engine.Target) (engine.Deployment, engine.Diagnostics, error) {
	target.DeploymentID = cmp.Or(target.DeploymentID, target.BlueprintID)
	return c.define(ctx, api.PutDeployment, target)
}

// SetInputs calls [engine.Engine.SetInputs] on the server.
func (c *Client) SetInputs(ctx context.Context, id string, inputs engine.Given) (engine.Deployment, engine.Diagnostics, error) {
	return c.define(ctx, api.PatchInputs, engine.Target{DeploymentID: id, Inputs: inputs})
}

func (c *Client) define(ctx context.Context, route api.Route[api.NamedWith[api.Definition], api.Stored], target engine.Target) (engine.Deployment, engine.Diagnostics, error) {
	target, err := c.config.Local.Repository.Declare(target)
	if err == nil {
		err = c.pack(ctx, &target.Address)
	}
	if err != nil {
		return engine.Deployment{}, nil, err
	}
	definition := api.Definition{
		BlueprintID: target.BlueprintID, Address: target.Address, Inputs: value.Merge(target.Inputs.Values), TextInputs: target.Inputs.Pairs,
	}
	for _, label := range target.Labels {
		definition.Labels = append(definition.Labels, map[string]string{label.Key: label.Value})
	}
	stored, err := call(c, route, with(target.DeploymentID, definition))
	return stored.Deployment, stored.Warnings, err
}

// Deployments calls [engine.Engine.Deployments] on the server.
func (c *Client) Deployments(blueprintID string) ([]engine.Deployment, error) {
	return list(c, api.ListDeployments, api.ByBlueprint{Listing: api.Everything(), BlueprintID: blueprintID})
}

// Inputs calls [engine.Engine.Inputs] on the server.
func (c *Client) Inputs(id string, visibility engine.Visibility) (value.Value, error) {
	found, err := call(c, api.GetDeployment, api.NamedReveal{Named: named(id), Reveal: reveal(visibility)})
	return found.Inputs, err
}

// Workflows calls [engine.Engine.Workflows] on the server.
func (c *Client) Workflows(deploymentID string) ([]engine.Workflow, error) {
	found, err := call(c, api.GetDeployment, api.NamedReveal{Named: named(deploymentID)})
	return found.Workflows, err
}

// Outputs calls [engine.Engine.Outputs] on the server.
func (c *Client) Outputs(id string, visibility engine.Visibility) (value.Value, error) {
	return c.evaluate(api.GetOutputs, engine.ActionOutputs, id, visibility)
}

// Capabilities calls [engine.Engine.Capabilities] on the server.
func (c *Client) Capabilities(id string, visibility engine.Visibility) (value.Value, error) {
	return c.evaluate(api.GetCapabilities, engine.ActionCapabilities, id, visibility)
}

func (c *Client) evaluate(route api.Route[api.NamedReveal, api.Evaluated], action engine.Action, id string, visibility engine.Visibility) (value.Value, error) {
	// The checkout's files and secrets count if the caller may use them there, which a viewer may not.
	if checkout := c.config.Local.Repository; checkout.Deployments[id] != nil || len(checkout.Secrets) > 0 {
		control := engine.Control{Signals: run.NewSignals(), Options: run.Options{ShowSensitive: bool(visibility)}}
		ended := c.Perform(context.Background(), engine.Order{Action: action, Target: engine.Target{DeploymentID: id}}, control)[0]
		if ended.Err == nil || engine.FaultOf(ended.Err).Code != engine.CodeForbidden {
			return ended.Returned, ended.Err
		}
	}
	found, err := call(c, route, api.NamedReveal{Named: named(id), Reveal: reveal(visibility)})
	if err != nil {
		return value.Null(), err
	}
	var described []value.Entry
	for name, item := range value.Merge(found.Outputs, found.Capabilities).Entries() {
		described = append(described, value.Entry{Key: name, Value: value.Map().With("value", item).With("description", found.Descriptions.Get(name))})
	}
	if found.Error != nil {
		err = found.Error
	}
	return value.Map(described...), err
}

// DeleteDeployment calls [engine.Engine.DeleteDeployment] on the server.
func (c *Client) DeleteDeployment(id string, how engine.Deletion) error {
	return perform(c, api.DeleteDeployment, api.Removal{Named: named(id), Force: how.Force})
}

// Graph calls [engine.Engine.Graph] on the server.
func (c *Client) Graph(deploymentID string) ([]deploy.Vertex, error) {
	return list(c, api.GetGraph, allOf(deploymentID))
}
