package blueprint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/expression"
	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

// call is one use of an intrinsic function.
type call struct {
	name string
	// written is what follows the name: one argument, or a list of them.
	written Term
	// declared is the type key beside the name, and wants the primitive type that the result must have.
	declared value.Value
	wants    string
	// fault is what is wrong with the call as written. It counts only if the call is used.
	fault error
	// program and prefix are an expression and the namespace of the names in it.
	program *expression.Program
	prefix  string
	// captured is what a call that waits for run time will read of the inputs
	// and properties. It is there to show in comparisons and references.
	captured Term
	// home is the node that the call stands in. It is fixed when the call is first
	// evaluated, since get_property may then carry the call into another node.
	home string
	// shared marks a call of module_defaults, which stands in nodes of every kind.
	shared bool
	// unguarded marks the resource_config of a module that has no check_destroy, and cannot gain it at run time.
	unguarded bool
}

func (c call) term(pos Pos) Term {
	entries := []value.Entry{{Key: c.name, Value: c.written.raw}}
	if !c.declared.IsNull() {
		entries = append(entries, value.Entry{Key: "type", Value: c.declared})
	}
	if !c.captured.raw.IsNull() {
		entries = append(entries, value.Entry{Key: "reading", Value: c.captured.raw})
	}
	return Term{pos, value.Map(entries...), len(c.name) + c.written.weight + c.captured.weight, &tree{call: &c, dynamic: true}}
}

func (c *call) arguments() []Term {
	if c.written.is(value.KindList) {
		return c.written.items()
	}
	return []Term{c.written}
}

func (c *call) setFirst(first Term) {
	if c.written.is(value.KindList) {
		first = listTerm(c.written.pos, append([]Term{first}, c.arguments()[1:]...)...)
	}
	c.written = first
}

// literal returns an argument that is a string and can be shown.
func (c *call) literal(at int) (string, bool) {
	arguments := c.arguments()
	if c.fault != nil || at >= len(arguments) || !arguments[at].is(value.KindString) || arguments[at].raw.IsSensitive() {
		return "", false
	}
	return arguments[at].raw.Text(), true
}

// The words that stand for a node.
const (
	self   = "SELF"
	source = "SOURCE"
	target = "TARGET"
)

func isKeyword(name string) bool { return name == self || name == source || name == target }

// kinds is a set of [value.Kind].
type kinds uint

const (
	aString  kinds = 1 << value.KindString
	anInt    kinds = 1 << value.KindInt
	aList    kinds = 1 << value.KindList
	aMap     kinds = 1 << value.KindMap
	aStep          = aString | anInt | 1<<value.KindBool
	anything       = ^kinds(0)
)

// signature says how a function is called.
type signature struct {
	usage string
	// bare allows one string in place of a list.
	bare bool
	// A list has at least least arguments, of the kinds in leading and then of those in rest.
	least   int
	leading []kinds
	rest    kinds

	first grammar.Version
	// pure functions need only their arguments, and atRunTime ones need a deployment.
	pure, atRunTime bool
	// readsNode functions take a node first.
	readsNode bool
}

var signatures = map[string]signature{
	"get_input":    {usage: "NAME or [NAME, KEY...]", bare: true, least: 1, leading: []kinds{aString}, rest: aStep},
	"get_property": {usage: "[NODE, KEY...]", least: 2, leading: []kinds{aString}, rest: aStep, readsNode: true},
	"expr":         {usage: "EXPRESSION", bare: true, least: 1, first: grammar.Terrace10},

	"concat":         {usage: "[VALUE...]", rest: anything, first: grammar.DSL11, pure: true},
	"merge":          {usage: "[MAP...]", rest: aMap, first: grammar.DSL13, pure: true},
	"string_find":    {usage: "[TEXT, PART]", least: 2, leading: []kinds{aString, aString}, pure: true},
	"string_replace": {usage: "[TEXT, OLD, NEW] with an optional COUNT", least: 3, leading: []kinds{aString, aString, aString, anInt}, pure: true},
	"string_split":   {usage: "[TEXT, SEPARATOR] with an optional INDEX", least: 2, leading: []kinds{aString, aString, anInt}, pure: true},
	"string_lower":   {usage: "TEXT", bare: true, least: 1, pure: true},
	"string_upper":   {usage: "TEXT", bare: true, least: 1, pure: true},

	"get_attribute":       {usage: "[NODE, KEY...]", least: 2, leading: []kinds{aString}, rest: aStep, atRunTime: true, readsNode: true},
	"get_attributes_list": {usage: "[NODE, KEY...]", least: 2, leading: []kinds{aString}, rest: aStep, atRunTime: true, readsNode: true},
	"get_attributes_dict": {usage: "[NODE, KEY or [KEY...]...]", least: 1, leading: []kinds{aString}, rest: aStep | aList, atRunTime: true, readsNode: true},
	"get_output":          {usage: "[NODE, NAME, KEY...]", least: 2, leading: []kinds{aString, aString}, rest: aStep, first: grammar.Terrace10, atRunTime: true, readsNode: true},

	"get_secret":                 {usage: "NAME or [NAME, KEY...]", bare: true, least: 2, rest: aStep, atRunTime: true},
	"get_env":                    {usage: "NAME", bare: true, least: 1, first: grammar.Terrace10, atRunTime: true},
	"get_capability":             {usage: "[DEPLOYMENT, NAME, KEY...]", least: 2, rest: aStep, atRunTime: true},
	"get_environment_capability": {usage: "NAME or [NAME, KEY...]", bare: true, least: 2, rest: aStep, atRunTime: true},
	"get_group_capability":       {usage: "[GROUP, NAME or [NAME...], KEY...]", least: 2, leading: []kinds{aStep, aStep | aList}, rest: aStep, atRunTime: true},
	"get_label":                  {usage: "KEY or [KEY, INDEX]", bare: true, least: 2, leading: []kinds{aString, anInt | aString}, atRunTime: true},
	"get_sys":                    {usage: "[tenant, name] or [deployment, id|name|blueprint|owner]", least: 2, rest: aString, atRunTime: true},
	"get_consumers":              {usage: "ids, names or count", bare: true, least: 1, atRunTime: true},
}

