package scripted

import (
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/crud"
)

// terms are the providers' names for a node type, under which plans and inventories show it.
type terms struct{ mode, resourceType, strings string }

func termsOf(nodeType string) terms {
	switch nodeType {
	case MultiverseType:
		return terms{"managed", "multiverse_custom_resource", "resource"}
	case DataType:
		return terms{"data", "shell_script", "output"}
	}
	return terms{"managed", "shell_script", "output"}
}

func (n *node) address() string {
	address := termsOf(n.today.Type).resourceType + "." + n.op.Instance.NodeID
	if n.today.Type == DataType {
		return "data." + address
	}
	return address
}

func (n *node) changeOf(action plugins.Action, before, after value.Value) plugins.Change {
	return plugins.Change{Address: n.address(), Type: termsOf(n.today.Type).resourceType, Action: action, Before: before, After: after}
}

// typed returns a result with its JSON types. A nil result is unknown.
func typed(result *crud.Result) value.Value {
	if result == nil {
		return value.Unknown()
	}
	parsed, _ := value.ParseJSON([]byte(result.Object)) // it was valid when it was taken in
	return parsed
}

// flattened returns a result's strings. A nil result is unknown.
func flattened(result *crud.Result) value.Value {
	switch {
	case result == nil:
		return value.Unknown()
	case result.Strings == nil:
		return value.Null()
	}
	var entries []value.Entry
	for _, key := range slices.Sorted(maps.Keys(result.Strings)) {
		entries = append(entries, value.Entry{Key: key, Value: value.String(result.Strings[key])})
	}
	return value.Map(entries...)
}

// attributes describes a resource as its provider would.
func (n *node) attributes(d definition, result *crud.Result) value.Value {
	attributes := d.Settings.With(termsOf(d.Type).strings, flattened(result))
	switch {
	case d.Type == DataType:
	case result == nil:
		attributes = attributes.With("id", value.Unknown())
	default:
		attributes = attributes.With("id", value.String(result.ID))
	}
	return n.op.Conceal(attributes)
}

func (n *node) outputChanges(next *crud.Result) (changes []plugins.Change) {
	was, is := value.Null(), flattened(next)
	if n.record.Result != nil {
		was = flattened(n.record.Result)
	}
	for _, name := range value.Merge(was, is).Keys() {
		change := plugins.Change{Address: name, Action: plugins.Update, Before: was.Get(name), After: is.Get(name)}
		switch {
		case change.Before.Equal(change.After):
			continue
		case change.Before.IsNull():
			change.Action = plugins.Create
		case change.After.IsNull():
			change.Action = plugins.Delete
		}
		changes = append(changes, change)
	}
	return changes
}

func (n *node) unpublish() {
	n.op.Instance.Runtime = n.op.Instance.Runtime.Without("id", "output", "resource", "result", "outputs", "resources")
}

func (n *node) publishRecord() {
	if n.record.Result == nil {
		n.unpublish()
	} else {
		n.publish(n.record.definition, n.record.Result, n.record.Status)
	}
}

// publish sets the runtime properties, in the shapes that a module's have.
func (n *node) publish(d definition, result *crud.Result, how status) {
	names, attributes := termsOf(d.Type), n.attributes(d, result)
	outputs := attributes.Get(names.strings)
	if !outputs.IsUnknown() {
		var entries []value.Entry
		for name, text := range outputs.Entries() {
			entries = append(entries, value.Entry{Key: name, Value: value.Map(
				value.Entry{Key: "sensitive", Value: value.Bool(text.IsSensitive())},
				value.Entry{Key: "type", Value: value.String("string")},
				value.Entry{Key: "value", Value: text},
			)})
		}
		outputs = value.Map(entries...)
	}
	object := value.Map(value.Entry{Key: "attributes", Value: attributes})
	if how == tainted || how == refused {
		object = object.With("status", value.String(string(tainted)))
	}
	resource := value.Map(
		value.Entry{Key: "mode", Value: value.String(names.mode)},
		value.Entry{Key: "type", Value: value.String(names.resourceType)},
		value.Entry{Key: "name", Value: value.String(n.op.Instance.NodeID)},
		value.Entry{Key: "instances", Value: value.List(object)},
	)
	n.unpublish()
	n.op.Instance.Runtime = value.Merge(n.op.Instance.Runtime, value.Map(
		value.Entry{Key: "id", Value: attributes.Get("id")},
		value.Entry{Key: names.strings, Value: attributes.Get(names.strings)},
		value.Entry{Key: "result", Value: typed(result)},
		value.Entry{Key: "outputs", Value: outputs},
		value.Entry{Key: "resources", Value: value.Map(value.Entry{Key: n.address(), Value: resource})},
	))
}
