package engine

import (
	"fmt"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// RuntimeEdit changes an instance's runtime properties. In Set and Delete, a dot in a name leads into a map.
type RuntimeEdit struct {
	// Version, unless 0, must be the instance's.
	Version int64 `json:"version,omitempty"`
	// Whole, unless null, replaces them all. What is still masked in it keeps its value.
	Whole  value.Value `json:"runtime_properties,omitzero"`
	Set    value.Value `json:"set,omitzero"`
	Delete value.Value `json:"delete,omitzero"`
}

// EditRuntime changes an instance's runtime properties.
func (e *Engine) EditRuntime(id string, edit RuntimeEdit) error {
	stored, err := e.store.Instance(id)
	if err != nil {
		return err
	}
	if !edit.Whole.IsNull() && edit.Whole.Kind() != value.KindMap {
		return fmt.Errorf("runtime properties are a map, not a %s", edit.Whole.Kind())
	}
	return e.exclusively(stored.DeploymentID, "an edit of "+id, func() error {
		masked, err := e.NodeInstance(id, Masked)
		if err != nil {
			return err
		}
		if edit.Version != 0 && edit.Version != masked.Version {
			return &Fault{Code: CodeConflict, Message: fmt.Sprintf("node instance %s is at version %d, not %d; read it again", id, masked.Version, edit.Version)}
		}
		d, err := e.load(stored.DeploymentID)
		if err != nil {
			return err
		}
		i := d.Instance(id)
		i.Update(func(facts *deploy.Facts) { facts.Runtime = edit.apply(facts.Runtime, masked.RuntimeProperties) })
		return e.store.Write(func(tx *store.Tx) error { return d.SaveInstances(tx, i) })
	})
}

func (edit RuntimeEdit) apply(runtime, masked value.Value) value.Value {
	if !edit.Whole.IsNull() {
		runtime = unmask(edit.Whole, masked, runtime)
	}
	for key, with := range edit.Set.Entries() {
		runtime = setAt(runtime, strings.Split(key, "."), with)
	}
	for key, with := range edit.Delete.Entries() {
		runtime = deleteAt(runtime, strings.Split(key, "."), with)
	}
	return runtime
}

// unmask puts the real value back wherever an edited one is still as it was shown.
func unmask(edited, shown, stored value.Value) value.Value {
	if edited.Equal(shown) {
		return stored
	}
	if edited.Kind() == value.KindList && stored.Kind() == value.KindList && shown.Len() == stored.Len() {
		items := append([]value.Value{}, edited.Items()...)
		for at := range min(len(items), stored.Len()) {
			items[at] = unmask(items[at], shown.Items()[at], stored.Items()[at])
		}
		return value.List(items...)
	}
	for key, item := range edited.Entries() {
		if before, ok := shown.Lookup(key); ok {
			edited = edited.With(key, unmask(item, before, stored.Get(key)))
		}
	}
	return edited
}

// setAt merges maps and replaces anything else.
func setAt(in value.Value, path []string, with value.Value) value.Value {
	if len(path) > 0 {
		return in.With(path[0], setAt(in.Get(path[0]), path[1:], with))
	}
	if in.Kind() != value.KindMap || with.Kind() != value.KindMap {
		return with
	}
	for key, item := range with.Entries() {
		in = setAt(in, []string{key}, item)
	}
	return in
}

// deleteAt goes on into the keys of a map that the user wrote.
func deleteAt(in value.Value, path []string, with value.Value) value.Value {
	inner, ok := in.Lookup(path[0])
	switch {
	case !ok:
		return in
	case len(path) > 1:
		return in.With(path[0], deleteAt(inner, path[1:], with))
	case with.Kind() != value.KindMap || with.Len() == 0:
		return in.Without(path[0])
	}
	for key, item := range with.Entries() {
		inner = deleteAt(inner, []string{key}, item)
	}
	return in.With(path[0], inner)
}
