package blueprint

import (
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

func (p *parser) readWorkflows() {
	definitions := p.section("workflows").order
	p.Workflows = make(map[string]*Workflow, len(definitions))
	for _, d := range definitions {
		p.Workflows[d.name] = p.workflow(d)
	}
	calls := map[string][]string{}
	for _, d := range definitions {
		w, steps := p.Workflows[d.name], d.get("steps")
		for _, body := range steps.Items() {
			step := p.step(item{body, steps.file}, site{near: body.Pos, parameters: schemaOf(w.Parameters)})
			w.Steps, calls[w.Name] = append(w.Steps, step), append(calls[w.Name], step.Workflow)
		}
	}
	if loop := Loop(calls); loop != nil {
		p.errorf(p.Workflows[loop[0]].Pos, "", "workflows run each other in a loop: %s", strings.Join(loop, " -> "))
	}
}

func (p *parser) workflow(d *definition) *Workflow {
	available := d.get("availability_rules", "available")
	w := &Workflow{Name: d.name, Pos: d.pos, Unavailable: !available.IsNull() && !available.Value.IsTrue(),
		NodeTypesRequired: d.get("availability_rules", "node_types_required").Data().Texts()}
	w.Parameters, _ = p.parameters("parameter", d.get("parameters"))
	implementation, steps := d.get("mapping"), d.get("steps")
	if d.parts[0].Kind() == value.KindString {
		implementation = d.parts[0]
	}
	switch {
	case !steps.IsNull() && !implementation.IsNull():
		p.errorf(d.pos, "keep one of them", "workflow %q has both a mapping and steps", w.Name)
	case len(steps.Items()) > 0:
	case implementation.Text() == "":
		p.errorf(d.pos, "", "workflow %q has no mapping or steps", w.Name)
	default:
		p.mapWorkflow(w, implementation)
	}
	return w
}

func (p *parser) mapWorkflow(w *Workflow, implementation item) {
	m, err := p.mapping(implementation)
	if err != nil {
		p.fail(implementation.Pos, err)
		return
	}
	w.Plugin, w.Task, w.BuiltIn = m.plugin.name, m.task, m.plugin.builtIn
	if m.scriptKey != "" {
		w.Task = "script_runner.tasks.execute_workflow"
		for _, parameter := range w.Parameters {
			p.refuseScriptKey(parameter.Name, parameter.Pos)
		}
	}
}

func (p *parser) step(body item, at site) *Step {
	step := &Step{Pos: body.Pos, Operation: body.Get("operation").Text(), Workflow: body.Get("workflow").Text(), When: body.file.condition(body.Get("when"))}
	members := p.stepFilters(body)
	switch inputs, parameters := body.get("inputs"), body.get("parameters"); {
	case (step.Operation == "") == (step.Workflow == ""):
		p.errorf(body.Pos, "", "a step has either an operation or a workflow")
	case step.Operation != "" && !parameters.IsNull(), step.Workflow != "" && !inputs.IsNull():
		p.errorf(body.Pos, "", "an operation takes inputs, and a workflow takes parameters")
	case step.Operation != "":
		p.checkStepOperation(body.get("operation"))
		members = append(members, member{"operation", body.Pos, body.get("operation").term()})
		if !inputs.IsNull() {
			members = append(members, member{"operation_kwargs", inputs.Pos, inputs.term()},
				member{"allow_kwargs_override", inputs.Pos, constant(inputs.Pos, value.Bool(true))})
		}
	default:
		if own := body.file.qualify(step.Workflow); p.Workflows[own] != nil {
			step.Workflow = own
		}
		members = append(members, p.namedValues(parameters, body.Pos).members()...)
		p.checkStepWorkflow(step, body.Get("workflow").Pos, members)
	}
	step.Parameters = mapTerm(body.Pos, members...)
	for _, id := range step.Parameters.At("node_ids").items() {
		if node, key := p.template(id.raw.Text()); id.is(value.KindString) && (node == nil || key == everyKey) {
			p.fail(id.pos, p.unknownNode(id.raw.Text(), p.reporter))
		}
	}
	p.checkCondition(step.When)
	p.checkLater(step.Parameters, at)
	p.checkLater(step.When, at)
	return step
}

func (p *parser) stepFilters(body item) []member {
	var members []member
	for key, written := range body.Entries() {
		t := body.file.term(written)
		switch name := key.Name(); name {
		case "node_ids", "node_instance_ids", "type_names":
			if t.is(value.KindString) {
				t = listTerm(t.pos, t)
			}
			if t.is(value.KindList) && name != "node_instance_ids" {
				t = t.mapMembers(func(part Term) Term { return p.filterName(name, part, body.file) })
			}
		case "where":
			if t.is(value.KindString) {
				p.fail(t.pos, checkExpression(t.raw.Text(), whereNames))
			}
		case "run_by_dependency_order":
		default:
			continue
		}
		if t.is(value.KindMap) {
			p.errorf(t.pos, "", "%s cannot be a map, unless that is a function", key.Name())
		}
		if !written.IsNull() {
			members = append(members, member{key.Name(), key.Pos, t})
		}
	}
	return members
}

// filterName qualifies one node or type of a filter.
func (p *parser) filterName(filter string, name Term, f *file) Term {
	if filter == "node_ids" || !name.is(value.KindString) {
		return f.qualifyTerm(name)
	}
	typeName := f.qualifyType(name.raw.Text())
	p.derive("node_types", typeName, name.pos)
	return constant(name.pos, value.String(typeName))
}

func (p *parser) checkStepOperation(name item) {
	if p.operationNames == nil {
		p.operationNames = map[string]bool{}
		for _, node := range p.Nodes {
			for _, op := range node.Operations {
				p.operationNames[op.Name], p.operationNames[op.lastPart] = true, true
			}
		}
	}
	if !p.operationNames[name.Text()] {
		p.fail(name.Pos, p.unknown("operation", name.Text(), "a node's interfaces", maps.Keys(p.operationNames)))
	}
}

func (p *parser) checkStepWorkflow(step *Step, pos Pos, given []member) {
	w := p.Workflows[step.Workflow]
	if w == nil {
		p.fail(pos, p.unknown("workflow", step.Workflow, "workflows", maps.Keys(p.Workflows)))
		return
	}
	names := schemaOf(w.Parameters).names()
	for _, m := range given {
		if m.key != "where" && !slices.Contains(names, m.key) {
			p.errorf(m.pos, choose(m.key, names), "workflow %q has no parameter %q", w.Name, m.key)
		}
	}
	for _, parameter := range w.Parameters {
		if parameter.Required && !slices.ContainsFunc(given, func(m member) bool { return m.key == parameter.Name }) {
			p.errorf(pos, "set it under the step's parameters", "workflow %q needs the parameter %q", w.Name, parameter.Name)
		}
	}
}
