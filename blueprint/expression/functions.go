package expression

import (
	"fmt"
	"math/big"
	"reflect"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/terrace/terrace/blueprint/value"
)

// functions replace the library's own that follow Go's random map order, which
// would make a plan differ on every run, or that round integers.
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

// arithmetic applies +, - or *. Integers grow where the library's would wrap.
func arithmetic(arguments ...any) (any, error) {
	operator, left, right := arguments[0], arguments[1], arguments[2]
	exact, loose := (*big.Int).Mul, runtime.Multiply
	switch operator {
	case "+":
		exact, loose = (*big.Int).Add, runtime.Add
	case "-":
		exact, loose = (*big.Int).Sub, runtime.Subtract
	}
	if a, b := widen(left), widen(right); a != nil && b != nil {
		return narrow(exact(new(big.Int), a, b)), nil
	}
	return loose(left, right), nil
}

// large is an integer that does not fit an int.
type large struct{ digits string }

func (l large) String() string { return l.digits }

// MarshalJSON serves toJSON.
func (l large) MarshalJSON() ([]byte, error) { return []byte(l.digits), nil }

// widen returns nil for what is not an integer.
func widen(x any) *big.Int {
	if n, ok := x.(int); ok {
		return big.NewInt(int64(n))
	}
	l, _ := x.(large)
	n, _ := new(big.Int).SetString(l.digits, 10)
	return n
}

func narrow(n *big.Int) any {
	if n.IsInt64() {
		return int(n.Int64())
	}
	return large{n.String()}
}
