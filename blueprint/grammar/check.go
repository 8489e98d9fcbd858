package grammar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// Fault is a place where a file departs from the grammar.
type Fault struct {
	Pos           yamltree.Pos
	Message, Hint string
	// Word, where Choices is set, is what was written in place of one of them.
	Word    string
	Choices []string
}

// Check reports every fault of one file.
func Check(root *yamltree.Node, version Version, report func(Fault)) {
	c := checker{version: version, report: report}
	c.check(root, file())
}

// CheckHooks reports every fault of a module's hooks, where only the node's type tells that they are hooks.
func CheckHooks(n *yamltree.Node, report func(Fault)) {
	c := checker{version: Terrace10, report: report}
	c.descend("hooks", n, hooks())
}

type checker struct {
	version Version
	report  func(Fault)
	path    []string
}

func (c *checker) place() string {
	if len(c.path) == 0 {
		return "the blueprint"
	}
	return strings.Join(c.path, ".")
}

func (c *checker) check(n *yamltree.Node, s shape) {
	switch {
	case n.IsNull() || len(s.kinds) == 0 || s.advisory:
	case !slices.Contains(s.kinds, n.Kind()):
		fault := Fault{Pos: n.Pos, Message: fmt.Sprintf("%s must be %s, not %s", c.place(), Describe(s.kinds...), Describe(n.Kind())), Hint: s.hint}
		if slices.Contains(s.kinds, value.KindString) && n.Members == nil {
			fault.Hint = "put it in quotes"
		}
		c.report(fault)
	case n.Kind() == value.KindString && s.choices != nil && !slices.Contains(s.choices, n.Text()):
		c.report(Fault{Pos: n.Pos, Message: fmt.Sprintf("%s cannot be %q", c.place(), n.Text()), Word: n.Text(), Choices: s.choices})
	case n.Kind() == value.KindMap && s.fields != nil:
		c.record(n, s)
	case s.each != nil:
		c.members(n, *s.each)
	}
}

func (c *checker) descend(step string, n *yamltree.Node, s shape) {
	c.path = append(c.path, step)
	c.check(n, s)
	c.path = c.path[:len(c.path)-1]
}

func (c *checker) members(n *yamltree.Node, each shape) {
	for key, member := range n.Entries() {
		if key.Kind() != value.KindString {
			c.report(Fault{Pos: key.Pos, Message: fmt.Sprintf("a name in %s must be a string, not %s", c.place(), Describe(key.Kind())), Hint: "put it in quotes"})
		}
		if member.IsNull() {
			c.descend(key.Name(), &yamltree.Node{Pos: key.Pos, Value: value.Map()}, shape{kinds: of(value.KindMap).kinds, fields: each.fields})
		}
		c.descend(key.Name(), member, each)
	}
	for at, item := range n.Items() {
		if item.IsNull() {
			c.report(Fault{Pos: item.Pos, Message: c.place() + " has an empty item", Hint: "fill it in or remove it"})
		}
		c.descend(strconv.Itoa(at), item, each)
	}
}

func (c *checker) record(n *yamltree.Node, s shape) {
	for key, member := range n.Entries() {
		field, known := s.fields[key.Name()]
		switch {
		case !known:
			c.report(Fault{Pos: key.Pos, Message: fmt.Sprintf("unknown key %q in %s", key.Name(), c.place()),
				Hint: s.misplaced[key.Name()], Word: key.Name(), Choices: s.keys(func(f shape) bool { return f.first <= c.version })})
		case field.first > c.version && !member.IsNull():
			c.report(TooNew(key.Pos, key.Name(), field.first, c.version))
		default:
			c.descend(key.Name(), member, field)
		}
	}
	for _, name := range s.keys(func(f shape) bool { return f.isRequired }) {
		if n.Get(name).IsNull() {
			c.report(Fault{Pos: n.Pos, Message: fmt.Sprintf("%s has no %s", c.place(), name), Hint: "add the key " + name})
		}
	}
}

func (s shape) keys(keep func(shape) bool) []string {
	var keys []string
	for key, field := range s.fields {
		if keep(field) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// TooNew is the fault of using a feature before its first version.
func TooNew(pos yamltree.Pos, feature string, first, current Version) Fault {
	return Fault{Pos: pos, Message: fmt.Sprintf("%s is not part of %s", feature, current),
		Hint: "it needs tosca_definitions_version: " + first.String()}
}
