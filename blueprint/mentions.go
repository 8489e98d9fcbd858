package blueprint

import (
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// Mention is a value that names an object, such as a deployment, under constraints that only the store can check.
type Mention struct {
	Pos Pos
	// Parameter is the input or parameter that has the value, and Type what the value names.
	Parameter, Type string
	Value           value.Value
	// Constraints holds each operator with its argument.
	Constraints []value.Entry
}

func isAboutObject(operator, typeName string) bool {
	// Of these two types, name_pattern is not about the value, but a display name and a capability's name.
	return slices.Contains([]string{"filter_id", "labels", "tenants", "deployment_id"}, operator) ||
		operator == "name_pattern" && (typeName == "deployment_id" || typeName == "capability_value")
}

// Mentions returns those among the checked values of inputs or parameters.
func (b *Bound) Mentions(declared []*Parameter, values value.Value) (mentions []Mention) {
	e := b.evaluator(b.roster)
	for _, parameter := range declared {
		d, given := parameter.declared, values.Get(parameter.Name)
		mention, named := Mention{Pos: d.pos, Parameter: d.name, Type: d.typeName}, []value.Value{given}
		if d.itemType != "" {
			mention.Type, named = d.itemType, given.Items()
		}
		for _, c := range d.constraints {
			if c.aboutObject {
				mention.Constraints = append(mention.Constraints, value.Entry{Key: c.operator, Value: e.evaluate(c.argument, scope{}).raw})
			}
		}
		for _, mention.Value = range named {
			if len(mention.Constraints) > 0 && !mention.Value.IsNull() {
				mentions = append(mentions, mention)
			}
		}
	}
	return mentions
}

// nameTests are the keys of name_pattern.
var nameTests = map[string]func(name, text string) bool{
	"contains": strings.Contains, "starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix,
	"equals_to": func(name, text string) bool { return name == text },
}

// FitsNamePattern reports whether a name passes every test of a name_pattern.
func FitsNamePattern(name string, pattern value.Value) bool {
	for key, text := range pattern.Entries() {
		if test := nameTests[key]; test == nil || !test(name, text.Text()) {
			return false
		}
	}
	return true
}
