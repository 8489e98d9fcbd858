package blueprint

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

const (
	centralAgent = "central_deployment_agent"
	hostAgent    = "host_agent"
)

// operationSpec is an operation as one type or template writes it.
type operationSpec struct {
	name, lastPart string
	pos            Pos
	implementation item
	settings       settings
	// declared is a type's inputs, and inputs a template's.
	declared *schema
	inputs   Term
	// alone is the operation where no template overrides it, once it is needed.
	alone *Operation
}

// settings are an operation's own fields, each zero where unset.
type settings struct {
	executor               string
	maxRetries             *int
	retryInterval, timeout *time.Duration
	timeoutRecoverable     *bool
}

func (s settings) over(below settings) settings {
	return settings{cmp.Or(s.executor, below.executor), cmp.Or(s.maxRetries, below.maxRetries), cmp.Or(s.retryInterval, below.retryInterval),
		cmp.Or(s.timeout, below.timeout), cmp.Or(s.timeoutRecoverable, below.timeoutRecoverable)}
}

// operationSet is a type's operations by their full names.
type operationSet struct {
	specs map[string]*operationSpec
	// alone is shared by the templates that override nothing.
	alone map[string]*Operation
}

func (p *parser) operationSpecs(interfaces item, inType bool) map[string]*operationSpec {
	if interfaces.Data().Len() == 0 {
		return nil
	}
	specs := map[string]*operationSpec{}
	for group, operations := range interfaces.Entries() {
		for key, member := range operations.Entries() {
			spec := p.operationSpec(group.Name(), key, item{member, interfaces.file}, inType)
			specs[spec.name] = spec
		}
	}
	return specs
}

func (p *parser) operationSpec(group string, key *yamltree.Node, body item, inType bool) *operationSpec {
	spec := &operationSpec{name: group + "." + key.Name(), lastPart: key.Name(), pos: key.Pos,
		implementation: body, settings: p.settings(body), declared: &schema{}}
	if body.Kind() != value.KindString {
		spec.implementation = body.get("implementation")
	}
	if inputs := body.get("inputs"); inType {
		_, spec.declared = p.parameters("operation input", inputs)
	} else {
		spec.inputs = p.namedValues(inputs, key.Pos)
	}
	return spec
}

// namedValues reads a map whose keys are names, even if one is a function's too.
func (p *parser) namedValues(body item, near Pos) Term {
	members := make([]member, 0, body.Data().Len())
	for key, part := range body.Entries() {
		members = append(members, member{key.Name(), key.Pos, body.file.term(part)})
	}
	return mapTerm(near, members...)
}

func (p *parser) settings(body item) settings {
	s := settings{executor: body.Get("executor").Text(), retryInterval: p.seconds(body, "retry_interval"), timeout: p.seconds(body, "timeout")}
	if retries := body.Get("max_retries"); retries.Kind() == value.KindInt {
		count, ok := retries.Value.AsInt()
		if s.maxRetries = &count; !ok || count < -1 {
			p.errorf(retries.Pos, "-1 means no limit", "max_retries cannot be %s", retries.Value)
		}
	}
	if recoverable := body.Get("timeout_recoverable"); !recoverable.IsNull() {
		s.timeoutRecoverable = new(recoverable.Value.IsTrue())
	}
	return s
}

func (p *parser) seconds(body item, key string) *time.Duration {
	seconds, ok := body.Get(key).Data().AsFloat()
	if !ok {
		return nil
	}
	return p.duration(body.Get(key).Pos, key, seconds)
}

// operations lays a template's interfaces over its type's.
func (p *parser) operations(set *operationSet, interfaces item, near Pos) map[string]*Operation {
	own := p.operationSpecs(interfaces, false)
	if own == nil && set.alone != nil {
		return set.alone
	}
	operations := make(map[string]*Operation, len(set.specs)+len(own))
	for name, spec := range set.specs {
		if own[name] == nil && spec.alone == nil {
			spec.alone = p.operation(spec, near)
		}
		operations[name] = spec.alone
	}
	for name, spec := range own {
		operations[name] = p.operation(p.override(set.specs[name], spec), spec.pos)
	}
	if own == nil {
		set.alone = operations
	}
	return operations
}

