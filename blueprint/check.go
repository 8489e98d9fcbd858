package blueprint

import (
	"cmp"
	"maps"

	"github.com/terrace/terrace/blueprint/grammar"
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
		p.unchecked = append(p.unchecked, &siteTerm{at, t})
	}
}

type siteTerm struct {
	site
	term Term
}

func (p *parser) checkCalls() {
	for _, queued := range p.unchecked {
		queued.term.eachCall(func(pos Pos, c *call) { p.checkCall(cmp.Or(pos, queued.near), c, queued.site) })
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
		p.fail(cmp.Or(c.arguments()[0].pos, pos), p.checkInput(name, p.reporter))
	case literal && s.readsNode && (!at.floating || !isKeyword(name)):
		p.checkNodeRead(pos, c, name, at)
	}
}

func (b *Blueprint) checkInput(name string, r *reporter) error {
	if b.inputs[name] != nil {
		return nil
	}
	return r.unknown("input", name, "inputs", maps.Keys(b.inputs))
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
		return p.checkInput(c.qualify(path[1]), p.reporter)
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
