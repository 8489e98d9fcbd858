package blueprint

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/terrace/terrace/blueprint/value"
)

const maxMatchTime = 2 * time.Second

// constraint is one rule on an input or a parameter.
type constraint struct {
	pos      Pos
	operator string
	argument Term
	message  string
	// aboutObject marks one that is about the object that the value names; see [Mention].
	aboutObject bool
}

func (p *parser) constraints(list item, typeName string) []constraint {
	var constraints []constraint
	for _, body := range list.Items() {
		operators := body.Value.Without("error_message").Keys()
		if len(operators) != 1 {
			p.errorf(body.Pos, "give each its own list item", "a constraint has exactly one operator")
			continue
		}
		c := constraint{pos: body.Pos, operator: operators[0], argument: list.file.term(body.Get(operators[0])), message: body.Get("error_message").Text()}
		if err := c.checkArgument(); err != nil {
			p.fail(body.Pos, err)
			continue
		}
		c.aboutObject = isAboutObject(c.operator, typeName)
		p.checkLater(c.argument, site{near: body.Pos})
		constraints = append(constraints, c)
	}
	return constraints
}

func (c constraint) checkArgument() error {
	v, wanted := c.argument.raw, ""
	switch {
	case c.argument.isOpen():
	case c.operator == "in_range":
		if ends := c.argument.items(); len(ends) != 2 || slices.ContainsFunc(ends, func(end Term) bool { return !end.isOpen() && !end.raw.IsNumber() }) {
			wanted = "a list of two numbers"
		}
	case c.operator == "pattern" && !fits(v, "regex"):
		wanted = "a valid regular expression"
	case c.operator == "name_pattern" && slices.ContainsFunc(v.Keys(), func(key string) bool { return nameTests[key] == nil }):
		wanted = "only the keys " + strings.Join(slices.Sorted(maps.Keys(nameTests)), ", ")
	case c.operator == "valid_values" && v.Kind() != value.KindList:
		wanted = "a list"
	case v.IsNull() || v.Kind() == value.KindMap && c.operator != "name_pattern":
		wanted = "a value or a function"
	}
	if wanted != "" {
		return problemf("", "%s takes %s", c.operator, wanted)
	}
	return nil
}

// pythonForms finds each escape, and what else Python spells otherwise than the library.
var pythonForms = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\.|\(\?P<|\(\?P=\w+\)|\(\?u\)|\{,\d*\}`)
})

func respell(form string) string {
	if name, ok := strings.CutPrefix(form, "(?P="); ok {
		return `\k<` + strings.TrimSuffix(name, ")") + ">"
	}
	if most, ok := strings.CutPrefix(form, "{,"); ok {
		return "{0," + most
	}
	return cmp.Or(map[string]string{`\Z`: `\z`, `\_`: "_", "(?P<": "(?<", "(?u)": "(?:)"}[form], form)
}

// compilePattern compiles a Python regular expression, which may look ahead, to match at the start.
func compilePattern(pattern string) (*regexp2.Regexp, error) {
	pattern = pythonForms().ReplaceAllStringFunc(pattern, respell)
	if _, err := regexp2.Compile(pattern); err != nil {
		return nil, err
	}
	compiled, err := regexp2.Compile(`\A(?:` + pattern + `)`)
	if err == nil {
		compiled.MatchTimeout = maxMatchTime
	}
	return compiled, err
}

// constrain checks a value's items and constraints. fold evaluates a
// constraint's argument; one that is then still not known is passed over.
func (f *filler) constrain(t Term, d *declaration, fold func(Term) Term) {
	parts := []Term{t}
	if d.itemType != "" && !t.isOpen() {
		parts = t.items()
	}
	for _, part := range parts {
		pos := cmp.Or(part.pos, f.near)
		switch {
		case part.isCall() && len(d.constraints) > 0:
			f.errorf(pos, "give it a plain value", "%s has constraints, so it cannot be a function", f.subject)
		case part.isOpen():
		case !fits(part.raw, d.itemType):
			f.mismatch(part, d.itemType, "each item of "+f.subject)
		default:
			for _, c := range d.constraints {
				c.argument = fold(c.argument)
				f.fail(pos, c.check(f.subject, part.raw))
			}
		}
	}
}

func (c constraint) check(subject string, v value.Value) error {
	argument := c.argument.raw
	if c.aboutObject || c.argument.isDynamic() || argument.HasUnknown() {
		return nil
	}
	if err := c.checkArgument(); err != nil {
		return err
	}
	holds, err := c.holds(v)
	if holds || err != nil {
		return err
	}
	// Text may be a password, so it is shown only where it was to be one of a list.
	if v.IsNumber() || c.operator == "valid_values" {
		subject = fmt.Sprintf("the value %s of %s", v, subject)
	}
	hint := c.message
	if hint == "" && v.Kind() == value.KindString && strings.Contains(c.operator, "_") && !v.IsSensitive() && readYAML(v).IsNumber() {
		hint = "it is a string; to give a number as NAME=VALUE, declare type: integer or float"
	}
	return problemf(hint, "%s breaks the constraint %s: %s", subject, c.operator, argument)
}

func (c constraint) holds(v value.Value) (bool, error) {
	argument := c.argument.raw
	switch c.operator {
	case "equal":
		return same(v, argument), nil
	case "valid_values":
		return slices.ContainsFunc(argument.Items(), func(valid value.Value) bool { return same(v, valid) }), nil
	case "greater_than":
		return compares(v, argument, 1), nil
	case "greater_or_equal":
		return compares(v, argument, 1, 0), nil
	case "less_than":
		return compares(v, argument, -1), nil
	case "less_or_equal":
		return compares(v, argument, -1, 0), nil
	case "in_range":
		return compares(v, argument.Items()[0], 1, 0) && compares(v, argument.Items()[1], -1, 0), nil
	case "length":
		return compares(length(v), argument, 0), nil
	case "min_length":
		return compares(length(v), argument, 1, 0), nil
	case "max_length":
		return compares(length(v), argument, -1, 0), nil
	case "pattern":
		return matches(argument.Text(), v)
	}
	return FitsNamePattern(v.Text(), argument), nil
}

func same(a, b value.Value) bool { return a.Equal(b) || compares(a, b, 0) }

// compares reports whether a and b are numbers whose comparison gives one of the outcomes.
func compares(a, b value.Value, outcomes ...int) bool {
	const precision = 512
	x, _, errA := big.ParseFloat(a.Text(), 10, precision, big.ToNearestEven)
	y, _, errB := big.ParseFloat(b.Text(), 10, precision, big.ToNearestEven)
	return a.IsNumber() && b.IsNumber() && errA == nil && errB == nil && slices.Contains(outcomes, x.Cmp(y))
}

// length is null for what has none.
func length(v value.Value) value.Value {
	switch v.Kind() {
	case value.KindString:
		return value.Int(utf8.RuneCountInString(v.Text()))
	case value.KindList, value.KindMap:
		return value.Int(v.Len())
	default:
		return value.Null()
	}
}

func matches(pattern string, v value.Value) (bool, error) {
	compiled, err := compilePattern(pattern)
	if err != nil || v.Kind() != value.KindString {
		return false, err
	}
	matched, err := compiled.MatchString(v.Text())
	if err != nil {
		return false, problemf("simplify the pattern", "matching a pattern takes longer than the limit of %s", maxMatchTime)
	}
	return matched, nil
}
