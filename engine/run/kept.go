package run

import (
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// mostKeptAttributes bounds what a drift check adds to one instance's row, however often it runs.
const mostKeptAttributes = 500

// Keep returns changes as a list of address, action and attributes, fit for the store:
// it is masked whatever the run's user may see, since some secrets are never stored. [Kept] reads it.
func (r *Run) Keep(changes []plugins.Change) value.Value {
	kept, room := make([]value.Value, len(changes)), mostKeptAttributes
	for at, change := range changes {
		var attributes []value.Value
		differing := Compare("", r.secrets.Value(change.Before), r.secrets.Value(change.After))
		for _, a := range differing[:min(room, len(differing))] {
			a = a.masked(r.secrets)
			attributes = append(attributes, value.Map().With("path", value.String(a.Path)).With("before", a.Before).With("after", a.After))
		}
		room -= len(attributes)
		kept[at] = value.Map().With("address", value.String(r.secrets.Text(change.Address))).With("action", value.String(string(change.Action))).
			With("attributes", value.List(attributes...)).With("omitted", value.Int(len(differing)-len(attributes)))
	}
	return value.List(kept...)
}

// Kept reads what [Run.Keep] returned, and counts the attributes that were left out.
func Kept(list value.Value) (resources []Resource, omitted int) {
	for _, change := range list.Items() {
		resource := Resource{Address: change.Get("address").Text(), Action: plugins.Action(change.Get("action").Text())}
		for _, a := range change.Get("attributes").Items() {
			resource.Attributes = append(resource.Attributes, Attribute{Path: a.Get("path").Text(), Before: a.Get("before"), After: a.Get("after")})
		}
		count, _ := change.Get("omitted").AsInt()
		resources, omitted = append(resources, resource), omitted+count
	}
	return resources, omitted
}
