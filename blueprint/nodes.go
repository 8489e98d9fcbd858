package blueprint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

func (p *parser) readNodes() {
	templates := p.section("node_templates").order
	p.nodes = make(map[string]*Node, len(templates))
	for _, d := range templates {
		p.nodes[d.name] = &Node{ID: d.name, Template: d.name, Pos: d.pos, forEach: p.readForEach(d.get("for_each"))}
		p.Nodes = append(p.Nodes, p.nodes[d.name])
	}
	for at, d := range templates {
		p.readNode(p.Nodes[at], d)
	}
	p.checkRenames()
	if !p.checkLoops() {
		return
	}
	placed := make(map[*Node]bool, len(p.Nodes))
	for _, node := range p.Nodes {
		findHost(node, p.nodes, placed)
	}
	written := p.unexpanded()
	written.dropUnmatched(p.Nodes)
	written.setReferences(p.Nodes)
	for _, node := range p.Nodes {
		written.checkOwnOutputs(node, p.reporter)
		node.eachOperationSet(p.placeOperations)
	}
}

func (p *parser) readNode(node *Node, d *definition) {
	if node.ID == "" {
		p.errorf(node.Pos, "give it a name", "a node's id cannot be empty")
	}
	own := site{scope: scope{self: end{node: node.ID}}, near: node.Pos}
	when := d.get("when")
	node.when = when.file.condition(when.Node)
	p.readRename(node, d.get("renamed_from"))
	p.checkLater(node.when, site{scope: own.scope, near: node.Pos, inputsOnly: true})
	p.checkCondition(node.when)
	node.counts = p.nodeCounts(d, own)
	for _, part := range d.parts {
		for _, body := range part.Get("relationships").Items() {
			p.readRelationship(node, item{body, part.file})
		}
	}
	typed := d.get("type")
	if typed.IsNull() {
		p.errorf(d.pos, "add the key type", "node %q has no type", node.ID)
	}
	if node.Type = typed.file.qualifyType(typed.Text()); node.Type == "" {
		return
	}
	t := p.derive("node_types", node.Type, typed.Pos)
	if t == nil {
		return
	}
	if !typed.file.embedded {
		node.Origin = typed.file.origin.id
	}
	node.Types, node.shortFields = t.lineage, t.shortFields
	p.readValues(node, d, t)
	p.checkLater(node.Properties, own)
	p.readGuards(node, d, own)
}

// readValues fills in a node's properties and operations.
func (p *parser) readValues(node *Node, d *definition, t *derivedType) {
	given, own := p.namedValues(d.get("properties"), node.Pos), hooks(nil)
	if node.IsA(moduleType) {
		given, own = p.readModule(node, d, t, given)
	}
	for _, key := range []string{hooksKey, retryKey} {
		if body := d.get(key); !body.IsNull() && !node.IsA(moduleType) {
			p.errorf(body.Pos, "other nodes have interfaces, whose operations take max_retries", "only a Terraform module can have %s", key)
		}
	}
	node.Properties = p.fillProperties(node.subject(), given, t)
	if !p.budget.admit(node.Properties, node.Pos, p.reporter) {
		node.Types, node.Properties = nil, Term{}
	}
	node.allProperties = node.Properties
	node.Operations = p.withHooks(p.operations(t.interfaces["interfaces"], d.get("interfaces"), node.Pos), own)
}

func (p *parser) fillProperties(owner string, given Term, t *derivedType) Term {
	near := given.pos
	f := filler{reporter: p.reporter, subject: owner, near: near}
	if t.shortFields != nil && given.raw.Get(resourceConfig).Len() > 0 {
		p.errorf(given.At(resourceConfig).pos, "move its fields up, or use the type "+moduleType, "%s is a %s, which has no %s", owner, shortModuleType, resourceConfig)
		given = given.without(resourceConfig)
	}
	members := f.members(given, Term{}, t.properties, "")
	if t.shortFields != nil {
		return f.bounded(lower(near, members, t.shortFields))
	}
	return f.bounded(mapTerm(near, members...))
}

func (p *parser) checkCondition(when Term) {
	if when.is(value.KindMap) {
		p.errorf(when.pos, "", "when takes an expression, a boolean or a function")
	}
}

