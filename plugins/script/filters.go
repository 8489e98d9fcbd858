package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
)

func itemsFilter(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if in.IsDict() {
		return exec.AsValue(inOrder(in, pair))
	}
	original, _ := builtins.Filters.Get("items")
	return original(e, in, args)
}

func dictsortFilter(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if in.IsDict() {
		in = exec.AsValue(in.ToGoSimpleType(false))
	}
	original, _ := builtins.Filters.Get("dictsort")
	return original(e, in, args)
}

// reverseFilter replaces one that sorts a list as well.
func reverseFilter(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if !in.IsList() && !in.IsDict() {
		original, _ := builtins.Filters.Get("reverse")
		return original(e, in, args)
	}
	var items []any
	in.Iterate(func(_, _ int, item, _ *exec.Value) bool {
		items = append(items, item.Interface())
		return true
	}, func() {})
	slices.Reverse(items)
	return exec.AsValue(items)
}

// numberFilter replaces int or float, which make 0 of true.
func numberFilter(name string) exec.FilterFunction {
	original, _ := builtins.Filters.Get(name)
	return func(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
		if in.IsBool() && in.Bool() {
			in = exec.AsValue(1)
		}
		return original(e, in, args)
	}
}

// placeholder is one of Python's: an optional name, the flags and width, and the verb.
var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%(?:\((\w+)\))?([-+ 0#]*\d*(?:\.\d+)?)(.?)`) })

// formatFilter replaces one that follows Go's rules, and so prints %!s(int=80) for a number.
func formatFilter(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if in.IsError() {
		return in
	}
	var faults []error
	unused := args.Args
	text := placeholder().ReplaceAllStringFunc(in.String(), func(found string) string {
		parts := placeholder().FindStringSubmatch(found)
		name, flags, verb := parts[1], parts[2], parts[3]
		if verb == "%" {
			return verb
		}
		v := args.KwArgs[name]
		if name == "" && len(unused) > 0 {
			v, unused = unused[0], unused[1:]
		}
		switch {
		case v == nil:
			faults = append(faults, fmt.Errorf("%s has no argument", found))
		case verb == "s":
			return fmt.Sprintf("%"+flags+verb, v.String())
		case v.IsNumber() && strings.ContainsAny(verb, "dioxX"):
			return fmt.Sprintf("%"+flags+strings.Replace(verb, "i", "d", 1), v.Integer())
		case v.IsNumber() && strings.ContainsAny(verb, "feE"):
			return fmt.Sprintf("%"+flags+verb, v.Float())
		default:
			faults = append(faults, fmt.Errorf("%s cannot take its argument", found))
		}
		return ""
	})
	if len(unused) > 0 {
		faults = append(faults, errors.New("there are too many arguments"))
	}
	if len(faults) > 0 {
		return exec.AsValue(errors.Join(faults...))
	}
	return exec.AsValue(text)
}
