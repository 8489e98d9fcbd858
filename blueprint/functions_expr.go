package blueprint

import (
	"errors"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// expressionNames are what an expr or a when can read, each where it has a meaning.
var expressionNames = []string{"inputs", "nodes", "parameters", "each", "node", "deployment"}

// expression runs an expr. At creation it folds if the branch taken reads nothing of the deployment.
func (e *evaluator) expression(c *call, s scope) (Term, error) {
	v, err := c.program.Run(func(path []string) (value.Value, error) {
		switch root := path[0]; {
		case root == "nodes":
			return e.expressionOutput(c, path, s)
		case root != "parameters" && root != "deployment":
			t, err := e.declaredValue(c, path, s)
			if err == nil && t.isDynamic() {
				err = errLater
			}
			return t.raw, err
		case e.probing:
			return value.String(root), nil
		case e.runtime == nil:
			return value.Null(), errLater
		case root == "deployment":
			return value.Map().With("id", value.String(e.runtime.Deployment().ID)).Get(path[1:]...), nil
		}
		return e.parameter(path[1:], s)
	})
	if errors.Is(err, errLater) {
		e.capture(c, s)
	} else if _, own := errors.AsType[*problem](err); err != nil && !own {
		hint := ""
		if strings.Contains(err.Error(), "invalid operation") {
			hint = "nothing is converted unasked; use string(x) or int(x), or give the input a type"
		}
		err = problemf(hint, "the expression failed: %v", err)
	}
	return constant(Pos{}, v), err
}

// parameter follows a path into a workflow's parameters, whose functions have yet to run.
func (e *evaluator) parameter(path []string, s scope) (value.Value, error) {
	var members []member
	for name, v := range e.parameters.Entries() {
		switch {
		case len(path) > 0 && name != path[0]:
		case slices.Contains(e.settled, name):
			members = append(members, member{key: name, term: constant(Pos{}, v)})
		default:
			members = append(members, member{key: name, term: e.blueprint.TermOf(v)})
		}
	}
	t, err := e.descend("parameters", mapTerm(Pos{}, members...), mapped(path, value.String), s)
	if _, ok := errors.AsType[missing](err); ok {
		return value.Null(), nil
	}
	return t.raw, err
}

// declaredValue reads inputs, each or node, or a path into one in which a missing key is null.
func (e *evaluator) declaredValue(c *call, path []string, s scope) (t Term, err error) {
	switch {
	case path[0] != "inputs":
		t, err = e.ownValue(c, path, s)
	case len(path) > 1:
		t, err = e.expressionInput(c.qualify(path[1]), mapped(path[2:], value.String), s)
	default:
		t, err = e.allInputs(c, s)
	}
	if _, ok := errors.AsType[missing](err); ok {
		return Term{}, nil
	}
	return t, err
}

// expressionInput reads the text of an input with no type as its default's kind, if it spells one.
// Else, given -i cache=true, inputs.cache == true would quietly be false.
func (e *evaluator) expressionInput(name string, path []value.Value, s scope) (Term, error) {
	given, input := e.bound.inputs[name], e.blueprint.inputs[name]
	if !given.is(value.KindString) || input.Type != "" {
		return e.readInput(name, path, s)
	}
	typeName := parameterType(input.declared)
	if typeName == "integer" {
		typeName = "float"
	}
	if v := convertPair(given.raw, typeName, &declaration{}); fits(v, typeName) {
		given = constant(given.pos, v.SensitiveIf(given.raw.IsSensitive()))
	}
	return e.descend(subject("input", name), given, path, s)
}

// ownValue reads each or node, which describe the node that the expression stands in.
func (e *evaluator) ownValue(c *call, path []string, s scope) (Term, error) {
	node := e.nodes[c.home]
	text := func(key, text string) member { return member{key: key, term: constant(Pos{}, value.String(text))} }
	var own Term
	switch {
	case node == nil && e.families == nil:
		return Term{}, errLater
	case node == nil:
		return Term{}, errOnlyInNodes(path[0])
	case path[0] == "node":
		own, e.readOwnName = mapTerm(Pos{}, text("id", node.ID), text("template", node.Template)), true
	case node.key != "":
		own = mapTerm(Pos{}, text("key", node.key), member{key: "value", term: node.keyed})
	}
	s.owner = node.ID
	return e.descend(path[0], own, mapped(path[1:], value.String), s)
}

func errOnlyInNodes(name string) error {
	return problemf("", "%s has a meaning only in a node, and in %s", name, defaultsKey)
}

func (e *evaluator) allInputs(c *call, s scope) (Term, error) {
	var members []member
	for _, input := range e.bound.Blueprint.Inputs {
		if name, ok := strings.CutPrefix(input.Name, c.prefix); ok {
			t, err := e.expressionInput(input.Name, nil, s)
			if err != nil {
				return t, err
			}
			members = append(members, member{key: name, term: t})
		}
	}
	return mapTerm(Pos{}, members...), nil
}

// capture notes what the inputs decide of an expression that must wait. An
// error here counts only if the run comes to that path.
func (e *evaluator) capture(c *call, s scope) {
	var members []member
	for _, path := range c.program.Paths() {
		switch name := strings.Join(path, "."); path[0] {
		case "inputs", "each", "node":
			t, _ := e.declaredValue(c, path, s)
			members = append(members, member{key: name, term: t})
		case "nodes":
			read, _ := c.outputRead(Pos{}, path)
			if written, _ := e.blueprint.template(read.Node); written.isFamily() {
				ids := mapped(e.meant(read.Node, c.home), func(node *Node) string { return node.ID })
				members = append(members, member{key: name, term: constant(Pos{}, value.Strings(ids...))})
			}
		}
	}
	if members != nil {
		c.captured = mapTerm(Pos{}, members...)
	}
}

func (e *evaluator) expressionOutput(c *call, path []string, s scope) (value.Value, error) {
	read, err := c.outputRead(Pos{}, path)
	if err != nil {
		return value.Null(), err
	}
	nodes, all, err := e.find(read.Node, c.home)
	if err == nil && e.runtime == nil {
		err = errLater
	}
	entries := make([]value.Entry, len(nodes))
	for at := 0; at < len(nodes) && err == nil; at++ {
		entries[at].Key = nodes[at].key
		entries[at].Value, err = e.outputPath(nodes[at], path[3:], s)
	}
	if err != nil || all {
		return value.Map(entries...), err
	}
	return entries[0].Value, nil
}

// outputPath follows a path into a node's outputs. Only its first step must be there.
func (e *evaluator) outputPath(node *Node, path []string, s scope) (value.Value, error) {
	instance, err := e.instance(end{node: node.ID}, s)
	switch {
	case err != nil:
		return value.Null(), err
	case len(path) == 0:
		return e.outputs(instance)
	}
	v, err := e.output(instance, path[0])
	return v.Get(path[1:]...), err
}
