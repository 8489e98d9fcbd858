package deploy

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/store"
)

// Labels with a meaning.
const (
	// ParentLabel names the deployment that is this one's environment or owner.
	ParentLabel = "csys-obj-parent"
	// GroupLabel names a group that get_group_capability reads.
	GroupLabel    = "csys-group"
	consumerLabel = "csys-consumer-id"
)

// Causes of a dependency between deployments.
const (
	// ComponentCause is a deployment's dependency on one that it owns.
	ComponentCause  = "component"
	capabilityCause = "capability"
)

// Concealed returns the secrets that a deployment is known to handle: none, if it is not stored.
func (c *Catalog) Concealed(deploymentID string) (*conceal.Set, error) {
	known, err := c.Store.Concealed(deploymentID)
	if store.IsNotFound(err) {
		err = nil
	}
	return conceal.New(known...), err
}

// Concealed is [Catalog.Concealed] for this deployment.
func (d *Deployment) Concealed() (*conceal.Set, error) { return d.catalog.Concealed(d.ID) }

func (d *Deployment) capability(name string, reading []string) (value.Value, error) {
	var names []string
	for _, capability := range d.Definition.Bound.Capabilities {
		if names = append(names, capability.Name); capability.Name != name {
			continue
		}
		secrets, err := d.Concealed()
		if err != nil {
			return value.Null(), err
		}
		found, err := d.Evaluate(capability.Value, Scope{reading: reading})
		return secrets.Value(found), err
	}
	return value.Null(), fmt.Errorf("deployment %q: %w", d.ID, Unknown("capability", name, names))
}

// Capabilities returns the deployment's capabilities by name.
func (d *Deployment) Capabilities() (value.Value, error) {
	var entries []value.Entry
	for _, capability := range d.Definition.Bound.Capabilities {
		found, err := d.capability(capability.Name, nil)
		if err != nil {
			return value.Null(), err
		}
		entries = append(entries, value.Entry{Key: capability.Name, Value: found})
	}
	return value.Map(entries...), nil
}

// Dependents returns the ids of the deployments that rely on this one, other
// than its own components and the one that asks. With installedOnly, it leaves out the uninstalled.
func (d *Deployment) Dependents(asking string, installedOnly bool) ([]string, error) {
	s := d.catalog.Store
	consumers, err := s.Consumers(d.ID)
	if err != nil {
		return nil, err
	}
	children, err := d.Children()
	if err != nil {
		return nil, err
	}
	components, err := s.Providers(d.ID, ComponentCause)
	if err != nil {
		return nil, err
	}
	var dependents []string
	for _, id := range append(consumers, children...) {
		consumer, err := d.catalog.Load(id)
		if err != nil {
			return nil, err
		}
		if id != d.ID && id != asking && !slices.Contains(components, id) && (!installedOnly || consumer.Installed()) {
			dependents = append(dependents, id)
		}
	}
	return dependents, nil
}

// Children returns the ids of the deployments labelled as this one's children,
// other than its components, which go with their nodes.
func (d *Deployment) Children() ([]string, error) {
	children, err := d.catalog.Store.Labelled(ParentLabel, d.ID)
	if err != nil {
		return nil, err
	}
	components, err := d.catalog.Store.Providers(d.ID, ComponentCause)
	return slices.DeleteFunc(children, func(id string) bool { return id == d.ID || slices.Contains(components, id) }), err
}

// References returns the ids of the deployments that the definition names outright.
func (d *Deployment) References() []string {
	ids := append(capabilityProviders(d.Definition.Bound), world{d: d}.Labels(ParentLabel)...)
	for _, node := range d.Definition.Bound.Nodes {
		if node.IsA("cloudify.nodes.SharedResource") {
			ids = append(ids, node.Properties.Static().Get("resource_config", "deployment", "id").Text())
		}
	}
	return ids
}

// capabilityProviders returns the deployments that get_capability names outright.
func capabilityProviders(bound *blueprint.Bound) (ids []string) {
	for _, output := range slices.Concat(bound.Outputs, bound.Capabilities) {
		ids = append(ids, providersIn(output.Value.Raw())...)
	}
	for _, node := range bound.Nodes {
		ids = append(ids, providersOf(node)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func providersOf(node *blueprint.Node) []string {
	ids := providersIn(node.Properties.Raw())
	for _, op := range node.Operations {
		ids = append(ids, providersIn(op.Inputs.Raw())...)
	}
	return ids
}

func providersIn(raw value.Value) (ids []string) {
	if id, ok := raw.Get("get_capability").Index(0); ok && id.Kind() == value.KindString {
		ids = append(ids, id.Text())
	}
	for _, item := range raw.Items() {
		ids = append(ids, providersIn(item)...)
	}
	for _, item := range raw.Entries() {
		ids = append(ids, providersIn(item)...)
	}
	return ids
}
