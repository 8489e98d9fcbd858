package blueprint

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// merge needs only its maps' keys, so it folds around values that wait for run time.
func merge(maps []Term) (Term, error) {
	sensitive := slices.ContainsFunc(maps, func(m Term) bool { return m.raw.IsSensitive() })
	var members []member
	for _, m := range maps {
		switch {
		case m.isCall():
			return Term{}, errLater
		case m.raw.IsUnknown():
			return constant(Pos{}, value.Unknown().SensitiveIf(sensitive)), nil
		}
		members = append(members, m.members()...)
	}
	merged := mapTerm(Pos{}, members...)
	switch {
	case sensitive && merged.isDynamic():
		return Term{}, errLater
	case sensitive:
		return constant(Pos{}, merged.raw.Sensitive()), nil
	}
	return merged, nil
}

// compute applies a function on text. Its errors never show an argument.
func compute(name string, arguments []value.Value) (value.Value, error) {
	if name == "concat" {
		return value.String(strings.Join(mapped(arguments, value.Value.PythonText), "")), nil
	}
	text := arguments[0].Text()
	switch name {
	case "string_lower":
		return value.String(cases.Lower(language.Und).String(text)), nil
	case "string_upper":
		return value.String(cases.Upper(language.Und).String(text)), nil
	case "string_find":
		before, _, found := strings.Cut(text, arguments[1].Text())
		if !found {
			return value.Int(-1), nil
		}
		return value.Int(utf8.RuneCountInString(before)), nil
	case "string_replace":
		return replace(text, arguments[1].Text(), arguments[2].Text(), arguments[3:])
	}
	return split(text, arguments[1].Text(), arguments[2:])
}

func replace(text, old, replacement string, limit []value.Value) (value.Value, error) {
	count := strings.Count(text, old)
	if len(limit) > 0 {
		if most, ok := limit[0].AsInt(); ok && most >= 0 {
			count = min(count, most)
		}
	}
	if count*(len(replacement)-len(old)) > maxValueBytes {
		return value.Null(), errTooLarge()
	}
	return value.String(strings.Replace(text, old, replacement, count)), nil
}

func split(text, separator string, index []value.Value) (value.Value, error) {
	if separator == "" {
		return value.Null(), problemf("", "string_split cannot take an empty separator")
	}
	if strings.Count(text, separator)*yamltree.Weight("") > maxValueBytes {
		return value.Null(), errTooLarge()
	}
	parts := value.Strings(strings.Split(text, separator)...)
	if len(index) == 0 {
		return parts, nil
	}
	part, ok := stepInto(parts, index[0])
	if !ok {
		return part, problemf("indexes count from 0, or from -1 at the end", "string_split has no part %s", index[0])
	}
	return part, nil
}
