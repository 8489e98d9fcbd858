package api

import (
	"errors"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

func nodeRoutes() []mountable {
	return []mountable{ListNodes, RenameNode, ReleaseNode, ListInstances, GetInstance, PatchInstance, ListResources}
}

// NodeQuery is the input of [ListNodes].
type NodeQuery struct {
	ByDeployment
	Reveal
}

// Release names the node of [ReleaseNode].
type Release struct {
	Node string `json:"node"`
}

// InstanceQuery is the input of [ListInstances].
type InstanceQuery struct {
	NodeQuery
	NodeID string `query:"node_id"`
	Brief  bool   `query:"brief" doc:"Leave out the runtime and system properties, which is quicker."`
}

// ResourceQuery is the input of [ListResources].
type ResourceQuery struct {
	NamedListing
	Reveal
	NodeIDs []string `query:"node_id,explode"`
	Where   string   `query:"where" doc:"An expression over a resource, as in terrace resources list."`
}

// Renaming gives a node another id.
type Renaming struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// VersionedInstance is a node instance with the version that an edit must name.
type VersionedInstance struct {
	engine.NodeInstance
	Version int64 `json:"version"`
}

func versioned(instance engine.NodeInstance, err error) (VersionedInstance, error) {
	return VersionedInstance{instance, instance.Version}, err
}

// The routes of nodes, their instances and their resources.
var (
	ListNodes = Route[NodeQuery, Page[engine.Node]]{
		Pattern: "GET /nodes", Role: access.Viewer, Summary: "List nodes",
		serve: func(c Call, in NodeQuery) (Page[engine.Node], error) {
			items, err := revealing(c, in.Reveal, func(v engine.Visibility) ([]engine.Node, error) { return c.Engine.Nodes(in.DeploymentID, v) })
			return paged(c, in, items, err)
		},
	}
	RenameNode = Route[NamedWith[Renaming], None]{
		Pattern: "POST /deployments/{id}/rename-node", Role: access.Operator, Summary: "Give a node another id, keeping its state",
		serve: func(c Call, in NamedWith[Renaming]) (None, error) {
			return None{}, c.Engine.RenameNode(in.ID, in.Body.From, in.Body.To)
		},
	}
	ReleaseNode = Route[NamedWith[Release], None]{
		Pattern: "POST /deployments/{id}/release-node", Role: access.Operator, Summary: "Give up a node's state that never came in from another machine",
		serve: func(c Call, in NamedWith[Release]) (None, error) {
			return None{}, c.Engine.ReleaseNode(in.ID, in.Body.Node)
		},
	}
	ListInstances = Route[InstanceQuery, Page[VersionedInstance]]{
		Pattern: "GET /node-instances", Role: access.Viewer, Summary: "List node instances", serve: listInstances,
	}
	GetInstance = Route[NamedReveal, VersionedInstance]{
		Pattern: "GET /node-instances/{id}", Role: access.Viewer, Summary: "Get a node instance with its runtime properties",
		serve: func(c Call, in NamedReveal) (VersionedInstance, error) {
			return versioned(revealing(c, in.Reveal, func(v engine.Visibility) (engine.NodeInstance, error) { return c.Engine.NodeInstance(in.ID, v) }))
		},
	}
	PatchInstance = Route[NamedWith[engine.RuntimeEdit], VersionedInstance]{
		Pattern: "PATCH /node-instances/{id}", Role: access.Operator, Summary: "Replace, set or delete an instance's runtime properties",
		serve: func(c Call, in NamedWith[engine.RuntimeEdit]) (VersionedInstance, error) {
			switch edit := in.Body; {
			case edit.Whole.IsNull() && edit.Set.IsNull() && edit.Delete.IsNull():
				return VersionedInstance{}, errors.New("give runtime_properties, set or delete; nothing else of an instance can be changed")
			case !edit.Whole.IsNull() && edit.Version == 0:
				return VersionedInstance{}, errors.New("runtime_properties replaces them all, so it needs the version that you have read")
			}
			if err := errors.Join(expectMap("set", in.Body.Set), expectMap("delete", in.Body.Delete)); err != nil {
				return VersionedInstance{}, err
			}
			if err := c.Engine.EditRuntime(in.ID, in.Body); err != nil {
				return VersionedInstance{}, err
			}
			return versioned(c.Engine.NodeInstance(in.ID, engine.Masked))
		},
	}
	ListResources = Route[ResourceQuery, Page[engine.Resource]]{
		Pattern: "GET /deployments/{id}/resources", Role: access.Viewer, Summary: "List the resources and data sources in a deployment's states",
		serve: func(c Call, in ResourceQuery) (Page[engine.Resource], error) {
			items, err := revealing(c, in.Reveal, func(v engine.Visibility) ([]engine.Resource, error) {
				return c.Engine.Resources(engine.ResourceQuery{DeploymentID: in.ID, NodeIDs: in.NodeIDs, Where: in.Where, Visibility: v})
			})
			return paged(c, in, items, err)
		},
	}
)

func listInstances(c Call, in InstanceQuery) (Page[VersionedInstance], error) {
	found, err := revealing(c, in.Reveal, func(v engine.Visibility) ([]engine.NodeInstance, error) {
		if in.Brief {
			return c.Engine.NodeInstances(in.DeploymentID, in.NodeID)
		}
		return c.Engine.WholeInstances(in.DeploymentID, in.NodeID, v)
	})
	items := make([]VersionedInstance, len(found))
	for at, instance := range found {
		items[at] = VersionedInstance{instance, instance.Version}
	}
	return paged(c, in, items, err)
}