func (p *parser) readRelationship(node *Node, body item) {
	typed, aimed := body.Get("type"), body.Get("target")
	if typed.Text() == "" || aimed.Text() == "" {
		return
	}
	r := &Relationship{Pos: body.Pos, Type: body.file.qualify(typed.Text()), named: constant(aimed.Pos, value.String(body.file.qualify(aimed.Text())))}
	t := p.derive("relationships", r.Type, typed.Pos)
	target, err := p.named(r.named.raw.Text(), node.isFamily())
	switch {
	case err != nil:
		message, hint := explain(err)
		p.errorf(aimed.Pos, fmt.Sprintf("%s (it is a target of %s)", hint, node.subject()), "%s", message)
		return
	case target == node:
		p.errorf(aimed.Pos, "", "%s cannot be its own target", node.subject())
		return
	case t == nil:
		return
	}
	r.Target, r.Types = target.ID, t.lineage
	if r.IsA(containedIn) && r.named.raw.Text() == target.ID+keyMark+everyKey {
		p.errorf(aimed.Pos, "name one of them", "%s cannot be contained in all of %q", node.subject(), target.ID)
	}
	r.Properties = p.fillProperties("a relationship of "+node.subject(), p.namedValues(body.get("properties"), r.Pos), t)
	r.SourceOperations = p.operations(t.interfaces["source_interfaces"], body.get("source_interfaces"), r.Pos)
	r.TargetOperations = p.operations(t.interfaces["target_interfaces"], body.get("target_interfaces"), r.Pos)
	node.Relationships = append(node.Relationships, r)
	if r.IsA(containedIn) && node.container != "" {
		p.errorf(r.Pos, "make one of them a depends_on", "%s is contained in both %q and %q", node.subject(), node.container, r.Target)
	} else if r.IsA(containedIn) {
		node.container = r.Target
	}
	if stage := r.Properties.At("operation"); r.Type == dependsOnStage && !stage.raw.IsNull() {
		const lifecycle = "cloudify.interfaces.lifecycle"
		if p.section("node_templates").byName[r.Target].get("interfaces", lifecycle, stage.raw.Text()).Node == nil {
			p.errorf(stage.pos, "the template of that node must have it under "+lifecycle, "node %q defines no operation %s to wait for", r.Target, stage.raw)
		}
	}
}

// checkLoops reports whether the relationships are free of loops.
func (p *parser) checkLoops() bool {
	edges := make(map[string][]string, len(p.Nodes))
	declared, ordered := make(map[string]bool, len(p.Nodes)), true
	for _, node := range p.Nodes {
		for _, r := range node.Relationships {
			edges[node.ID] = append(edges[node.ID], r.Target)
			ordered = ordered && declared[r.Target]
		}
		declared[node.ID] = true
	}
	if ordered {
		return true
	}
	loop := Loop(edges)
	if loop != nil {
		first := p.nodes[loop[0]].Relationships[slices.Index(edges[loop[0]], loop[1])]
		p.errorf(first.Pos, "remove one of these relationships", "nodes depend on each other in a loop: %s", strings.Join(loop, " -> "))
	}
	return loop == nil
}

func findHost(node *Node, nodes map[string]*Node, placed map[*Node]bool) string {
	switch {
	case placed[node]:
	case node.IsA(computeType):
		node.Host = node.ID
	case node.container != "":
		node.Host = findHost(nodes[node.container], nodes, placed)
	default:
		node.Host = "" // a copy whose container was left out had one
	}
	placed[node] = true
	return node.Host
}

// operationPlace is one map of a node's operations, with the scope of their inputs and the node that they run on.
type operationPlace struct {
	operations *map[string]*Operation
	scope      scope
	runsOn     string
	near       Pos
}

func (n *Node) eachOperationSet(visit func(operationPlace)) {
	visit(operationPlace{&n.Operations, scope{self: end{node: n.ID}}, n.ID, n.Pos})
	for _, r := range n.Relationships {
		ends := scope{source: end{node: n.ID}, target: end{node: r.Target}}
		visit(operationPlace{&r.SourceOperations, ends, n.ID, r.Pos})
		visit(operationPlace{&r.TargetOperations, ends, r.Target, r.Pos})
	}
}

// placeOperations decides where each operation runs, and queues its inputs to be checked.
func (p *parser) placeOperations(at operationPlace) {
	node := p.nodes[at.runsOn]
	*at.operations = rewrite(*at.operations, func(op *Operation) *Operation {
		if p.budget.admit(op.Inputs, at.near, p.reporter) {
			p.checkLater(op.Inputs, site{scope: at.scope, near: at.near})
		}
		if op.Executor == hostAgent && node.Host == "" && node.Types != nil {
			p.errorf(at.near, "give the operation executor: "+centralAgent, "%s is not on a Compute, so operation %s has no host agent to run it", node.subject(), op.Name)
		}
		if !op.followsHost || node.Host == "" {
			return op
		}
		hosted := *op
		hosted.Executor = hostAgent
		return &hosted
	})
}
