package deploy

import "github.com/terrace/terrace/blueprint/value"

// MayBeAt returns, for each wanted instance, those of some state locations that its files and settings do not rule out.
func (d *Deployment) MayBeAt(locations []string) (map[*Instance][]string, error) {
	found := map[*Instance][]string{}
	for i := range d.Where(func(i *Instance) bool { return i.Wanted != nil && i.Wanted.Traits.MayBeAt != nil }) {
		view := i.Wanted
		// Stored outputs may be stale, and what cannot be resolved is unknown too.
		properties, _ := d.Evaluate(view.Node.Properties, Scope{Self: view, Offline: true, Runtime: func(*Instance) value.Value { return value.Unknown() }})
		allows, err := view.Traits.MayBeAt(d.catalog.Store, view.Definition.Revision.TreeOf(view.Node.Origin), properties)
		if err != nil {
			return nil, err
		}
		for _, location := range locations {
			if allows(location) {
				found[i] = append(found[i], location)
			}
		}
	}
	return found, nil
}
