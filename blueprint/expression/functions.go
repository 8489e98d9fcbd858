package expression

import (
	"fmt"
	"reflect"

	"github.com/expr-lang/expr"

	"github.com/terrace/terrace/blueprint/value"
)

// functions replace the library's own that follow Go's random map order, which
// would make a plan differ on every run, or that round or wrap integers.
func functions() []expr.Option {
	return []expr.Option{
		overSortedMap("keys", func(key, _ any) any { return key }),
		overSortedMap("values", func(_, item any) any { return item }),
		overSortedMap("toPairs", func(key, item any) any { return []any{key, item} }),
		expr.Function("fromJSON", func(arguments ...any) (any, error) {
			text, _ := arguments[0].(string)
			v, err := value.ParseJSON([]byte(text))
			return fromValue(v), err
		}, new(func(string) any)),
		expr.Function("int", toInteger, new(func(any) any)),
		expr.Function("abs", absolute, new(func(any) any)),
	}
}

func overSortedMap(name string, pick func(key, item any) any) expr.Option {
	return expr.Function(name, func(arguments ...any) (any, error) {
		m := reflect.ValueOf(arguments[0])
		if m.Kind() != reflect.Map {
			return nil, fmt.Errorf("%s takes a map", name)
		}
		picked := []any{}
		for _, key := range sortedKeys(m) {
			picked = append(picked, pick(key.Interface(), m.MapIndex(key).Interface()))
		}
		return picked, nil
	}, new(func(any) []any))
}
