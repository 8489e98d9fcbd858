package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store"
)

// Deployment is a deployment in memory. Changing the stored one takes its lock.
type Deployment struct {
	store.Deployment
	Definition *Definition
	Labels     []store.Label
	// Instances follow the blueprint's order; those that have left it come last.
	Instances []*Instance

	// Providers, if set, finds the deployments whose capabilities are read.
	Providers func(id string) (*Deployment, error)

	catalog *Catalog
	byID    map[string]*Instance
	// wantedBy and appliedBy hold instances by the node id in that view.
	wantedBy, appliedBy map[string][]*Instance
	forgotten           []string
}

// applied is the stored form of what was applied to an instance.
type applied struct {
	Place      blueprint.Instance `json:"place"`
	Unlinked   []string           `json:"unlinked,omitempty"`
	Upstream   string             `json:"upstream,omitempty"`
	Unrecorded bool               `json:"unrecorded,omitempty"`
}

// New returns a deployment that is not stored and has no definition yet.
func (c *Catalog) New(id string) *Deployment {
	return &Deployment{Deployment: store.Deployment{ID: id}, catalog: c}
}

// Load reads a deployment.
func (c *Catalog) Load(id string) (d *Deployment, err error) {
	d = c.New(id)
	if d.Deployment, err = c.Store.Deployment(id); err != nil {
		return nil, err
	}
	if d.Definition, err = c.definition(d.DefinitionID); err != nil {
		return nil, err
	}
	if d.Labels, err = c.Store.Labels(id); err != nil {
		return nil, err
	}
	rows, err := c.Store.Instances(id)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		instance, err := d.instanceFrom(row)
		if err != nil {
			return nil, fmt.Errorf("node instance %s: %w", row.ID, err)
		}
		d.Instances = append(d.Instances, instance)
	}
	d.index()
	return d, nil
}

func (d *Deployment) instanceFrom(row store.Instance) (_ *Instance, err error) {
	i := &Instance{ID: row.ID, NodeID: row.NodeID, Slot: row.Slot, facts: Facts{
		State: State(row.State), Runtime: row.Runtime, System: row.System,
		Protected: row.Protected, Pending: row.Pending, Live: row.Live, Shared: row.Shared,
	}}
	if len(row.Wanted) > 0 {
		var place blueprint.Instance
		if err := json.Unmarshal(row.Wanted, &place); err != nil {
			return nil, err
		}
		if i.Wanted, err = d.view(d.Definition, place); err != nil {
			return nil, err
		}
	}
	if row.AppliedDefinitionID == 0 {
		return i, nil
	}
	var was applied
	if err := json.Unmarshal(row.Applied, &was); err != nil {
		return nil, err
	}
	definition, err := d.catalog.definition(row.AppliedDefinitionID)
	if err != nil {
		return nil, err
	}
	i.facts.Unlinked, i.facts.Upstream, i.facts.Unrecorded = was.Unlinked, was.Upstream, was.Unrecorded
	i.facts.Applied, err = d.view(definition, was.Place)
	return i, err
}

func (d *Deployment) view(definition *Definition, place blueprint.Instance) (*View, error) {
	node := definition.Bound.Node(place.Node)
	if node == nil {
		return nil, fmt.Errorf("its blueprint has no node %q with these inputs", place.Node)
	}
	return &View{Definition: definition, Node: node, Place: place, Traits: d.catalog.Plugins.Traits(node)}, nil
}

func (d *Deployment) index() {
	position := map[*blueprint.Node]int{}
	for at, node := range d.Definition.Bound.Nodes {
		position[node] = at
	}
	rank := func(i *Instance) int {
		if i.Wanted == nil {
			return len(position)
		}
		return position[i.Wanted.Node]
	}
	slices.SortStableFunc(d.Instances, func(a, b *Instance) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.NodeID, b.NodeID), a.Current().Place.Index-b.Current().Place.Index)
	})
	d.byID, d.wantedBy, d.appliedBy = map[string]*Instance{}, map[string][]*Instance{}, map[string][]*Instance{}
	for _, i := range d.Instances {
		d.byID[i.ID] = i
		if i.Wanted != nil {
			d.wantedBy[i.Wanted.Node.ID] = append(d.wantedBy[i.Wanted.Node.ID], i)
		}
		if view := i.Facts().Applied; view != nil {
			d.appliedBy[view.Node.ID] = append(d.appliedBy[view.Node.ID], i)
		}
	}
}

