package blueprint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// declaration declares a property, an input or a parameter.
type declaration struct {
	name string
	pos  Pos
	// typeName is a primitive type, the name of the data type with these fields, or "".
	typeName, itemType string
	fields             *schema
	required           bool
	constraints        []constraint

	// written is the default as written, and fallback that with the data type's defaults filled in.
	written, fallback Term
	hasFallback       bool
	// complete says that fallback passes as a value just as it is.
	complete bool
}

// schema is the declarations of one type, in order.
type schema struct {
	order  []*declaration
	byName map[string]*declaration
	// fallbacks counts those that have a default.
	fallbacks int
}

func newSchema(declarations ...*declaration) *schema {
	s := &schema{byName: make(map[string]*declaration, len(declarations))}
	for _, d := range declarations {
		if s.byName[d.name] == nil {
			s.order = append(s.order, d)
		}
		s.byName[d.name] = d
	}
	for at, d := range s.order {
		if s.order[at] = s.byName[d.name]; s.order[at].hasFallback {
			s.fallbacks++
		}
	}
	return s
}

func (s *schema) names() []string {
	return mapped(s.order, func(d *declaration) string { return d.name })
}

// primitives gives the first version of each type that is not a data type.
var primitives = map[string]grammar.Version{
	"string": grammar.DSL10, "integer": grammar.DSL10, "float": grammar.DSL10, "boolean": grammar.DSL10,
	"list": grammar.DSL10, "dict": grammar.DSL10, "regex": grammar.DSL10, "textarea": grammar.DSL10,
	"blueprint_id": grammar.DSL14, "deployment_id": grammar.DSL14, "capability_value": grammar.DSL14, "scaling_group": grammar.DSL14,
	"node_id": grammar.DSL14, "node_type": grammar.DSL14, "node_instance": grammar.DSL14, "secret_key": grammar.DSL14,
	"operation_name": grammar.DSL15,
}

func isPrimitive(typeName string) bool {
	_, ok := primitives[typeName]
	return ok
}

// fits reports whether v has a primitive type. As in Cloudify, string takes anything.
func fits(v value.Value, typeName string) bool {
	switch typeName {
	case "integer":
		return v.Kind() == value.KindInt
	case "float":
		return v.IsNumber()
	case "boolean":
		return v.Kind() == value.KindBool
	case "list":
		return v.Kind() == value.KindList
	case "dict":
		return v.Kind() == value.KindMap
	case "regex":
		_, err := compilePattern(v.Text())
		return v.Kind() == value.KindString && err == nil
	}
	return true
}

// declare reads all but the default's meaning, which differs between properties and inputs.
func (p *parser) declare(name string, pos Pos, body item) *declaration {
	required, written := body.Get("required"), body.get("default")
	d := &declaration{name: name, pos: pos, required: required.IsNull() || required.Value.IsTrue(),
		written: written.term(), hasFallback: written.Node != nil}
	d.fallback = d.written
	if typed := body.get("type"); typed.Text() != "" {
		d.typeName = body.file.qualifyType(typed.Text())
		d.fields = p.fieldsOf(d.typeName, typed)
	}
	return d
}

// fieldsOf returns a data type's fields, or nil for any other type.
func (p *parser) fieldsOf(typeName string, typed item) *schema {
	first, primitive := primitives[typeName]
	switch {
	case primitive && first > typed.file.version:
		p.fault(grammar.TooNew(typed.Pos, "the type "+typeName, first, typed.file.version))
	case primitive:
	case !p.section("data_types").has(typeName):
		names := slices.AppendSeq(slices.Sorted(maps.Keys(primitives)), p.section("data_types").names())
		commonName := map[string]string{"int": "integer", "number": "float", "bool": "boolean", "map": "dict", "str": "string"}
		p.errorf(typed.Pos, cmp.Or(Suggest(cmp.Or(commonName[typeName], typeName), names), "declare it under data_types"), "unknown type %q", typeName)
	default:
		if t := p.derive("data_types", typeName, typed.Pos); t != nil {
			return t.properties
		}
	}
	return nil
}

// properties reads the property declarations of a type, which lie over its parent's.
func (p *parser) properties(owner string, body item, parent *schema) *schema {
	if parent == nil {
		parent = &schema{}
	}
	if body.Data().Len() == 0 {
		return parent
	}
	declarations := slices.Clone(parent.order)
	for key, member := range body.Entries() {
		d := p.declare(key.Name(), key.Pos, item{member, body.file})
		var inherited Term
		if old := parent.byName[d.name]; old != nil && old.typeName == d.typeName {
			inherited = old.fallback
		}
		if d.fields != nil && d.written.raw.IsNull() {
			d.written, d.hasFallback = mapTerm(Pos{}), true
		}
		f := filler{reporter: p.reporter, subject: owner, near: d.pos, partial: true}
		if !d.written.raw.IsNull() {
			d.fallback = f.value(d.written, inherited, d, d.name)
		}
		d.complete = !f.lacking && (!d.written.raw.IsNull() || fits(value.Null(), d.typeName))
		declarations = append(declarations, d)
	}
	return newSchema(declarations...)
}

// parameter reads the declaration of an input, or of a workflow's or an operation's parameter.
func (p *parser) parameter(what, name string, pos Pos, body item) *Parameter {
	d := p.declare(name, pos, body)
	f := filler{reporter: p.reporter, subject: subject(what, name), near: pos}
	if !d.written.raw.IsNull() {
		d.fallback = f.value(d.written, Term{}, d, "")
	}
	if itemType := body.Get("item_type"); itemType.Text() != "" {
		d.itemType = itemType.Text()
		if d.typeName != "list" || !isPrimitive(d.itemType) {
			p.errorf(itemType.Pos, "", "item_type needs type: list, and cannot be a data type")
		}
	}
	if display := body.Get("display"); !display.IsNull() && d.typeName != "textarea" {
		p.errorf(display.Pos, "", "display needs type: textarea")
	}
	hidden := body.Get("hidden").Data().IsTrue()
	if hidden && d.required && !d.hasFallback {
		p.errorf(pos, "give it a default, or required: false", "%s is hidden and required", f.subject)
	}
	d.constraints = p.constraints(body.get("constraints"), cmp.Or(d.itemType, d.typeName))
	return &Parameter{Name: name, Type: d.typeName, Description: body.Get("description").Text(), Pos: pos,
		Default: d.fallback.raw, Required: d.required && !d.hasFallback, Hidden: hidden, declared: d}
}

func (p *parser) parameters(what string, body item) ([]*Parameter, *schema) {
	var parameters []*Parameter
	for key, member := range body.Entries() {
		parameters = append(parameters, p.parameter(what, key.Name(), key.Pos, item{member, body.file}))
	}
	return parameters, schemaOf(parameters)
}

func schemaOf(parameters []*Parameter) *schema {
	return newSchema(mapped(parameters, func(parameter *Parameter) *declaration { return parameter.declared })...)
}