// override applies a template's operation to the type's, which may be nil.
func (p *parser) override(inType, own *operationSpec) *operationSpec {
	implemented := own.implementation.Text() != ""
	disables := !implemented && own.inputs.raw.Len() == 0 && own.settings == settings{}
	if inType == nil || disables || implemented && !p.sameImplementation(inType.implementation, own.implementation) {
		return own
	}
	merged := *own
	merged.implementation, merged.declared, merged.settings = inType.implementation, inType.declared, own.settings.over(inType.settings)
	return &merged
}

// operation resolves a spec. What it lacks is reported at near.
func (p *parser) operation(spec *operationSpec, near Pos) *Operation {
	op := &Operation{Name: spec.name, Pos: spec.pos, Executor: centralAgent, Inputs: noInputs(), lastPart: spec.lastPart}
	var inputs []member
	for _, d := range spec.declared.order {
		if _, given := spec.inputs.lookup(d.name); d.hasFallback {
			inputs = append(inputs, member{d.name, d.pos, d.fallback})
		} else if d.required && !given {
			p.errorf(near, "set it under the operation's inputs, since it has no default", "operation %s lacks the input %q", spec.name, d.name)
		}
	}
	if spec.implementation.Text() == "" {
		return op
	}
	m, err := p.mapping(spec.implementation)
	if err != nil {
		p.fail(spec.implementation.Pos, err)
		return op
	}
	inputs = append(inputs, spec.inputs.members()...)
	if m.scriptKey != "" {
		for _, input := range inputs {
			p.refuseScriptKey(input.key, input.pos)
		}
		inputs = append(inputs, member{m.scriptKey, spec.pos, constant(spec.implementation.Pos, value.String(m.script))})
	}
	s := spec.settings
	op.Plugin, op.Task, op.BuiltIn, op.Origin = m.plugin.name, m.task, m.plugin.builtIn, m.origin
	op.followsHost = s.executor == "" && (m.scriptKey != "" || op.BuiltIn && op.Plugin == scriptPlugin)
	if !op.followsHost {
		op.Executor = cmp.Or(s.executor, m.plugin.executor)
	}
	op.Inputs, op.MaxRetries, op.RetryInterval = mapTerm(spec.inputs.pos, inputs...), s.maxRetries, s.retryInterval
	op.Timeout, op.TimeoutRecoverable = *cmp.Or(s.timeout, new(time.Duration)), *cmp.Or(s.timeoutRecoverable, new(bool))
	return op
}

func noInputs() Term { return Term{raw: value.Map()} }

func (p *parser) refuseScriptKey(key string, pos Pos) {
	if key == "script_path" || key == "script_source" {
		p.errorf(pos, "remove it", "%s cannot be set where the implementation is itself a script", key)
	}
}

func (p *parser) checkImplementations(set *operationSet) {
	for _, spec := range set.specs {
		if spec.implementation.Text() != "" {
			_, err := p.mapping(spec.implementation)
			p.fail(spec.implementation.Pos, err)
		}
	}
}

// rewrite returns the operations with those that change returns anew replaced.
// The map, which nodes may share, is copied only if one is.
func rewrite(operations map[string]*Operation, change func(*Operation) *Operation) map[string]*Operation {
	var mappedNames []string
	for name, op := range operations {
		if op.Plugin != "" {
			mappedNames = append(mappedNames, name)
		}
	}
	slices.Sort(mappedNames)
	result, copied := operations, false
	for _, name := range mappedNames {
		changed := change(operations[name])
		if changed == operations[name] {
			continue
		}
		if !copied {
			result, copied = maps.Clone(operations), true
		}
		result[name] = changed
	}
	return result
}
