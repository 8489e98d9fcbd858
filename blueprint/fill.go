package blueprint

import (
	"cmp"
	"strconv"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// filler checks values against their declarations and fills in the defaults.
type filler struct {
	*reporter
	// subject names the values' owner, and near is its position.
	subject string
	near    Pos
	// partial allows required fields to be missing, as in a default; lacking then says that one was.
	partial, lacking bool
}

func subject(what, name string) string { return what + " " + strconv.Quote(name) }

func (f *filler) describe(path string) string {
	if path == "" {
		return f.subject
	}
	return "property " + strconv.Quote(path) + " of " + f.subject
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// value checks one value. If it is of a data type, its fields lie over those of inherited.
func (f *filler) value(t, inherited Term, d *declaration, path string) Term {
	switch {
	case t.isOpen():
	case d.fields != nil && t.is(value.KindMap):
		return f.fields(t, inherited, d.fields, path)
	case d.fields != nil || !fits(t.raw, d.typeName):
		f.mismatch(t, d.typeName, f.describe(path))
	}
	return t
}

func (f *filler) mismatch(t Term, typeName, what string) {
	hint := ""
	switch {
	case typeName == "regex":
		hint = "it must be a valid regular expression"
	case t.is(value.KindString) && fits(readYAML(t.raw), typeName) && isPrimitive(typeName):
		hint = "remove the quotes"
	}
	f.errorf(cmp.Or(t.pos, f.near), hint, "%s must be of type %s, not %s", what, typeName, grammar.Describe(t.raw.Kind()))
}

func (f *filler) fields(given, inherited Term, s *schema, path string) Term {
	return f.bounded(mapTerm(given.pos, f.members(given, inherited, s, path)...))
}

// bounded refuses what defaults within defaults have blown up.
func (f *filler) bounded(filled Term) Term {
	if filled.weight > maxValueBytes {
		f.fail(cmp.Or(filled.pos, f.near), errTooLarge())
		return mapTerm(filled.pos)
	}
	return filled
}

// members takes each field from given, else from inherited, else from its own default.
func (f *filler) members(given, inherited Term, s *schema, path string) []member {
	for _, m := range given.members() {
		if s.byName[m.key] == nil && !f.full() {
			f.errorf(cmp.Or(m.pos, f.near), s.hintFor(m.key), "%s has no property %q", f.subject, join(path, m.key))
		}
	}
	external := f.isExternal(given, inherited, s)
	members := make([]member, 0, min(len(s.order), given.raw.Len()+s.fallbacks+1))
	for _, d := range s.order {
		t, ok := f.field(given, inherited, d, path)
		switch {
		case ok:
			members = append(members, member{d.name, t.pos, t})
		case !d.required || external:
		case f.partial:
			f.lacking = true
		default:
			f.errorf(cmp.Or(given.pos, f.near), "set it, since it has no default", "%s lacks the required property %q", f.subject, join(path, d.name))
		}
	}
	return members
}

// hintFor says what to do about an undeclared property.
func (s *schema) hintFor(key string) string {
	for _, d := range s.order {
		if d.name == resourceConfig && d.fields != nil && d.fields.byName[key] != nil {
			return "move it into " + resourceConfig
		}
	}
	return cmp.Or(choose(key, s.names()), "its type does not declare it")
}

func (f *filler) field(given, inherited Term, d *declaration, path string) (Term, bool) {
	below, overridden := inherited.lookup(d.name)
	if !overridden {
		below = d.fallback
	}
	t, set := given.lookup(d.name)
	if !set {
		t = below
	}
	isFallback := !set && !overridden || t.tree != nil && t.tree == d.fallback.tree
	switch {
	case !set && !overridden && !d.hasFallback:
		return t, false
	case isFallback && (d.complete || f.partial), f.full():
		f.lacking = f.lacking || !d.complete
		return t, true
	case !set:
		// What a default lacks is the fault of whoever left it at that.
		t.pos = Pos{}
	}
	return f.value(t, below, d, join(path, d.name)), true
}

// isExternal reports whether use_external_resource waives its required siblings.
func (f *filler) isExternal(given, inherited Term, s *schema) bool {
	const key = "use_external_resource"
	if s.byName[key] == nil {
		return false
	}
	flag, _ := f.field(given, inherited, &declaration{name: key, fallback: s.byName[key].fallback, hasFallback: true, complete: true}, "")
	if flag.isCall() {
		f.errorf(cmp.Or(flag.pos, f.near), "write true or false", "%s cannot be a function", key)
	}
	return !flag.raw.IsEmpty() && !flag.raw.Equal(value.Bool(false)) && !flag.raw.Equal(value.Int(0))
}
