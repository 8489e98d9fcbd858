package blueprint

import (
	"cmp"
	"maps"
	"slices"
)

// roster finds nodes by the names that functions and relationships use.
type roster struct {
	blueprint *Blueprint
	// nodes holds those that are there, and leftOut those whose when is false.
	nodes, leftOut map[string]*Node
	// families lists the ids that each for_each made and kept. It is nil until they are known.
	families map[string][]string
}

// unexpanded is the roster of the nodes as written.
func (b *Blueprint) unexpanded() *roster { return &roster{blueprint: b, nodes: b.nodes} }

func newRoster(b *Blueprint, kept []*Node, leftOut map[string]*Node) *roster {
	r := &roster{b, make(map[string]*Node, len(kept)), leftOut, map[string][]string{}}
	for _, node := range kept {
		if r.nodes[node.ID] = node; node.key != "" {
			r.families[node.Template] = append(r.families[node.Template], node.ID)
		}
	}
	return r
}

// absent is the error of naming a node that its when left out.
type absent struct{ error }

func (a absent) Unwrap() error { return a.error }

// find returns the one node that a name means in the node with the id home, or else all of a family.
func (r *roster) find(name, home string) (found []*Node, all bool, err error) {
	written, key := r.blueprint.template(name)
	switch reader := cmp.Or(r.nodes[home], r.leftOut[home], &Node{}); {
	case written == nil:
		return nil, false, r.blueprint.unknownNode(name, &reporter{})
	case !written.isFamily():
	case r.families == nil:
		return nil, false, errLater
	case key == everyKey:
		return mapped(r.families[written.ID], func(id string) *Node { return r.nodes[id] }), true, nil
	case key == "" && reader.key == "":
		return nil, false, errNeedsKey(written)
	default:
		key = cmp.Or(key, reader.key)
		name = written.ID + keyMark + key
	}
	if node := r.nodes[name]; node != nil {
		return []*Node{node}, false, nil
	}
	if r.leftOut[name] != nil {
		return nil, false, absent{problemf("give the reader the same when, or choose with an expr",
			"node %q cannot be read, since the when at %s left it out", name, written.when.pos)}
	}
	keys := mapped(r.families[written.ID], func(id string) string { return r.nodes[id].key })
	return nil, false, problemf(choose(key, keys), "the for_each of %s has no key %q", written.subject(), key)
}

// meant returns the nodes that a name means, if any: until families are expanded, their templates.
func (r *roster) meant(name, home string) []*Node {
	written, _ := r.blueprint.template(name)
	switch {
	case written == nil:
		return nil
	case r.families == nil:
		return []*Node{written}
	}
	found, _, _ := r.find(name, home) // evaluation reports what is missing
	return found
}

// choose decides each node's when, and returns the roster of those that stay, and them in order.
func (b *Bound) choose(nodes []*Node) (*roster, []*Node, error) {
	e, leftOut := b.evaluator(newRoster(b.Blueprint, nodes, nil)), map[string]*Node{}
	for _, node := range nodes {
		before := e.errors
		when := e.evaluate(node.when, scope{self: end{node: node.ID}})
		if when.isOpen() && e.errors == before {
			e.errorf(node.when.pos, "use inputs with plain values", "when must be known when the deployment is created")
		}
		if !when.raw.IsTrue() {
			leftOut[node.ID] = node
		}
	}
	kept := slices.DeleteFunc(nodes, func(node *Node) bool { return leftOut[node.ID] != nil })
	return newRoster(b.Blueprint, kept, leftOut), kept, e.err()
}

func (b *Blueprint) unknownNode(id string, r *reporter) *problem {
	return r.unknown("node", id, "node_templates", maps.Keys(b.nodes))
}
