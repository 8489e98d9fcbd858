package blueprint

import (
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/expression"
	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

const namespaceMark = "--"

// dialect is what decides the meaning of one file's names and values.
type dialect struct {
	version grammar.Version
	// prefix is the namespace with its closing mark, or "".
	prefix   string
	embedded bool
	// lenient makes a malformed call plain data.
	lenient bool
	// shared is set within module_defaults.
	shared   bool
	programs *programs
}

func (d dialect) extended() bool { return d.version >= grammar.Terrace10 }

// qualify puts a name into the file's namespace.
func (d dialect) qualify(name string) string {
	if d.prefix == "" || name == "" || strings.HasPrefix(name, "cloudify.") || isScriptedType(name) {
		return name
	}
	return d.prefix + name
}

func (d dialect) qualifyType(name string) string {
	if d.prefix == "" || isPrimitive(name) || isScriptedType(name) || d.extended() && isShortType(name) {
		return name
	}
	return d.qualify(name)
}

// qualifyTerm qualifies a name that may be computed.
func (d dialect) qualifyTerm(name Term) Term {
	switch {
	case d.prefix == "":
		return name
	case name.isCall():
		join := call{name: "concat", written: listTerm(name.pos, constant(name.pos, value.String(d.prefix)), name)}
		return join.term(name.pos)
	case name.is(value.KindString) && !isKeyword(name.raw.Text()):
		return constant(name.pos, value.String(d.qualify(name.raw.Text())))
	}
	return name
}

// TermOf reads a value that a user gave as the main file's would be read, so
// that [Bound.Evaluate] runs the functions in it.
func (b *Blueprint) TermOf(v value.Value) Term { return b.dialect.lift(v, nil, Pos{}) }

func (d dialect) term(n *yamltree.Node) Term {
	if d.embedded {
		return d.lift(n.Data(), nil, Pos{})
	}
	return d.lift(n.Data(), n, Pos{})
}

// lift finds the calls in v. Positions come from n, or else are all pos.
func (d dialect) lift(v value.Value, n *yamltree.Node, pos Pos) Term {
	if n != nil {
		pos = n.Pos
	}
	if v.Kind() != value.KindMap && v.Kind() != value.KindList {
		return constant(pos, v)
	}
	members := d.liftMembers(v, n, pos)
	if c := d.call(members); c != nil {
		return c.term(pos)
	}
	t := container(pos, v.Kind(), members)
	t.raw = t.raw.SensitiveIf(v.IsSensitive())
	return t
}

func (d dialect) liftMembers(v value.Value, n *yamltree.Node, pos Pos) []member {
	members, keys := make([]member, v.Len()), v.Keys()
	for at := range members {
		m := member{pos: pos}
		item, _ := v.Index(at)
		if keys != nil {
			m.key, item = keys[at], v.Get(keys[at])
		}
		var part *yamltree.Node
		if n != nil {
			part = n.Members[at]
		}
		if n != nil && keys != nil {
			m.pos = n.Keys[at].Pos
		}
		m.term = d.lift(item, part, pos)
		members[at] = m
	}
	return members
}

// call recognises a map whose one key is a function's name, or that key and type.
func (d dialect) call(members []member) *call {
	var declared Term
	if len(members) == 2 {
		at := slices.IndexFunc(members, func(m member) bool { return m.key == "type" })
		if at < 0 {
			return nil
		}
		declared, members = members[at].term, members[1-at:2-at]
	}
	if len(members) != 1 {
		return nil
	}
	s, ok := signatures[members[0].key]
	if !ok || s.first == grammar.Terrace10 && !d.extended() {
		return nil
	}
	c := &call{name: members[0].key, written: members[0].term, declared: declared.raw, prefix: d.prefix, shared: d.shared}
	if c.name == "get_input" {
		c.wants = declared.raw.Text()
	}
	if c.fault = c.checkShape(); c.fault != nil && d.lenient {
		return nil
	}
	if c.fault == nil && c.name == "expr" {
		c.program, c.fault = d.programs.compile(c.written)
	}
	if c.fault == nil && (s.readsNode || c.name == "get_input") {
		c.setFirst(d.qualifyTerm(c.arguments()[0]))
	}
	return c
}

// orExpression takes a string for an expression.
func (d dialect) orExpression(t Term) Term {
	if !t.is(value.KindString) || !d.extended() {
		return t
	}
	return d.call([]member{{key: "expr", term: t}}).term(t.pos)
}

// condition reads a when key: an expression, a boolean, or a call that gives one.
func (d dialect) condition(n *yamltree.Node) Term {
	t := d.orExpression(d.term(n))
	if n.IsNull() {
		return constant(t.pos, value.Bool(true))
	}
	if !t.isCall() {
		return t
	}
	c := *t.tree.call
	c.wants = "boolean"
	return c.term(t.pos)
}

// programs compiles each of a blueprint's expressions once.
type programs struct {
	mu     sync.Mutex
	byText map[string]*expression.Program
}

func (p *programs) compile(text Term) (*expression.Program, error) {
	if !text.is(value.KindString) || text.raw.IsSensitive() {
		return nil, problemf("write the expression out; it can read inputs.NAME", "expr takes a literal string")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if program, ok := p.byText[text.raw.Text()]; ok {
		return program, nil
	}
	program, err := expression.Compile(text.raw.Text(), expressionNames...)
	if err != nil {
		return nil, problemf(`an expression reads inputs.NAME, nodes.ID.outputs.NAME, node.id, deployment.id, each.key and each.value; write inputs["a-b"] for a name with a dash`, "invalid expression: %v", err)
	}
	if p.byText == nil {
		p.byText = map[string]*expression.Program{}
	}
	p.byText[text.raw.Text()] = program
	return program, nil
}
