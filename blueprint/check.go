package blueprint

import (
	"cmp"
	"maps"
	"slices"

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
	// floating marks a term, such as an input's default, that takes its scope from each place that reads it.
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

// named finds the template that a name refers to. The bare name of one with for_each needs a reader that has a key.
func (p *parser) named(name string, hasKey bool) (*Node, error) {
	node, key := p.template(name)
	switch {
	case node == nil:
		return nil, p.unknownNode(name, p.reporter)
	case node.isFamily() && key == "" && !hasKey:
		return nil, errNeedsKey(node)
	}
	return node, nil
}

func (p *parser) mayHaveKey(c *call, at site) bool {
	return at.floating || c.shared || p.nodes[at.home()].isFamily()
}

func (p *parser) checkNodeRead(pos Pos, c *call, name string, at site) {
	arguments := c.arguments()
	end, err := at.resolve(name)
	var node *Node
	if err == nil {
		node, err = p.named(end.node, isKeyword(name) || p.mayHaveKey(c, at))
	}
	if err != nil {
		p.fail(cmp.Or(arguments[0].pos, pos), err)
		return
	}
	if output, ok := c.literal(1); ok && c.name == "get_output" {
		p.noteOutputRead(Reference{node.ID, c.outputPos(pos), output})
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

// outputPos returns where a call at pos names the output that it reads.
func (c *call) outputPos(pos Pos) Pos {
	if arguments := c.arguments(); c.name == "get_output" && len(arguments) > 1 {
		return cmp.Or(arguments[1].pos, pos)
	}
	return pos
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
	case root == "each" || root == "node" || root == "deployment":
		return p.checkOwnPath(c, path, at)
	case root != "nodes":
		return nil
	case at.inputsOnly:
		return problemf("use an input", "when cannot read nodes")
	}
	read, err := c.outputRead(pos, path)
	if err != nil {
		return err
	}
	node, err := p.named(read.Node, p.mayHaveKey(c, at))
	if err == nil && read.Output != "" {
		p.noteOutputRead(Reference{node.ID, pos, read.Output})
	}
	return err
}

func (p *parser) checkOwnPath(c *call, path []string, at site) error {
	root := path[0]
	fields := map[string][]string{"each": {"key", "value"}, "node": {"id", "template"}, "deployment": {"id"}}[root]
	switch {
	case len(path) > 1 && !slices.Contains(fields, path[1]):
		return problemf(choose(path[1], fields), "%s has no %q", root, path[1])
	case root == "deployment" && at.inputsOnly:
		return problemf("use an input", "when cannot read deployment")
	case root == "node" && !at.floating && at.home() == "":
		return errOnlyInNodes(root)
	case root == "each" && !p.mayHaveKey(c, at):
		return problemf("add for_each to the node", "each has a meaning only in a node with for_each")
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
