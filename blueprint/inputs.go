package blueprint

import (
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

func (p *parser) readInputs() {
	p.inputs = map[string]*Parameter{}
	for _, d := range p.section("inputs").order {
		input := p.parameter("input", d.name, d.pos, d.get())
		p.inputs[d.name], p.Inputs = input, append(p.Inputs, input)
		declared := input.declared
		if declared.fallback.raw.IsNull() {
			// Unlike a parameter's, an input's null default is no default.
			declared.fallback, declared.hasFallback = typeDefaults(declared)
			input.Default, input.Required = declared.fallback.raw, declared.required && !declared.hasFallback
			continue
		}
		f := filler{reporter: p.reporter, subject: subject("input", d.name), near: d.pos}
		f.constrain(declared.fallback, declared, func(t Term) Term { return t })
		// Cloudify looks at the functions in a default only when it is used.
		if d.parts[0].file.extended() {
			p.checkLater(declared.fallback, site{near: d.pos, floating: true})
		}
	}
}

// typeDefaults returns the value that a data type's own defaults make up, if they suffice.
func typeDefaults(d *declaration) (Term, bool) {
	if d.fields == nil {
		return Term{}, false
	}
	f := filler{reporter: &reporter{}, partial: true}
	t := f.fields(mapTerm(d.pos), Term{}, d.fields, "")
	if f.lacking || t.raw.Len() == 0 {
		return Term{}, false
	}
	return t, true
}

// ConvertInputs reads each NAME=TEXT, and each number such as 1.10, by the type that its input declares.
// It refuses such a number if no type decides, and leaves every other check to [Blueprint.Bind].
func (b *Blueprint) ConvertInputs(given Given) (value.Value, error) {
	values, err := convert(given, func(name string) (string, *declaration) {
		if input := b.inputs[name]; input != nil {
			return input.Type, input.declared
		}
		return "", &declaration{}
	})
	if err != nil {
		return values, err
	}
	r := &reporter{sources: b.sources}
	for name, v := range values.Entries() {
		input := b.inputs[name]
		if r.input = name; input == nil {
			continue
		}
		// In Cloudify's own dialect it stays a number, as it does there.
		if _, doubtful := settleZeros(v, input.declared, name); len(doubtful) > 0 && b.dialect.extended() {
			r.errorf(input.declared.pos, "put it in quotes, or drop the zeros",
				"%s is given a number that ends in 0, as 1.10 does, and no type says whether that 0 matters", subject("input", doubtful[0]))
		}
	}
	return values, r.err()
}

// GivingHint is the hint for a required input that has no value.
func GivingHint(input string) string { return givingHint("input", input) }

func givingHint(what, name string) string { return "give it with -" + what[:1] + " " + name + "=VALUE" }

func convert(given Given, declared func(name string) (typeName string, d *declaration)) (value.Value, error) {
	if err := checkGiven(given.Values); err != nil {
		return value.Null(), err
	}
	var converted []value.Entry
	for name, v := range given.Values.Entries() {
		typeName, d := declared(name)
		if v.Kind() == value.KindString && slices.Contains(given.Pairs, name) {
			v = convertPair(v, typeName, d).SensitiveIf(v.IsSensitive())
		}
		v, _ = settleZeros(v, d, name)
		converted = append(converted, value.Entry{Key: name, Value: v})
	}
	return value.Merge(given.Values, value.Map(converted...)), nil
}

func checkGiven(values value.Value) error {
	if values.IsNull() || values.Kind() == value.KindMap {
		return nil
	}
	return Diagnostics{{Severity: SeverityError, Message: "inputs and parameters must be a map of names to values, not " + values.Kind().String()}}
}

func convertPair(text value.Value, typeName string, d *declaration) value.Value {
	v := readYAML(text)
	switch {
	case typeName == "list" && text.IsEmpty():
		return value.List()
	case typeName == "list" && v.Kind() != value.KindList && !isBracketed(text):
		return value.List(convertPair(text, d.itemType, &declaration{}))
	case d.fields != nil || slices.Contains([]string{"integer", "float", "boolean", "list", "dict"}, typeName):
		return v
	}
	return text
}

func isBracketed(text value.Value) bool { return text.Text()[0] == '[' || text.Text()[0] == '{' }

// readYAML returns text itself unless it is valid YAML. Nor does it make 8 of 010, or 750 of 12:30.
func readYAML(text value.Value) value.Value {
	if v, err := value.ParseJSON([]byte(text.Text())); err == nil {
		return v
	}
	clean, err := yamltree.Decode("", []byte(text.Text()))
	if err != nil {
		return text
	}
	doc, err := yamltree.ParseGiven("", clean)
	if err != nil || doc.Root.Kind() == value.KindInt && len(doc.Surprises) > 0 {
		return text
	}
	return doc.Root.Value
}

// complete checks given values against their declarations, and adds the defaults.
func (b *Bound) complete(what string, declared []*Parameter, given value.Value, r *reporter) []member {
	members := make([]member, 0, len(declared))
	for _, parameter := range declared {
		d := parameter.declared
		f := filler{reporter: r, subject: subject(what, d.name), near: d.pos}
		if what == "input" {
			r.input = d.name
		}
		t := d.fallback
		switch v, ok := given.Lookup(d.name); {
		case !ok && parameter.Required:
			r.errorf(d.pos, givingHint(what, d.name), "%s is required", f.subject)
			t = constant(d.pos, value.Unknown())
		case v.IsNull() && parameter.Required && fits(v, d.typeName) && b.Blueprint.dialect.extended():
			r.errorf(d.pos, "give it a value, or declare it with required: false", "%s is required, and what was given for it is empty", f.subject)
			t = constant(d.pos, value.Unknown())
		case !ok || v.IsNull() && t.raw.IsNull() && !parameter.Required:
		case t.isDynamic() && v.Equal(t.raw) && !v.HasSensitive():
			// A default that comes back as a stored value keeps its positions and namespace.
		default:
			t = f.value(b.Blueprint.dialect.lift(v, nil, d.pos), Term{}, d, "")
		}
		members = append(members, member{d.name, d.pos, t})
	}
	r.input = ""
	return members
}

// constrain applies the constraints to what complete returned, but not to an optional value that is null.
func constrain(what string, declared []*Parameter, members []member, e *evaluator) {
	for at, parameter := range declared {
		d, t := parameter.declared, members[at].term
		if t.raw.IsNull() && d.fallback.raw.IsNull() && !parameter.Required || !t.isOpen() && !fits(t.raw, d.typeName) {
			continue
		}
		f := filler{reporter: e.reporter, subject: subject(what, d.name), near: d.pos}
		if what == "input" {
			e.reporter.input = d.name
		}
		f.constrain(t, d, func(argument Term) Term {
			if argument = e.evaluate(argument, scope{}); argument.isDynamic() {
				e.errorf(argument.pos, "use a plain value or an input", "a constraint must be known when the deployment is created")
			}
			return argument
		})
	}
	e.reporter.input = ""
}

// Parameters checks what a workflow was given, and returns a map of all its parameters.
// Functions in a given value, and a default that waits for run time, are left for [Blueprint.TermOf].
func (b *Bound) Parameters(w *Workflow, given Given, allowCustom bool) (value.Value, error) {
	declared := schemaOf(w.Parameters)
	values, err := convert(given, func(name string) (string, *declaration) {
		if d := declared.byName[name]; d != nil {
			return parameterType(d), d
		}
		return "", &declaration{}
	})
	if err != nil {
		return values, err
	}
	e := b.evaluator(b.roster)
	names := declared.names()
	custom := values.Without(names...)
	for name := range custom.Entries() {
		if !allowCustom {
			e.errorf(Pos{}, choose(name, names), "workflow %q has no parameter %q", w.Name, name)
		}
	}
	members := b.complete("parameter", w.Parameters, values, e.reporter)
	for at, m := range members {
		if _, isGiven := values.Lookup(m.key); isGiven {
			continue
		}
		// A call that waits for run time stays as written, since only that can be read back as one.
		if folded := e.evaluate(m.term, scope{}); !folded.isDynamic() {
			members[at].term = folded
		}
	}
	constrain("parameter", w.Parameters, members, e)
	if err := e.err(); err != nil {
		return value.Null(), err
	}
	return value.Merge(mapTerm(Pos{}, members...).raw, custom), nil
}

// parameterType is the declared type, or else that of the default.
func parameterType(d *declaration) string {
	if d.typeName != "" || d.fallback.isCall() {
		return d.typeName
	}
	if d.fallback.is(value.KindMap) {
		return "dict"
	}
	return d.fallback.raw.Kind().String()
}
