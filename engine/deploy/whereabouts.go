package deploy

import (
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// Whereabouts tells, without running anything or reading a secret, where the wanted instances' states can be.
func (d *Deployment) Whereabouts() (map[*Instance]plugins.Whereabouts, error) {
	found := map[*Instance]plugins.Whereabouts{}
	for i := range d.Where(func(i *Instance) bool { return i.Wanted != nil && i.Wanted.Traits.Whereabouts != nil }) {
		view := i.Wanted
		var err error
		if found[i], err = view.Traits.Whereabouts(d.catalog.Store, view.Definition.Revision.TreeOf(view.Node.Origin), d.symbolic(view)); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// symbolic resolves as much of a node's properties as the blueprint, its inputs and the deployment's id decide.
func (d *Deployment) symbolic(view *View) value.Value {
	// Stored outputs may be stale, and what cannot be resolved is unknown too.
	properties, _ := d.Evaluate(view.Node.Properties,
		Scope{Definition: view.Definition, Self: view, Symbolic: true, Runtime: func(*Instance) value.Value { return value.Unknown() }})
	return properties
}
