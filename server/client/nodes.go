package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

// Nodes calls [engine.Engine.Nodes] on the server.
func (c *Client) Nodes(deploymentID string, visibility engine.Visibility) ([]engine.Node, error) {
	return list(c, api.ListNodes, api.NodeQuery{ByDeployment: allIn(deploymentID), Reveal: reveal(visibility)})
}

// RenameNode calls [engine.Engine.RenameNode] on the server.
func (c *Client) RenameNode(deploymentID, from, to string) error {
	return perform(c, api.RenameNode, with(deploymentID, api.Renaming{From: from, To: to}))
}

// ReleaseNode calls [engine.Engine.ReleaseNode] on the server.
func (c *Client) ReleaseNode(deploymentID, node string) error {
	return perform(c, api.ReleaseNode, with(deploymentID, api.Release{Node: node}))
}

// NodeInstances calls [engine.Engine.NodeInstances] on the server.
func (c *Client) NodeInstances(deploymentID, nodeID string) ([]engine.NodeInstance, error) {
	found, err := list(c, api.ListInstances, api.InstanceQuery{NodeQuery: api.NodeQuery{ByDeployment: allIn(deploymentID)}, NodeID: nodeID, Brief: true})
	instances := make([]engine.NodeInstance, len(found))
	for at, instance := range found {
		instances[at] = instance.NodeInstance
	}
	return instances, err
}

// NodeInstance calls [engine.Engine.NodeInstance] on the server.
func (c *Client) NodeInstance(id string, visibility engine.Visibility) (engine.NodeInstance, error) {
	found, err := call(c, api.GetInstance, api.NamedReveal{Named: named(id), Reveal: reveal(visibility)})
	return found.NodeInstance, err
}

// EditRuntime calls [engine.Engine.EditRuntime] on the server.
func (c *Client) EditRuntime(id string, edit engine.RuntimeEdit) error {
	return perform(c, api.PatchInstance, with(id, edit))
}

// Resources calls [engine.Engine.Resources] on the server.
func (c *Client) Resources(query engine.ResourceQuery) ([]engine.Resource, error) {
	return list(c, api.ListResources, api.ResourceQuery{
		NamedListing: allOf(query.DeploymentID), Reveal: reveal(query.Visibility), NodeIDs: query.NodeIDs, Where: query.Where,
	})
}

// StateVersions calls [engine.Engine.StateVersions] on the server.
func (c *Client) StateVersions(deploymentID, node string) ([]engine.StateVersion, error) {
	return list(c, api.ListStateVersions, api.StateQuery{ByDeployment: allIn(deploymentID), Node: node})
}

// KeptState calls [engine.Engine.KeptState] on the server.
func (c *Client) KeptState(deploymentID, node string, version int64) ([]byte, error) {
	return call(c, api.GetKeptState, api.KeptState{Named: named(deploymentID), Node: node, Version: version})
}