// checkShape checks the arguments as far as they are known.
func (c *call) checkShape() error {
	s := signatures[c.name]
	misuse := func(format string, arguments ...any) error {
		return problemf("write "+c.name+": "+s.usage, c.name+" "+format, arguments...)
	}
	arguments, listed := c.arguments(), c.written.is(value.KindList)
	switch {
	case !listed && (!s.bare || !c.written.isOpen() && !c.written.is(value.KindString)), listed && s.leading == nil && s.rest == 0:
		return misuse("cannot take %s", grammar.Describe(c.written.raw.Kind()))
	case listed && len(arguments) < s.least:
		return misuse("has too few arguments")
	case listed && s.rest == 0 && len(arguments) > len(s.leading):
		return misuse("has too many arguments")
	}
	for at, argument := range c.written.items() {
		allowed := s.rest
		if at < len(s.leading) {
			allowed = s.leading[at]
		}
		if !argument.isOpen() && allowed&(1<<argument.raw.Kind()) == 0 {
			return misuse("cannot take %s as argument %d", grammar.Describe(argument.raw.Kind()), at+1)
		}
	}
	if fault := c.checkWords(arguments); fault != "" {
		return misuse("%s", fault)
	}
	return nil
}

// checkWords checks the arguments that must be more than of the right kind.
func (c *call) checkWords(arguments []Term) (fault string) {
	isNot := func(at int, words ...string) bool {
		return !arguments[at].isOpen() && !slices.Contains(words, arguments[at].raw.Text())
	}
	switch c.name {
	case "get_consumers":
		if isNot(0, "ids", "names", "count") {
			return "cannot give " + arguments[0].raw.String()
		}
	case "get_sys":
		if isNot(0, "tenant", "deployment") || isNot(1, "id", "name", "blueprint", "owner") || arguments[0].raw.Text() == "tenant" && isNot(1, "name") {
			return "cannot give " + c.written.raw.String()
		}
	case "get_label":
		if len(arguments) == 2 && !arguments[1].isOpen() {
			if _, err := strconv.Atoi(arguments[1].raw.Text()); err != nil {
				return "takes a number as its index"
			}
		}
	case "get_attributes_dict":
		return checkAttributePaths(arguments[1:])
	}
	return ""
}

func checkAttributePaths(paths []Term) (fault string) {
	seen := map[string]bool{}
	for _, path := range paths {
		if path.isDynamic() || path.raw.HasUnknown() {
			continue
		}
		steps := asList(path.raw)
		if len(steps) == 0 || slices.ContainsFunc(steps, func(step value.Value) bool { return aStep&(1<<step.Kind()) == 0 }) {
			return "takes paths of keys and indexes"
		}
		name := dotted(steps)
		if seen[name] {
			return "reads " + path.raw.String() + " twice"
		}
		seen[name] = true
	}
	return ""
}

// asList returns a list's items, or anything else as the only item.
func asList(v value.Value) []value.Value {
	if v.Kind() == value.KindList {
		return v.Items()
	}
	return []value.Value{v}
}

// dotted joins the steps of a path. The result is never masked.
func dotted(steps []value.Value) string { return strings.Join(value.List(steps...).Texts(), ".") }
