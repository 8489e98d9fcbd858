package script

import (
	"cmp"
	"errors"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
)

// jinjaEnvironment is the library's own, taught to use maps that keep their order, and with its faulty filters and methods replaced.
func jinjaEnvironment() *exec.Environment {
	// The library's methods that change a map change only a copy, so they are left out.
	get, _ := builtins.Methods.Dict.Get("get")
	clone, _ := builtins.Methods.Dict.Get("copy")
	methods := builtins.Methods
	methods.Dict = exec.NewMethodSet(map[string]exec.Method[map[string]any]{
		"get": get, "copy": clone,
		"keys":   listing(func(key, _ any) any { return key }),
		"values": listing(func(_, item any) any { return item }),
		"items":  listing(pair),
	})
	methods.Str = stringMethods()
	filters := exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters)
	filters.Update(exec.NewFilterSet(map[string]exec.FilterFunction{
		"items": itemsFilter, "dictsort": dictsortFilter, "format": formatFilter, "reverse": reverseFilter,
		"int": numberFilter("int"), "float": numberFilter("float"),
	}))
	return &exec.Environment{
		Context: exec.EmptyContext().Update(builtins.GlobalFunctions),
		Filters: filters, Tests: builtins.Tests, ControlStructures: builtins.ControlStructures, Methods: methods,
	}
}

// stringMethods has to name those that it keeps, since the library's set can be neither listed nor changed.
func stringMethods() *exec.MethodSet[string] {
	methods := map[string]exec.Method[string]{}
	for name := range strings.FieldsSeq(`capitalize capwords casefold center encode endswith expandtabs find format format_map
		isalnum isalpha isascii isdecimal isdigit islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip
		partition removeprefix removesuffix replace rfind rjust rpartition rstrip splitlines startswith strip swapcase title upper zfill`) {
		methods[name], _ = builtins.Methods.Str.Get(name)
	}
	methods["split"], methods["rsplit"] = splitting(false), splitting(true)
	methods["count"] = func(text string, _ *exec.Value, args *exec.VarArgs) (any, error) {
		if len(args.Args) != 1 || !args.Args[0].IsString() {
			return nil, errors.New("count takes one string")
		}
		return strings.Count(text, args.Args[0].String()), nil
	}
	return exec.NewMethodSet(methods)
}

// splitting replaces split or rsplit, which miscount their splits.
func splitting(fromEnd bool) exec.Method[string] {
	return func(text string, _ *exec.Value, args *exec.VarArgs) (any, error) {
		if len(args.Args)+len(args.KwArgs) == 0 {
			return strings.Fields(text), nil
		}
		var separator string
		var most int
		err := args.Take(exec.PositionalArgument("sep", nil, exec.StringArgument(&separator)),
			exec.KeywordArgument("maxsplit", exec.AsValue(-1), exec.IntArgument(&most)))
		if err != nil || separator == "" {
			return nil, cmp.Or(err, errors.New("the separator is empty"))
		}
		parts := strings.Split(text, separator)
		switch rest := len(parts) - most; {
		case most < 0 || rest <= 1:
			return parts, nil
		case fromEnd:
			return append([]string{strings.Join(parts[:rest], separator)}, parts[rest:]...), nil
		}
		return strings.SplitN(text, separator, most+1), nil
	}
}

func pair(key, item any) any { return []any{key, item} }

func listing(pick func(key, item any) any) exec.Method[map[string]any] {
	return func(_ map[string]any, self *exec.Value, _ *exec.VarArgs) (any, error) {
		return inOrder(self, pick), nil
	}
}

func inOrder(dict *exec.Value, pick func(key, item any) any) []any {
	picked := []any{}
	dict.Iterate(func(_, _ int, key, item *exec.Value) bool {
		picked = append(picked, pick(key.Interface(), item.Interface()))
		return true
	}, func() {})
	return picked
}
