package blueprint

import (
	"strings"

	"github.com/terrace/terrace/blueprint/expression"
	"github.com/terrace/terrace/blueprint/value"
)

// The names that each kind of expression can read. The engine supplies their values.
var (
	whereNames    = []string{"id", "node", "type", "types", "state", "runtime_properties"}
	ruleNames     = []string{"changes", "resource", "node", "add", "change", "destroy"}
	resourceNames = []string{"address", "mode", "type", "name", "module", "node", "status", "attributes"}
)

// CompileWhere compiles an expression that selects instances.
func CompileWhere(text string) (*expression.Program, error) {
	return expression.Compile(text, whereNames...)
}

// CompileRule compiles the rule of a plan check.
func CompileRule(text string) (*expression.Program, error) {
	return expression.Compile(text, ruleNames...)
}

// CompileResourceGroup compiles an expression that selects resources, and may read more names.
func CompileResourceGroup(text string, more ...string) (*expression.Program, error) {
	return expression.Compile(text, append(more, resourceNames...)...)
}

func checkExpression(text string, names []string) error {
	if _, err := expression.Compile(text, names...); err != nil {
		return problemf("here an expression can read "+strings.Join(names, ", "), "invalid expression: %v", err)
	}
	return nil
}

func (p *parser) readResourceGroups() {
	p.ResourceGroups = value.Map(mapped(p.section("resource_groups").order, func(d *definition) value.Entry {
		text := d.get()
		p.fail(text.Pos, checkExpression(text.Text(), resourceNames))
		return value.Entry{Key: d.name, Value: text.Value}
	})...)
}
