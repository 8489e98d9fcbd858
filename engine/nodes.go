package engine

import (
	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
)

// Node is a node of a deployment.
type Node struct {
	ID                string             `json:"id"`
	DeploymentID      string             `json:"deployment_id"`
	BlueprintID       string             `json:"blueprint_id"`
	HostID            Optional           `json:"host_id"`
	Type              string             `json:"type"`
	TypeHierarchy     []string           `json:"type_hierarchy"`
	NumberOfInstances int                `json:"number_of_instances"`
	Instances         []string           `json:"instances"`
	Properties        value.Value        `json:"properties"`
	Relationships     []NodeRelationship `json:"relationships"`
	Ownership
}

// NodeRelationship is one relationship of a [Node].
type NodeRelationship struct {
	Type     string `json:"type"`
	TargetID string `json:"target_id"`
}

// Nodes lists a deployment's nodes, or every deployment's for "".
func (e *Engine) Nodes(deploymentID string, visibility Visibility) ([]Node, error) {
	ids, err := e.deploymentIDs(deploymentID)
	if err != nil {
		return nil, err
	}
	nodes := []Node{}
	for _, id := range ids {
		d, err := e.load(id)
		if err != nil {
			return nil, err
		}
		show, err := e.viewer(id, visibility)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, nodesOf(d, show)...)
	}
	return nodes, nil
}

func nodesOf(d *deploy.Deployment, show func(value.Value) value.Value) []Node {
	instances := map[string][]string{}
	for _, place := range d.Places() {
		instances[place.Node] = append(instances[place.Node], place.ID)
	}
	return convert(d.Definition.Bound.Nodes, func(node *blueprint.Node) Node {
		return Node{
			ID: node.ID, DeploymentID: d.ID, BlueprintID: d.BlueprintID, HostID: Optional(node.Host),
			Type: node.Type, TypeHierarchy: node.Types, Properties: show(markPasswords(node.Properties.Raw())), Ownership: ownedBy(d.CreatedBy),
			NumberOfInstances: len(instances[node.ID]), Instances: append([]string{}, instances[node.ID]...),
			Relationships: convert(node.Relationships, func(r *blueprint.Relationship) NodeRelationship {
				return NodeRelationship{r.Type, r.Target}
			}),
		}
	})
}

// RenameNode gives a node another id, and keeps its instances and their states.
func (e *Engine) RenameNode(deploymentID, from, to string) error {
	return e.exclusively(deploymentID, "a rename", func() error {
		d, err := e.load(deploymentID)
		if err != nil {
			return err
		}
		if err := e.refuseLockedStates(deploymentID); err != nil {
			return err
		}
		if err := d.Rename(from, to); err != nil {
			return err
		}
		return e.store.Write(d.Save)
	})
}

// Graph returns a deployment's nodes with their dependencies.
func (e *Engine) Graph(deploymentID string) ([]deploy.Vertex, error) {
	d, err := e.load(deploymentID)
	if err != nil {
		return nil, err
	}
	return e.config.Plugins.Vertices(d.Definition.Bound.Nodes), nil
}
