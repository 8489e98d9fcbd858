package blueprint

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

func (n *Node) subject() string { return "node " + strconv.Quote(n.ID) }

// isResource reports whether the node is a module or a script-backed resource.
func (n *Node) isResource() bool {
	return n.IsA(moduleType) || slices.ContainsFunc(n.Types, isScriptedType)
}

// readNode applies a function whose first argument is a node.
func (e *evaluator) readNode(c *call, s scope) (Term, error) {
	first := c.arguments()[0]
	if first.isCall() {
		return Term{}, errLater
	}
	found, err := s.resolve(first.raw.Text())
	if err != nil {
		return Term{}, err
	}
	nodes, all, err := e.find(found.node, c.home)
	switch {
	case err != nil:
		return Term{}, err
	case all:
		return e.readFamily(*c, nodes, s), nil
	case nodes[0].ID != found.node:
		found.node = nodes[0].ID
		c.setFirst(constant(first.pos, value.String(found.node)))
	}
	switch {
	case c.written.isDynamic():
		return Term{}, errLater
	case c.name == "get_property":
		return e.property(c, nodes[0], s)
	case e.runtime == nil:
		return Term{}, errLater
	}
	v, err := e.readInstances(c.name, found, c.written.raw.Items()[1:], s)
	return constant(Pos{}, v), err
}

// readFamily makes the same call of each node, and gives the results by key.
func (e *evaluator) readFamily(c call, nodes []*Node, s scope) Term {
	pos := c.written.pos
	return mapTerm(pos, mapped(nodes, func(node *Node) member {
		c.setFirst(constant(pos, value.String(node.ID)))
		return member{node.key, pos, e.term(c.term(pos), s)}
	})...)
}

func (e *evaluator) property(c *call, node *Node, s scope) (Term, error) {
	arguments := c.written.raw.Items()
	switch name := arguments[0].Text(); {
	case name == self || name == s.self.node:
		s.owner = ""
	case e.runtime == nil && !isKeyword(name):
		// Nothing of the reader matters yet, so every reader shares the result.
		s = scope{owner: name}
	default:
		s.owner = name
	}
	result, err := e.descend(node.subject(), node.Properties, node.propertyPath(arguments[1:]), s)
	if errors.Is(err, errLater) {
		c.captured = result
	}
	return result, err
}

func (e *evaluator) readInstances(function string, found end, arguments []value.Value, s scope) (value.Value, error) {
	if function == "get_attributes_list" || function == "get_attributes_dict" {
		return e.readEveryInstance(function, found.node, arguments)
	}
	instance, err := e.instance(found, s)
	if err != nil {
		return value.Null(), err
	}
	if function == "get_attribute" {
		return e.attribute(instance, arguments)
	}
	v, err := e.output(instance, arguments[0].Text())
	if err != nil {
		return v, err
	}
	return walk(fmt.Sprintf("output %s of node %q", arguments[0], instance.Node), v, arguments[1:])
}

func (e *evaluator) readEveryInstance(function, node string, arguments []value.Value) (value.Value, error) {
	var items []value.Value
	var entries []value.Entry
	for _, instance := range e.runtime.Instances(node) {
		if function == "get_attributes_list" {
			v, err := e.attribute(instance, arguments)
			if err != nil {
				return v, err
			}
			items = append(items, v)
			continue
		}
		var attributes []value.Entry
		for _, path := range arguments {
			v, err := e.attribute(instance, asList(path))
			if err != nil {
				return v, err
			}
			attributes = append(attributes, value.Entry{Key: dotted(asList(path)), Value: v})
		}
		entries = append(entries, value.Entry{Key: instance.ID, Value: value.Map(attributes...)})
	}
	if function == "get_attributes_list" {
		return value.List(items...), nil
	}
	return value.Map(entries...), nil
}

