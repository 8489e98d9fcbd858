package blueprint

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// Scope says what SELF, SOURCE and TARGET stand for. Each may be nil.
type Scope struct {
	Self, Source, Target *Instance
	// Parameters are a workflow's, for its steps.
	Parameters value.Value
	// Settled names those of them that have been evaluated, and so are data whatever they look like.
	Settled []string
}

// Runtime is a deployment as functions see it.
type Runtime interface {
	Instances(node string) []*Instance
	// RuntimeProperties returns a map, which may be unknown in part or as a whole.
	RuntimeProperties(instanceID string) value.Value
	Secret(name string) (value.Value, error)
	Env(name string) (string, bool)
	Capability(deployment, name string) (value.Value, error)
	// Labels returns the deployment's values for one key.
	Labels(key string) []string
	// GroupMembers returns the ids of a deployment group's members.
	GroupMembers(group string) ([]string, error)
	Consumers() ([]Consumer, error)
	Deployment() DeploymentInfo
}

// OtherProperties is the key of a runtime property that stands for every absent one.
// A preview puts an unknown value there for a node whose scripts may set anything.
const OtherProperties = "\x00other"

// Consumer is a deployment that reads this one.
type Consumer struct{ ID, Name string }

// DeploymentInfo is what get_sys gives.
type DeploymentInfo struct{ ID, Name, Blueprint, Owner, Tenant string }

// Evaluate runs the functions in a term. A call that fails is unknown in the
// result, which then comes with [Diagnostics]. It is safe for concurrent use.
func (b *Bound) Evaluate(t Term, at Scope, rt Runtime) (value.Value, error) {
	if !t.isDynamic() {
		return t.raw, nil
	}
	e := b.evaluator(b.roster)
	e.runtime, e.parameters, e.settled = rt, at.Parameters, at.Settled
	result := e.evaluate(t, scope{self: endOf(at.Self), source: endOf(at.Source), target: endOf(at.Target)})
	return result.Static(), e.err()
}

// end is a node and, at run time, perhaps one instance of it.
type end struct {
	node     string
	instance *Instance
}

func endOf(instance *Instance) end {
	if instance == nil {
		return end{}
	}
	return end{instance.Node, instance}
}

type scope struct {
	self, source, target end
	// owner, within a property that was fetched from another node, is the name to read SELF as.
	owner string
}

// resolve interprets a function's node argument.
func (s scope) resolve(name string) (end, error) {
	found, place := end{node: name}, "a relationship's operations"
	switch name {
	case self:
		found, place = s.self, "a node's properties and operations"
	case source:
		found = s.source
	case target:
		found = s.target
	}
	if found.node == "" && isKeyword(name) {
		return found, problemf("name the node instead", "%s has a meaning only in %s", name, place)
	}
	return found, nil
}

// home returns the id of the node that a term in this scope was written in, or "".
func (s scope) home() string {
	if s.owner == "" {
		return cmp.Or(s.self.node, s.source.node)
	}
	found, _ := s.resolve(s.owner) // it was resolved before it became the owner
	return found.node
}

// errLater says that a call cannot be evaluated before run time.
var errLater = errors.New("not known before run time")

// evaluator rewrites terms. Without a runtime it folds what can be known at
// creation and leaves the other calls in place; with one it leaves none.
type evaluator struct {
	*reporter
	*roster
	bound      *Bound
	runtime    Runtime
	parameters value.Value
	settled    []string

	// probing gives deployment.id some value, so that readOwnName can tell whether a value is made from its node's id.
	probing, readOwnName bool

	// fetched remembers the inputs and properties read so far; nil marks one still being read.
	fetched map[fetchKey]*Term
	trail   []fetchStep

	// These are about the value being evaluated, which is abandoned once it passes a limit.
	calls     int
	abandoned bool
	near      Pos
}

type fetchKey struct {
	tree  *tree
	scope scope
}

type fetchStep struct {
	key   fetchKey
	label string
}

func (b *Bound) evaluator(nodes *roster) *evaluator {
	return &evaluator{reporter: &reporter{sources: b.Blueprint.sources}, bound: b, roster: nodes, fetched: map[fetchKey]*Term{}}
}

// evaluate starts on one whole value.
func (e *evaluator) evaluate(t Term, s scope) Term {
	e.calls, e.abandoned, e.near = 0, false, t.pos
	return e.term(t, s)
}

func (e *evaluator) term(t Term, s scope) Term {
	var err error
	var result Term
	switch {
	case !t.isDynamic():
		return t
	case t.isCall():
		result, err = e.call(t.pos, *t.tree.call, s)
	default:
		result = t.mapMembers(func(part Term) Term { return e.term(part, s) })
	}
	if err == nil && result.weight > maxValueBytes {
		err = errTooLarge()
	}
	if err != nil {
		e.fail(cmp.Or(t.pos, e.near), err)
		result = constant(t.pos, value.Unknown())
	}
	result.pos = t.pos
	return result
}

