package blueprint

import (
	"cmp"
	"maps"
	"slices"
)

// hooks are a module's hooks by their full names.
type hooks map[string]*operationSpec

// layHooks lays a map of hooks over those below. As for any operation, one with the same
// implementation or none inherits what it does not set, and an empty one is turned off.
func (p *parser) layHooks(body item, below hooks) hooks {
	if body.Node == nil {
		return below
	}
	if body.IsNull() {
		return nil
	}
	laid := hooks{}
	maps.Copy(laid, below)
	for key, member := range body.Entries() {
		own := p.operationSpec(hooksInterface, key, item{member, body.file}, false)
		spec := p.override(below[own.name], own)
		if spec != own {
			spec.inputs = overlay(own.inputs, below[own.name].inputs)
		}
		switch laid[own.name] = spec; {
		case spec.implementation.Text() != "":
		case spec.inputs.raw.Len() > 0 || spec.settings != settings{}:
			p.errorf(key.Pos, "add the key implementation", "the hook %s has no implementation", key.Name())
			fallthrough
		default:
			delete(laid, own.name)
		}
	}
	return laid
}

// withHooks returns the operations, which nodes may share, with the hooks among them.
func (p *parser) withHooks(operations map[string]*Operation, own hooks) map[string]*Operation {
	if len(own) == 0 {
		return operations
	}
	operations = maps.Clone(operations)
	for name, spec := range own {
		if spec.alone == nil {
			// A hook runs where its module does, even within a Compute.
			local := *spec
			local.settings.executor = cmp.Or(spec.settings.executor, centralAgent)
			spec.alone = p.operation(&local, spec.pos)
		}
		operations[name] = spec.alone
	}
	return operations
}

// hookInputs returns a list of the inputs of the node's hooks, or null.
func (n *Node) hookInputs() Term {
	var inputs []Term
	for _, name := range []string{HookBeforePlan, HookBeforeApply, HookAfterApply, HookOnError} {
		if op := n.Operations[name]; op != nil {
			inputs = append(inputs, op.Inputs)
		}
	}
	if !slices.ContainsFunc(inputs, Term.isDynamic) {
		return Term{}
	}
	return listTerm(n.Pos, inputs...)
}
