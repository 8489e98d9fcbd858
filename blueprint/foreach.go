package blueprint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// A node that for_each makes has the id TEMPLATE.KEY, and TEMPLATE.* names all of them.
const (
	keyMark  = "."
	everyKey = "*"
)

// isFamily reports whether the node is a template that for_each has yet to expand.
func (n *Node) isFamily() bool { return n != nil && !n.forEach.raw.IsNull() }

// template finds the node as written that a name refers to, and the key that the name adds.
func (b *Blueprint) template(name string) (node *Node, key string) {
	if node := b.nodes[name]; node != nil {
		return node, ""
	}
	for end := strings.LastIndex(name, keyMark); end > 0; end = strings.LastIndex(name[:end], keyMark) {
		if node, key = b.nodes[name[:end]], name[end+len(keyMark):]; node.isFamily() && key != "" {
			return node, key
		}
	}
	return nil, ""
}

func errNeedsKey(family *Node) error {
	return problemf("write "+family.ID+".KEY for one or "+family.ID+".* for all; the bare name is for another node with for_each",
		"%s has for_each, so it stands for several", family.subject())
}

// readForEach reads an expression, or a list or map that may hold or be a function.
func (p *parser) readForEach(body item) Term {
	t := body.file.orExpression(body.term())
	p.checkLater(t, site{near: t.pos, floating: !t.isCall()})
	if !t.isCall() && (t.is(value.KindList) || t.is(value.KindMap)) {
		keysOf(t, p.reporter, false)
	}
	return t
}

// keysOf lists what for_each runs over. Unless the inputs are bound, what is not known yet is passed over.
func keysOf(over Term, r *reporter, bound bool) []member {
	var members []member
	seen := map[string]bool{}
	for _, m := range over.members() {
		pos := cmp.Or(m.pos, m.term.pos, over.pos)
		if over.is(value.KindList) {
			if m.key = m.term.raw.Text(); m.term.isOpen() && !bound {
				continue
			}
		}
		err := checkKey(m, over)
		if err == nil && seen[m.key] {
			err = problemf("remove one of them", "for_each has the key %q twice", m.key)
		}
		if r.fail(pos, err); err == nil {
			seen[m.key], members = true, append(members, m)
		}
	}
	return members
}

func checkKey(m member, over Term) error {
	unusable := func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.", r)
	}
	switch listed := over.is(value.KindList); {
	case over.raw.IsSensitive() || listed && m.term.raw.IsSensitive():
		return problemf("it would show in the node's id", "a key of for_each cannot be sensitive")
	case listed && m.term.isOpen():
		return problemf("use a map, whose values may wait", "a key of for_each must be known when the deployment is created")
	case listed && !m.term.is(value.KindString) && !m.term.is(value.KindInt):
		return problemf("put a word in quotes; for anything else, use a map of names to values", "a key of for_each cannot be %s", grammar.Describe(m.term.raw.Kind()))
	case m.key == "" || len(m.key) > maxKeyBytes || strings.ContainsFunc(m.key, unusable):
		return problemf("a key is 1 to "+value.Int(maxKeyBytes).Text()+" letters, digits, '-', '_' and '.'; use a map to give other text a name",
			"%.200q cannot be a key of for_each", m.key)
	}
	return nil
}

// expand copies the blueprint's nodes, each template with for_each once for each key.
func (b *Bound) expand() ([]*Node, error) {
	e := b.evaluator(b.Blueprint.unexpanded())
	nodes, made := make([]*Node, 0, len(b.Blueprint.Nodes)), map[string]bool{}
	for _, written := range b.Blueprint.Nodes {
		node := *written
		node.Properties = written.allProperties
		if !written.isFamily() {
			nodes = append(nodes, &node)
			continue
		}
		keys := e.keys(written)
		if len(nodes)+len(keys) > maxInstances {
			e.errorf(written.forEach.pos, "", "with %q, the deployment has more than the limit of %d nodes", written.ID, maxInstances)
			break
		}
		for _, m := range keys {
			one := node.withKey(m)
			if made[one.ID] || b.Blueprint.nodes[one.ID] != nil {
				e.errorf(written.forEach.pos, "change the key, or rename a node", "the key %q makes the id %q, which another node has", m.key, one.ID)
			}
			made[one.ID], nodes = true, append(nodes, one)
		}
	}
	return nodes, e.err()
}

func (e *evaluator) keys(family *Node) []member {
	before := e.errors
	over := e.evaluate(family.forEach, scope{})
	switch {
	case e.errors > before:
	case over.isOpen():
		e.errorf(over.pos, "its keys can come only from inputs; for a map with functions in its values, use get_input",
			"for_each must be known when the deployment is created")
	case !over.is(value.KindList) && !over.is(value.KindMap):
		e.errorf(over.pos, "an input given as NAME=VALUE is a string unless it declares type: list or dict",
			"for_each must be a list or a map, not %s", grammar.Describe(over.raw.Kind()))
	default:
		return keysOf(over, e.reporter, true)
	}
	return nil
}

func (n Node) withKey(m member) *Node {
	n.ID, n.key, n.keyed, n.forEach = n.ID+keyMark+m.key, m.key, m.term, Term{}
	if n.RenamedFrom != "" {
		n.RenamedFrom += keyMark + m.key
	}
	if at := slices.IndexFunc(n.renamedKeys, func(renamed member) bool { return renamed.key == m.key }); at >= 0 {
		n.RenamedFrom = n.renamedKeys[at].term.raw.Text()
	}
	return &n
}