// instance picks the one instance of a node that the caller means.
func (e *evaluator) instance(found end, s scope) (*Instance, error) {
	if found.instance != nil {
		return found.instance, nil
	}
	var callers []*Instance
	for _, caller := range []end{s.self, s.source, s.target} {
		if caller.instance != nil && caller.node == found.node {
			return caller.instance, nil
		}
		if caller.instance != nil {
			callers = append(callers, caller.instance)
		}
	}
	candidates := e.runtime.Instances(found.node)
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	for _, narrow := range []func(*Instance, []*Instance) []*Instance{linkedFrom, groupedWith} {
		for _, caller := range callers {
			if near := narrow(caller, candidates); len(near) == 1 {
				return near[0], nil
			}
		}
	}
	return nil, problemf("get_attributes_list reads any number of them", "node %q has %d instances, and exactly one is needed", found.node, len(candidates))
}

func linkedFrom(caller *Instance, candidates []*Instance) []*Instance {
	targets := make(map[string]bool, len(caller.Links))
	for _, link := range caller.Links {
		targets[link.Target] = true
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(candidate *Instance) bool { return !targets[candidate.ID] })
}

// groupedWith keeps those in the caller's instance of every group that they share with it.
func groupedWith(caller *Instance, candidates []*Instance) []*Instance {
	return slices.DeleteFunc(slices.Clone(candidates), func(candidate *Instance) bool {
		for group, id := range caller.Groups {
			if theirs, shared := candidate.Groups[group]; shared && theirs != id {
				return true
			}
		}
		return false
	})
}

func (e *evaluator) runtimeProperty(instance *Instance, name string) value.Value {
	properties := e.runtime.RuntimeProperties(instance.ID)
	if v, ok := properties.Lookup(name); ok {
		return v
	}
	return properties.Get(OtherProperties)
}

// attribute reads a runtime property, else the instance's id or index, else the node's property, else null.
func (e *evaluator) attribute(instance *Instance, path []value.Value) (value.Value, error) {
	found, _, err := e.find(instance.Node, "")
	if err != nil {
		return value.Null(), err
	}
	node, own := found[0], scope{self: endOf(instance)}
	v, _ := walk("", e.runtimeProperty(instance, path[0].Text()), path[1:]) // what is missing is null
	switch name, unset := dotted(path), v.IsNull() || v.IsUnknown(); {
	case unset && name == "node_instance_id":
		return value.String(instance.ID), nil
	case unset && name == "node_instance_index":
		return value.Int(instance.Index), nil
	case !v.IsNull() && node.isResource():
		// These come from a provider or an API, whose data must not get to call get_secret.
		return v, nil
	case !v.IsNull():
		// Cloudify evaluates the functions that an operation leaves in a runtime property.
		stored := dialect{version: grammar.DSL15, lenient: true}.lift(v, nil, Pos{})
		t, err := e.fetch(stored, own, node.subject)
		return t.raw, err
	}
	t, err := e.descend(node.subject(), node.Properties, node.propertyPath(path), own)
	if _, ok := errors.AsType[missing](err); ok {
		return value.Null(), nil
	}
	return t.raw, err
}

func (e *evaluator) output(instance *Instance, name string) (value.Value, error) {
	outputs := e.runtimeProperty(instance, "outputs")
	entry := outputs.Get(name)
	if _, ok := entry.Lookup("value"); ok || entry.IsUnknown() {
		return entry.Get("value").SensitiveIf(entry.Get("sensitive").IsTrue()), nil
	}
	if slices.Contains(e.runtimeProperty(instance, "null_outputs").Texts(), name) {
		return value.Null(), nil
	}
	hint := "it has no outputs until it is applied"
	if outputs.Len() > 0 && !outputs.IsSensitive() {
		hint = choose(name, outputs.Keys())
	}
	return value.Null(), problemf(hint, "node %q has no output %q", instance.Node, name)
}

// outputs maps the name of each output to its bare value.
func (e *evaluator) outputs(instance *Instance) (value.Value, error) {
	outputs := e.runtimeProperty(instance, "outputs")
	if outputs.IsUnknown() {
		return outputs, nil
	}
	if outputs.IsNull() {
		return outputs, problemf("it has none until it is applied", "node %q has no outputs", instance.Node)
	}
	var entries []value.Entry
	for _, name := range outputs.Keys() {
		v, err := e.output(instance, name)
		if err != nil {
			return v, err
		}
		entries = append(entries, value.Entry{Key: name, Value: v})
	}
	return value.Map(entries...), nil
}
