package blueprint

import (
	"cmp"
	"maps"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// site is the place of a term, which decides what its calls may refer to.
type site struct {
	scope
	// near is used where the term has no position of its own.
	near Pos
	// parameters is set within a workflow's steps.
	parameters *schema
	// inputsOnly marks a condition, which is decided before anything has run.
	inputsOnly bool
	// floating marks an input's default, which takes its scope from each place that reads it.
	floating bool
}

// checkLater queues a term to be checked once every name is declared.
func (p *parser) checkLater(t Term, at site) {
	if t.isDynamic() {
		p.unchecked = append(p.unchecked, func() {
			t.eachCall(func(pos Pos, c *call) { p.checkCall(cmp.Or(pos, at.near), c, at) })
		})
	}
}

// checkCall checks a call's shape and its literal names.
func (p *parser) checkCall(pos Pos, c *call, at site) {
	s := signatures[c.name]
	name, literal := c.literal(0)
	switch {
	case c.fault != nil:
		p.fail(pos, c.fault)
	case s.first > p.version:
		p.fault(grammar.TooNew(pos, c.name, s.first, p.version))
	case s.atRunTime && at.inputsOnly:
		p.errorf(pos, "use an input", "when cannot use %s", c.name)
	case c.name == "expr":
		for _, path := range c.program.Paths() {
			p.fail(pos, p.checkExpressionPath(pos, c, path, at))
		}
	case literal && c.name == "get_input":
		_, err := p.input(name, p.reporter)
		p.fail(cmp.Or(c.arguments()[0].pos, pos), err)
	case literal && s.readsNode && (!at.floating || !isKeyword(name)):
		p.checkNodeRead(pos, c, name, at)
	}
}

func (b *Blueprint) input(name string, r *reporter) (*Parameter, error) {
	if input, ok := b.inputs[name]; ok {
		return input, nil
	}
	return nil, r.unknown("input", name, "inputs", maps.Keys(b.inputs))
}

func (b *Blueprint) unknownNode(id string, r *reporter) *problem {
	return r.unknown("node", id, "node_templates", maps.Keys(b.nodes))
}

func (p *parser) checkNodeRead(pos Pos, c *call, name string, at site) {
	arguments := c.arguments()
	end, err := at.resolve(name)
	node := p.nodes[end.node]
	if err == nil && node == nil {
		err = p.unknownNode(end.node, p.reporter)
	}
	if err != nil {
		p.fail(cmp.Or(arguments[0].pos, pos), err)
		return
	}
	if output, ok := c.literal(1); ok && c.name == "get_output" {
		p.noteOutputRead(Reference{node.ID, cmp.Or(arguments[1].pos, pos), output})
	}
	if c.name != "get_property" || node.Types == nil {
		return
	}
	path := node.propertyPath(c.written.Static().Items()[1:])
	t := node.Properties
	for at, step := range path {
		if step.IsUnknown() || t.isCall() {
			return
		}
		part, ok := t.step(step)
		if !ok {
			p.fail(pos, missingStep(node.subject(), t.raw, path[:at+1]))
			return
		}
		t = part
	}
}

func (p *parser) noteOutputRead(read Reference) {
	if !p.outputsRead[read] {
		p.outputsRead[read] = true
		p.outputReads = append(p.outputReads, read)
	}
}

func (p *parser) checkExpressionPath(pos Pos, c *call, path []string, at site) error {
	switch root := path[0]; {
	case root == "parameters" && at.parameters == nil:
		return problemf("", "only a workflow's steps can read parameters")
	case root == "parameters" && len(path) > 1 && at.parameters.byName[path[1]] == nil:
		return p.unknown("parameter", path[1], "the workflow's parameters", maps.Keys(at.parameters.byName))
	case root == "inputs" && len(path) > 1:
		_, err := p.input(c.qualify(path[1]), p.reporter)
		return err
	case root != "nodes":
		return nil
	case at.inputsOnly:
		return problemf("use an input", "when cannot read nodes")
	}
	read, err := c.outputRead(pos, path)
	switch {
	case err != nil:
		return err
	case p.nodes[read.Node] == nil:
		return p.unknownNode(read.Node, p.reporter)
	case read.Output != "":
		p.noteOutputRead(read)
	}
	return nil
}

func (c *call) qualify(name string) string { return dialect{prefix: c.prefix}.qualify(name) }

// outputRead interprets an expression's path into nodes.
func (c *call) outputRead(pos Pos, path []string) (Reference, error) {
	if len(path) < 3 || path[2] != "outputs" {
		return Reference{}, problemf(`write nodes.ID.outputs.NAME, or nodes["ID"].outputs.NAME`, "an expression can read only the outputs of a node that it names")
	}
	read := Reference{Node: c.qualify(path[1]), Pos: pos}
	if len(path) > 3 {
		read.Output = path[3]
	}
	return read, nil
}

// references lists the other nodes that a node's properties read at run time,
// directly or through a property that get_attribute may fall back to.
func references(node *Node, nodes map[string]*Node) []Reference {
	var found []Reference
	var seen map[Reference]bool
	add := func(read Reference) bool {
		if seen == nil {
			seen = map[Reference]bool{}
		}
		fresh := !seen[read] && nodes[read.Node] != nil
		if seen[read] = true; fresh && read.Node != node.ID {
			found = append(found, read)
		}
		return fresh
	}
	var search func(t Term, depth int)
	search = func(t Term, depth int) {
		t.eachCall(func(pos Pos, c *call) {
			for _, read := range c.reads(cmp.Or(pos, node.Pos)) {
				if add(read) && c.name != "expr" && c.name != "get_output" && depth < maxReadDepth {
					search(nodes[read.Node].fallback(c), depth+1)
				}
			}
		})
	}
	search(node.Properties, 0)
	return found
}

// reads lists the nodes, named literally, whose runtime properties a call reads.
func (c *call) reads(pos Pos) []Reference {
	var reads []Reference
	if c.program != nil {
		for _, path := range c.program.Paths() {
			if read, err := c.outputRead(pos, path); err == nil && path[0] == "nodes" {
				reads = append(reads, read)
			}
		}
	}
	if s := signatures[c.name]; !s.readsNode || !s.atRunTime {
		return reads
	}
	read := Reference{Pos: pos}
	read.Node, _ = c.literal(0)
	if key, _ := c.literal(1); c.name == "get_output" {
		read.Output = key
	} else if key == "outputs" && c.name != "get_attributes_dict" {
		read.Output, _ = c.literal(2)
	}
	return []Reference{read}
}

// fallback returns the part of the node's properties that a call for an attribute may read.
func (n *Node) fallback(c *call) Term {
	arguments := c.written.Static().Items()[1:]
	paths := []value.Value{value.List(arguments...)}
	if c.name == "get_attributes_dict" {
		paths = arguments
	}
	var parts []Term
	for _, path := range paths {
		t := n.Properties
		for _, step := range n.propertyPath(asList(path)) {
			if t.isCall() || step.IsUnknown() {
				break
			}
			t, _ = t.step(step)
		}
		parts = append(parts, t)
	}
	return listTerm(Pos{}, parts...)
}