func (e *evaluator) call(pos Pos, c call, s scope) (Term, error) {
	if e.abandoned {
		return constant(pos, value.Unknown()), nil
	}
	if e.calls++; e.calls > maxCalls {
		e.abandoned = true
		return Term{}, problemf("", "one value takes more than the limit of %d function calls", maxCalls)
	}
	if c.fault != nil {
		return Term{}, c.fault
	}
	if c.home == "" {
		c.home = s.home()
	}
	c.written = e.term(c.written, s)
	if err := c.checkShape(); err != nil {
		return Term{}, err
	}
	if name, _ := c.literal(0); name == self && s.owner != "" && signatures[c.name].readsNode {
		c.setFirst(constant(pos, value.String(s.owner)))
	}
	result, err := e.apply(&c, s)
	// merge keeps the mark of each entry, which says no less.
	tainted := c.name != "merge" && c.written.raw.HasSensitive()
	switch {
	case errors.Is(err, errLater) || err == nil && tainted && result.isDynamic():
		return c.term(pos), nil
	case err != nil && tainted && !signatures[c.name].pure:
		return Term{}, problemf("", "%s failed on a sensitive argument", c.name)
	case err != nil:
		return Term{}, err
	case tainted:
		result = Term{raw: result.raw.Sensitive(), weight: result.weight}
	}
	if isPrimitive(c.wants) && !result.isOpen() && !fits(result.raw, c.wants) {
		return Term{}, problemf("an input given as NAME=VALUE is a string unless it declares a type",
			"%s must give type %s here, not %s", c.written.raw, c.wants, grammar.Describe(result.raw.Kind()))
	}
	if c.unguarded && result.raw.Get("check_destroy").IsTrue() {
		return Term{}, problemf("set it on the node as well", "check_destroy must be known when the deployment is created")
	}
	if c.wants != "" && result.isCall() {
		c.captured = result
		return c.term(pos), nil
	}
	return result, nil
}

func (e *evaluator) apply(c *call, s scope) (Term, error) {
	signature := signatures[c.name]
	switch {
	case c.name == "merge":
		return merge(c.arguments())
	case c.written.raw.HasUnknown():
		return constant(Pos{}, value.Unknown()), nil
	case c.name == "get_input":
		return e.input(c, s)
	case c.name == "expr":
		return e.expression(c, s)
	case signature.readsNode:
		return e.readNode(c, s)
	case c.written.isDynamic() || signature.atRunTime && e.runtime == nil:
		return Term{}, errLater
	}
	apply := e.readDeployment
	if signature.pure {
		apply = compute
	}
	v, err := apply(c.name, asList(c.written.raw))
	return constant(Pos{}, v), err
}

// fetch evaluates an input or a property, once for each scope.
func (e *evaluator) fetch(t Term, s scope, label func() string) (Term, error) {
	if !t.isDynamic() {
		return t, nil
	}
	key := fetchKey{t.tree, s}
	switch result, ok := e.fetched[key]; {
	case ok && result != nil:
		return *result, nil
	case ok:
		var labels []string
		for _, step := range e.trail[slices.IndexFunc(e.trail, func(step fetchStep) bool { return step.key == key }):] {
			labels = append(labels, step.label)
		}
		return Term{}, problemf("give one of them a value of its own", "values read each other in a loop: %s -> %s", strings.Join(labels, " -> "), labels[0])
	case len(e.trail) >= maxReadDepth:
		e.abandoned = true
		return Term{}, problemf("", "values read each other deeper than the limit of %d", maxReadDepth)
	}
	e.fetched[key], e.trail = nil, append(e.trail, fetchStep{key, label()})
	result := e.term(t, s)
	e.fetched[key], e.trail = &result, e.trail[:len(e.trail)-1]
	return result, nil
}

// missing is the error of a path that leads nowhere.
type missing struct{ error }

func (m missing) Unwrap() error { return m.error }

// missingStep describes the failure of a path's last step, which was taken from v.
func missingStep(subject string, v value.Value, path []value.Value) error {
	hint := ""
	switch {
	case v.IsSensitive():
	case v.Kind() == value.KindMap:
		hint = choose(path[len(path)-1].Text(), v.Keys())
	case v.Kind() == value.KindList:
		hint = "that is a list of length " + value.Int(v.Len()).Text() + ", which takes an integer index"
	default:
		hint = "that step is taken from " + grammar.Describe(v.Kind())
	}
	return missing{problemf(hint, "%s has no %q", subject, dotted(path))}
}

// descend follows a path into an input or into properties, evaluating only the
// calls on its way and what it ends at. With errLater it returns the call that stopped it.
func (e *evaluator) descend(subject string, t Term, path []value.Value, s scope) (_ Term, err error) {
	label := func() string { return strings.TrimSpace(subject + " " + dotted(mapped(path, value.Value.Masked))) }
	for at, step := range path {
		if t.isCall() {
			if t, err = e.fetch(t, s, label); err != nil {
				return t, err
			}
		}
		if t.isCall() {
			return t, errLater
		}
		if t.raw.IsUnknown() {
			return t, nil
		}
		part, ok := t.step(step)
		if !ok {
			return Term{}, missingStep(subject, t.raw, path[:at+1])
		}
		t = part
	}
	return e.fetch(t, s, label)
}

// walk follows a path into a value.
func walk(subject string, v value.Value, path []value.Value) (value.Value, error) {
	for at, step := range path {
		if v.IsUnknown() {
			break
		}
		part, ok := stepInto(v, step)
		if !ok {
			return value.Null(), missingStep(subject, v, path[:at+1])
		}
		v = part
	}
	return v, nil
}

func mapped[From, To any](items []From, change func(From) To) []To {
	changed := make([]To, len(items))
	for at, item := range items {
		changed[at] = change(item)
	}
	return changed
}
