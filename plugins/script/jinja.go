package script

import (
	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
)

// jinjaEnvironment is the library's own, taught to use maps that keep their order, and with its faulty filters replaced.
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
	filters := exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters)
	filters.Update(exec.NewFilterSet(map[string]exec.FilterFunction{
		"items": itemsFilter, "dictsort": dictsortFilter, "format": formatFilter, "reverse": reverseFilter, "int": intFilter,
	}))
	return &exec.Environment{
		Context: exec.EmptyContext().Update(builtins.GlobalFunctions),
		Filters: filters, Tests: builtins.Tests, ControlStructures: builtins.ControlStructures, Methods: methods,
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
