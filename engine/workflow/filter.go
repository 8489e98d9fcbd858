package workflow

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

var filterParameters = []string{"node_ids", "node_instance_ids", "type_names"}

// Filter narrows a workflow. An empty field allows everything; the rest are intersected.
type Filter struct {
	NodeIDs     []string `json:"node_ids,omitempty"`
	InstanceIDs []string `json:"node_instance_ids,omitempty"`
	TypeNames   []string `json:"type_names,omitempty"`
	// Where is an expression over id, node, type, types, state and runtime_properties.
	Where string `json:"where,omitempty"`
}

func (f *flow) filter() Filter {
	return Filter{f.names("node_ids"), f.names("node_instance_ids"), f.names("type_names"), f.request.Where}
}

// AllowsAll reports whether the filter is empty.
func (f Filter) AllowsAll() bool { return !f.namesNodes() && len(f.TypeNames) == 0 && f.Where == "" }

func (f Filter) namesNodes() bool { return len(f.NodeIDs)+len(f.InstanceIDs) > 0 }

// Select returns the instances that pass. An id that nothing has is an error.
func (f Filter) Select(d *deploy.Deployment) (deploy.Set, error) {
	if err := f.checkIDs(d); err != nil {
		return nil, err
	}
	nodes, instances := setOf(f.NodeIDs), setOf(f.InstanceIDs)
	selected := d.Where(func(i *deploy.Instance) bool {
		node := i.Current().Node
		return (len(nodes) == 0 || nodes[i.NodeID] || nodes[node.ID] || nodes[node.Template]) &&
			(len(instances) == 0 || instances[i.ID]) &&
			(len(f.TypeNames) == 0 || slices.ContainsFunc(f.TypeNames, node.IsA))
	})
	if f.Where == "" {
		return selected, nil
	}
	condition, err := blueprint.CompileWhere(f.Where)
	if err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	for _, i := range d.Instances {
		if !selected[i] {
			continue
		}
		verdict, err := condition.Evaluate(describe(i))
		if err == nil && verdict.Kind() != value.KindBool && !verdict.IsNull() {
			err = fmt.Errorf("it gives a %s, not a boolean", verdict.Kind())
		}
		if err != nil {
			return nil, fmt.Errorf("where, on %s: %w", i.ID, err)
		}
		if !verdict.IsTrue() {
			delete(selected, i)
		}
	}
	return selected, nil
}

func describe(i *deploy.Instance) value.Value {
	facts, node := i.Facts(), i.Current().Node
	return value.Map(
		value.Entry{Key: "id", Value: value.String(i.ID)},
		value.Entry{Key: "node", Value: value.String(i.NodeID)},
		value.Entry{Key: "type", Value: value.String(node.Type)},
		value.Entry{Key: "types", Value: value.Strings(node.Types...)},
		value.Entry{Key: "state", Value: value.String(string(facts.State))},
		value.Entry{Key: "runtime_properties", Value: facts.Runtime},
	)
}

func (f Filter) checkIDs(d *deploy.Deployment) error {
	var nodes, instances []string
	for _, node := range d.Definition.Bound.Nodes {
		nodes = append(nodes, node.ID, node.Template)
	}
	for _, i := range d.Instances {
		nodes, instances = append(nodes, i.NodeID), append(instances, i.ID)
	}
	known := setOf(nodes)
	for _, id := range f.NodeIDs {
		if !known[id] {
			return deploy.Unknown("node", id, nodes)
		}
	}
	for _, id := range f.InstanceIDs {
		if d.Instance(id) == nil {
			return deploy.Unknown("node instance", id, instances)
		}
	}
	return nil
}

// refuseBroadcast keeps an input that is meant for one node from reaching all because no filter was given.
func (f Filter) refuseBroadcast(selected deploy.Set, inputs value.Value, singleNodeInputs []string) error {
	nodes := map[string]bool{}
	for i := range selected {
		nodes[i.NodeID] = true
	}
	for _, name := range singleNodeInputs {
		if !inputs.Get(name).IsEmpty() && len(nodes) > 1 && !f.namesNodes() && f.Where == "" {
			return fmt.Errorf("%s would apply to each of %s; say which with -p node_ids=[...]", name, nodeIDs(selected))
		}
	}
	return nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func nodeIDs(instances deploy.Set) string {
	var ids []string
	for i := range instances {
		ids = append(ids, i.NodeID)
	}
	return run.Enumerate(ids)
}
