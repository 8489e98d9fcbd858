package deploy

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

// Difference says how what is wanted of an instance differs from what was
// applied, or returns "". It suits nodes that cannot plan for themselves.
func Difference(was, is *View) string {
	if was.Node == is.Node {
		return ""
	}
	if was.Node.Type != is.Node.Type {
		return "its type changes"
	}
	if name, ok := differingKey(was.Node.Properties.Raw(), is.Node.Properties.Raw()); ok {
		return "property " + name + " changes"
	}
	names := slices.Concat(slices.Collect(maps.Keys(was.Node.Operations)), slices.Collect(maps.Keys(is.Node.Operations)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !sameOperation(was.Node.Operations[name], is.Node.Operations[name]) {
			return "operation " + ShortName(name) + " changes"
		}
	}
	return ""
}

// ShortName returns the last part of an operation's name.
func ShortName(operation string) string { return operation[strings.LastIndex(operation, ".")+1:] }

func differingKey(a, b value.Value) (string, bool) {
	for key := range value.Merge(a, b).Entries() {
		if !a.Get(key).Equal(b.Get(key)) {
			return key, true
		}
	}
	return "", false
}

// Mapped reports whether an operation exists and does something.
func Mapped(op *blueprint.Operation) bool { return op != nil && op.Plugin != "" }

func sameOperation(a, b *blueprint.Operation) bool {
	if !Mapped(a) || !Mapped(b) {
		return Mapped(a) == Mapped(b)
	}
	return a.Plugin == b.Plugin && a.Task == b.Task && a.Inputs.Raw().Equal(b.Inputs.Raw())
}

// Upstream digests the given operations' inputs and the node's properties, as
// far as they come from the modules that the instance depends on. It is empty if
// none do. A script whose digest has moved was given values that no longer hold.
func (d *Deployment) Upstream(i *Instance, operations []string, runtime func(*Instance) value.Value) string {
	view := i.Current()
	var terms []blueprint.Term
	for _, name := range operations {
		if op := view.Node.Operations[name]; Mapped(op) {
			terms = append(terms, op.Inputs)
		}
	}
	if len(terms) == 0 {
		return ""
	}
	var ancestors Set
	readsModule := false
	scope := Scope{Definition: view.Definition, Self: view, Blind: true, Runtime: func(other *Instance) value.Value {
		if !other.Current().Traits.HasState {
			return value.Map()
		}
		if ancestors == nil {
			ancestors = Reach(Set{i: true}, func(next *Instance) []*Instance { return d.Dependencies(next, next.Current()) })
		}
		if !ancestors[other] {
			return value.Map()
		}
		readsModule = true
		return runtime(other)
	}}
	var read []value.Value
	for _, term := range append(terms, view.Node.Properties) {
		for _, key := range slices.Sorted(slices.Values(term.Raw().Keys())) {
			readsModule = false
			// What cannot be resolved is unknown, and so is digested the same each time.
			if resolved, _ := d.Evaluate(term.At(key), scope); readsModule {
				read = append(read, resolved)
			}
		}
	}
	if len(read) == 0 {
		return ""
	}
	digest := sha256.Sum256(value.List(read...).JSON())
	return hex.EncodeToString(digest[:])
}
