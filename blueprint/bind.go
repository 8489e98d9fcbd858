package blueprint

import (
	"errors"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// Bound is a blueprint with its inputs. Every function that they decide is
// folded in, so the [Term.Raw] values of two can be compared. It must not be changed.
type Bound struct {
	Blueprint *Blueprint
	// Inputs has every input, with functions in them unevaluated. Binding it again gives the same result.
	Inputs value.Value
	// Nodes has one for each key of a for_each. It lacks those that their when left out, and the relationships to them.
	Nodes                 []*Node
	Outputs, Capabilities []*Output
	Labels                []Label
	DisplayName           Term
	// Schedules is default_schedules: a map, or null.
	Schedules Term
	// Secrets lists, once each, the secrets that are read by a known name.
	Secrets []SecretRead

	inputs      map[string]Term
	nodes       map[string]*Node
	roster      *roster
	outputReads []Reference
	units       map[string]*unit
	roots       []*unit
}

// SecretRead is a place where a secret is read.
type SecretRead struct {
	Name string
	Pos  Pos
}

// Node returns the node with this id, or nil.
func (b *Bound) Node(id string) *Node { return b.nodes[id] }

// OutputReads is [Blueprint.OutputReads] with the ids of b's own nodes, and with the names that inputs decide.
func (b *Bound) OutputReads() []Reference { return slices.Clone(b.outputReads) }

// binder folds a blueprint's terms into a Bound.
type binder struct {
	*evaluator
	guards      *guardReader
	budget      budget
	secrets     map[string]bool
	outputsRead map[Reference]bool
	// declared holds the default count of each node and scaling group.
	declared map[string]int
}

// Bind checks inputs, a map or null, and works out all that they decide. Its error is [Diagnostics].
func (b *Blueprint) Bind(inputs value.Value) (*Bound, error) {
	bound := &Bound{Blueprint: b, inputs: map[string]Term{}, nodes: make(map[string]*Node, len(b.Nodes))}
	if err := bound.setInputs(inputs); err != nil {
		return nil, err
	}
	nodes, err := bound.expand()
	if err != nil {
		return nil, err
	}
	kept, nodes, err := bound.choose(nodes)
	if err != nil {
		return nil, err
	}
	e := bound.evaluator(kept)
	folder := &binder{evaluator: e, guards: newGuardReader(e.reporter, true), secrets: map[string]bool{}, declared: map[string]int{}, outputsRead: map[Reference]bool{}}
	bound.roster = &roster{b, bound.nodes, kept.leftOut, kept.families}
	folder.bindNodes(nodes)
	folder.bindRest()
	if e.errors == 0 {
		bound.arrange(folder.declared, e.reporter)
	}
	if err := e.err(); err != nil {
		return nil, err
	}
	return bound, nil
}

func (b *Bound) setInputs(given value.Value) error {
	if err := checkGiven(given); err != nil {
		return err
	}
	e := b.evaluator(b.Blueprint.unexpanded())
	for name := range given.Entries() {
		e.reporter.input = name
		e.fail(Pos{}, b.Blueprint.checkInput(name, e.reporter))
	}
	members := b.complete("input", b.Blueprint.Inputs, given, e.reporter)
	for _, m := range members {
		b.inputs[m.key] = m.term
	}
	b.Inputs = mapTerm(Pos{}, members...).raw
	constrain("input", b.Blueprint.Inputs, members, e)
	return e.err()
}

// fold evaluates what it can of a term, and notes the secrets and outputs that remain to be read.
func (b *binder) fold(t Term, s scope) Term {
	if !t.isDynamic() {
		return t
	}
	if b.budget.spent > maxTotalBytes {
		return Term{}
	}
	t = b.evaluate(t, s)
	b.budget.admit(t, t.pos, b.reporter)
	t.eachCall(func(pos Pos, c *call) {
		if name, ok := c.literal(0); ok && c.name == "get_secret" && !b.secrets[name] {
			b.secrets[name] = true
			b.bound.Secrets = append(b.bound.Secrets, SecretRead{name, pos})
		}
		if c.readsOutputs() {
			b.noteOutputReads(b.callReads(c, c.outputPos(pos)))
		}
	})
	return t
}

func (b *binder) noteOutputReads(reads []Reference) {
	for _, read := range reads {
		if read.Output != "" && !b.outputsRead[read] && b.nodes[read.Node] != nil {
			b.outputsRead[read] = true
			b.bound.outputReads = append(b.bound.outputReads, read)
		}
	}
}

func (b *binder) bindNodes(nodes []*Node) {
	var shared []PlanCheck
	for _, checks := range b.bound.Blueprint.planChecks {
		shared = append(shared, b.guards.planChecks(b.fold(checks, scope{}))...)
	}
	b.noteOutputReads(b.blueprint.outputReads)
	if b.dropUnmatched(nodes); !b.admitLinks(nodes) {
		return
	}
	for _, node := range nodes {
		if b.full() {
			return
		}
		b.checkStatePlace(node)
		b.bound.nodes[node.ID] = b.bindNode(*node, shared)
		b.bound.Nodes = append(b.bound.Nodes, b.bound.nodes[node.ID])
	}
	b.bound.roster.setReferences(b.bound.Nodes)
	placed := make(map[*Node]bool, len(b.bound.Nodes))
	for _, node := range b.bound.Nodes {
		b.bound.roster.checkOwnOutputs(node, b.reporter)
		checkOrderable(node, b.reporter)
		// What was meant for a remote host must not come to run here instead.
		if host := b.nodes[node.ID].Host; findHost(node, b.bound.nodes, placed) == "" && host != "" {
			b.errorf(node.Pos, "give it the same when as its container", "%s cannot stay without its host %q", node.subject(), host)
		}
	}
}

// admitLinks counts what names such as network.* will come to, before any of it is built.
func (b *binder) admitLinks(nodes []*Node) bool {
	links := 0
	count := func(name string) {
		if family, all := strings.CutSuffix(name, keyMark+everyKey); all {
			links += len(b.families[family])
		}
	}
	for at := 0; at < len(nodes) && len(b.families) > 0; at++ {
		for _, r := range nodes[at].Relationships {
			count(r.named.raw.Text())
		}
		nodes[at].Properties.eachCall(func(pos Pos, c *call) {
			for _, read := range c.reads(pos) {
				count(read.Node)
			}
		})
		if links > maxLinks {
			b.errorf(nodes[at].Pos, "name the one with the same key, without .*", "the nodes have more than the limit of %d links between them", maxLinks)
			return false
		}
	}
	return true
}

func (b *binder) bindNode(node Node, shared []PlanCheck) *Node {
	own, before := scope{self: end{node: node.ID}}, b.errors
	node.Properties, node.ownGuards = b.fold(node.Properties, own), b.fold(node.ownGuards, own)
	node.counts.Term, node.retry = b.fold(node.counts.Term, own), b.fold(node.retry, own)
	node.queue = b.fold(node.queue, own)
	if b.errors == before {
		node.Guards, node.Retry = b.guards.node(&node), b.guards.retry(node.retry)
		node.WorkerQueue = b.guards.queue(&node)
		node.Guards.PlanChecks = slices.Concat(shared, node.Guards.PlanChecks)
		node.refuseLateGuard()
		b.declared[node.ID] = node.counts.resolve(b.reporter, true)
	}
	b.bindRelationships(&node)
	node.eachOperationSet(func(at operationPlace) {
		*at.operations = rewrite(*at.operations, func(op *Operation) *Operation {
			if !op.Inputs.isDynamic() {
				return op
			}
			folded := *op
			folded.Inputs = b.fold(op.Inputs, at.scope)
			return &folded
		})
	})
	return &node
}

const (
	allToAll = "all_to_all"
	allToOne = "all_to_one"
)

// bindRelationships aims each relationship at the nodes that it names, and that are there.
func (b *binder) bindRelationships(node *Node) {
	written := node.Relationships
	node.Relationships, node.container = nil, ""
	for _, r := range written {
		targets, _, err := b.find(r.named.raw.Text(), node.ID)
		if _, leftOut := errors.AsType[absent](err); !leftOut {
			b.fail(r.named.pos, err)
		}
		for _, target := range targets {
			node.Relationships = append(node.Relationships, b.bindRelationship(*r, end{node: node.ID}, target.ID))
			if r.IsA(containedIn) {
				node.container = target.ID
			}
		}
	}
}

func (b *binder) bindRelationship(r Relationship, from end, target string) *Relationship {
	r.Target = target
	r.Properties = b.fold(r.Properties, scope{self: from, source: from, target: end{node: r.Target}})
	if !r.IsA(dependsOn) && !r.IsA(containedIn) && !r.IsA(connectedTo) {
		b.errorf(r.Pos, "", "the relationship type %q must derive from %s", r.Type, dependsOn)
	}
	if how := r.Properties.At("connection_type"); !how.raw.IsNull() && how.raw.Text() != allToAll && how.raw.Text() != allToOne {
		b.errorf(how.pos, "the choices are "+allToAll+", "+allToOne, "connection_type cannot be %s", how.raw)
	}
	return &r
}

func (b *binder) bindRest() {
	written := b.bound.Blueprint
	bindOutput := func(output *Output) *Output {
		return &Output{output.Name, output.Description, b.fold(output.Value, scope{})}
	}
	b.bound.Outputs, b.bound.Capabilities = mapped(written.Outputs, bindOutput), mapped(written.Capabilities, bindOutput)
	b.bound.DisplayName = b.fold(written.Settings.At("display_name"), scope{})
	b.bound.Schedules = b.fold(written.Settings.At("default_schedules"), scope{})
	b.bound.Labels = mapped(written.Labels, func(label Label) Label {
		values := b.fold(label.Values, scope{})
		for _, t := range values.items() {
			if t.is(value.KindList) || t.is(value.KindMap) {
				b.errorf(t.pos, "", "a value of label %q must be a string, not %s", label.Key, grammar.Describe(t.raw.Kind()))
			}
		}
		return Label{label.Key, values}
	})
	for _, group := range written.groups {
		b.declared[group.name] = counts{b.fold(group.counts.Term, scope{})}.resolve(b.reporter, true)
	}
}