// Instance returns the instance of an id, or nil.
func (d *Deployment) Instance(id string) *Instance { return d.byID[id] }

// instancesOf returns the instances that a node's id means in a definition.
func (d *Deployment) instancesOf(node string, in *Definition) []*Instance {
	if in != d.Definition && len(d.appliedBy[node]) > 0 {
		return d.appliedBy[node]
	}
	return d.wantedBy[node]
}

// Installed reports whether any instance has something to uninstall.
func (d *Deployment) Installed() bool {
	return slices.ContainsFunc(d.Instances, func(i *Instance) bool { return i.Facts().Installed() })
}

// hiddenTexts returns what the hidden inputs hold, and their defaults.
func (d *Definition) hiddenTexts() (texts []string) {
	for _, input := range d.Revision.Blueprint.Inputs {
		if input.Hidden {
			texts = append(texts, value.List(input.Default, d.Bound.Inputs.Get(input.Name)).Sensitive().SensitiveTexts()...)
		}
	}
	return texts
}

// Save stores the whole deployment, with its definition and revision if they are new.
func (d *Deployment) Save(tx *store.Tx) error {
	isNew := d.Definition.ID == 0
	if isNew {
		if err := d.Definition.Revision.publishIfNew(tx, d.BlueprintID); err != nil {
			return err
		}
	}
	if err := d.Definition.saveIfNew(tx); err != nil {
		return err
	}
	d.DefinitionID = d.Definition.ID
	if err := tx.PutDeployment(d.Deployment); err != nil {
		return err
	}
	if err := tx.AddHidden(d.ID, d.Definition.hiddenTexts()); err != nil {
		return err
	}
	if err := tx.SetLabels(d.ID, d.Labels); err != nil {
		return err
	}
	if isNew {
		if err := tx.SetDependencies(d.ID, capabilityCause, capabilityProviders(d.Definition.Bound)...); err != nil {
			return err
		}
		if err := d.saveSchedules(tx); err != nil {
			return err
		}
	}
	for _, id := range d.forgotten {
		if err := tx.DeleteInstance(id); err != nil {
			return err
		}
	}
	d.forgotten = nil
	if err := d.SaveInstances(tx, d.Instances...); err != nil {
		return err
	}
	return tx.FollowRenames(d.ID)
}

func (r *Revision) publishIfNew(tx *store.Tx, blueprintID string) error {
	if r.ID != 0 {
		return nil
	}
	return r.Publish(tx, blueprintID)
}

func (d *Definition) saveIfNew(tx *store.Tx) error {
	if d.ID != 0 {
		return nil
	}
	if d.Revision.ID == 0 {
		if err := tx.AddRevision(&d.Revision.Revision); err != nil {
			return err
		}
	}
	row := store.Definition{RevisionID: d.Revision.ID, Inputs: d.Given}
	err := tx.AddDefinition(&row)
	d.ID = row.ID
	tx.OnRollback(func() { d.ID = 0 })
	return err
}

// SaveInstances stores instances as they are now.
func (d *Deployment) SaveInstances(tx *store.Tx, instances ...*Instance) (err error) {
	for _, i := range instances {
		facts := i.Facts()
		row := store.Instance{
			ID: i.ID, DeploymentID: d.ID, NodeID: i.NodeID, HostID: i.Current().Place.Host, Slot: i.Slot,
			State: string(facts.State), Protected: facts.Protected, Pending: facts.Pending,
			Runtime: value.Merge(facts.Runtime), System: value.Merge(facts.System),
		}
		row.DriftStatus, row.CheckedAt = facts.LastCheck()
		if i.Wanted != nil {
			if row.Wanted, err = json.Marshal(i.Wanted.Place); err != nil {
				return err
			}
		}
		if facts.Applied != nil {
			if err := facts.Applied.Definition.saveIfNew(tx); err != nil {
				return err
			}
			row.AppliedDefinitionID = facts.Applied.Definition.ID
			if row.Applied, err = json.Marshal(applied{facts.Applied.Place, facts.Unlinked, facts.Upstream, facts.Unrecorded}); err != nil {
				return err
			}
		}
		if err := tx.PutInstance(row); err != nil {
			return err
		}
	}
	return nil
}
