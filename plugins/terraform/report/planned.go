package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// Planned returns what would be published after applying the plan to a state,
// unknown where only the apply can tell.
func (s Shown) Planned(now Published) Published {
	return Published{Outputs: s.plannedOutputs(now.Outputs), entries: s.plannedEntries(now.entries)}
}

// plannedOutputs reads output_changes, since planned_values omits a partly known output.
func (s Shown) plannedOutputs(outputs value.Value) value.Value {
	var changed []value.Entry
	var gone []string
	for name, change := range s.Get("output_changes").Entries() {
		planned := after(change)
		if planned.IsNull() {
			gone = append(gone, name)
			continue
		}
		kind, ok := s.Get("planned_values", "outputs", name).Lookup("type")
		if !ok {
			kind = value.Unknown()
		}
		changed = append(changed, value.Entry{Key: name, Value: s.marker.output(name, declaresSensitive(s.Value, name), kind, planned)})
	}
	return value.Merge(outputs, value.Map(changed...)).Without(gone...)
}

// plannedResource is a state's entry, with its instances by their keys in JSON.
type plannedResource struct {
	entry     value.Value
	instances map[string]value.Value
}

type plannedResources map[string]*plannedResource

// of returns the resource that an entry of a state or a plan belongs to.
func (all plannedResources) of(entry value.Value, module string) *plannedResource {
	name := entryAddress(entry, module)
	if all[name] == nil {
		head := value.Map()
		if module != "" {
			head = head.With("module", value.String(module))
		}
		for _, key := range []string{"mode", "type", "name"} {
			head = head.With(key, entry.Get(key))
		}
		all[name] = &plannedResource{head, map[string]value.Value{}}
	}
	return all[name]
}

func (r *plannedResource) set(index, attributes value.Value) {
	if r.entry.Get("type").Text() == "terraform_data" {
		// A state wraps these with their types, and a plan does not.
		attributes = mapMembers(attributes, func(key string, _ int, attribute value.Value) value.Value {
			if key == "id" || attribute.IsNull() {
				return attribute
			}
			return value.Map().With("value", attribute).With("type", value.Unknown())
		})
	}
	instance := value.Map().With("attributes", attributes)
	if !index.IsNull() {
		instance = instance.With("index_key", index)
	}
	r.instances[string(index.JSON())] = instance
}

// readData takes in the data sources that were read while planning.
func (all plannedResources) readData(module value.Value) {
	for _, resource := range module.Get("resources").Items() {
		if resource.Get("mode").Text() == "data" {
			all.of(resource, module.Get("address").Text()).set(resource.Get("index"), resource.Get("values"))
		}
	}
	for _, child := range module.Get("child_modules").Items() {
		all.readData(child)
	}
}

func (s Shown) plannedEntries(entries []value.Value) []value.Value {
	all := plannedResources{}
	for _, entry := range entries {
		r := all.of(entry, entry.Get("module").Text())
		r.entry = entry
		for _, instance := range entry.Get("instances").Items() {
			r.instances[string(instance.Get("index_key").JSON())] = instance
		}
	}
	all.readData(s.Get("prior_state", "values", "root_module"))
	for _, resource := range s.Get("resource_changes").Items() {
		r, index := all.of(resource, resource.Get("module_address").Text()), resource.Get("index")
		_, inState := r.instances[string(index.JSON())]
		switch change := resourceChange(resource); {
		case !resource.Get("deposed").IsNull():
		case change.Action == plugins.Delete || change.Action == plugins.Forget:
			delete(r.instances, string(index.JSON()))
		case change.Action != "" || !inState || resource.Get("mode").Text() == "data":
			r.set(index, change.After)
		}
	}
	var planned []value.Value
	for _, r := range all {
		if instances := slices.SortedFunc(maps.Values(r.instances), compareInstances); len(instances) > 0 {
			planned = append(planned, r.entry.With("instances", value.List(instances...)))
		}
	}
	slices.SortFunc(planned, func(a, b value.Value) int {
		by := func(key string) int { return cmp.Compare(a.Get(key).Text(), b.Get(key).Text()) }
		return cmp.Or(by("module"), by("mode"), by("type"), by("name"))
	})
	return planned
}

func compareInstances(a, b value.Value) int {
	x, _ := a.Get("index_key").AsInt()
	y, _ := b.Get("index_key").AsInt()
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.Get("index_key").Text(), b.Get("index_key").Text()))
}
