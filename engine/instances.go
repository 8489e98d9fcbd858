package engine

import (
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store"
)

// NodeInstance is one instance of a node.
type NodeInstance struct {
	ID           string   `json:"id"`
	DeploymentID string   `json:"deployment_id"`
	HostID       Optional `json:"host_id"`
	NodeID       string   `json:"node_id"`
	State        string   `json:"state"`
	Ownership
	// Version lets a [RuntimeEdit] be refused if the instance has changed.
	Version int64 `json:"-"`
	// InstanceProperties is nil in a list.
	*InstanceProperties
}

// InstanceProperties is the rest of a [NodeInstance].
type InstanceProperties struct {
	RuntimeProperties value.Value `json:"runtime_properties"`
	SystemProperties  value.Value `json:"system_properties"`
}

func instanceFrom(i store.Instance) NodeInstance {
	return NodeInstance{
		ID: i.ID, DeploymentID: i.DeploymentID, HostID: Optional(i.HostID), NodeID: i.NodeID, State: i.State,
		Version: i.Version, Ownership: ownedBy(i.CreatedBy),
	}
}

// NodeInstances lists instances by node. An empty deployment or node means all.
func (e *Engine) NodeInstances(deploymentID, nodeID string) ([]NodeInstance, error) {
	if err := e.checkDeploymentFilter(deploymentID); err != nil {
		return nil, err
	}
	stored, err := e.store.InstanceSummaries(deploymentID)
	stored = slices.DeleteFunc(stored, func(i store.Instance) bool { return nodeID != "" && i.NodeID != nodeID })
	return convert(stored, instanceFrom), err
}

// NodeInstance returns one instance in full.
func (e *Engine) NodeInstance(id string, visibility Visibility) (NodeInstance, error) {
	stored, err := e.store.Instance(id)
	if err != nil {
		return NodeInstance{}, err
	}
	show, err := e.viewer(stored.DeploymentID, visibility)
	return wholeInstance(stored, show), err
}

// WholeInstances is [Engine.NodeInstances] with each instance in full.
func (e *Engine) WholeInstances(deploymentID, nodeID string, visibility Visibility) (instances []NodeInstance, _ error) {
	ids, err := e.deploymentIDs(deploymentID)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		stored, err := e.store.Instances(id)
		if err != nil {
			return nil, err
		}
		show, err := e.viewer(id, visibility)
		if err != nil {
			return nil, err
		}
		for _, i := range stored {
			if nodeID == "" || i.NodeID == nodeID {
				instances = append(instances, wholeInstance(i, show))
			}
		}
	}
	return instances, nil
}

func wholeInstance(stored store.Instance, show func(value.Value) value.Value) NodeInstance {
	instance := instanceFrom(stored)
	instance.InstanceProperties = &InstanceProperties{show(stored.Runtime), show(stored.System)}
	return instance
}
