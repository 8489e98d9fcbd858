package expression

import (
	"errors"
	"math"
	"math/big"
	"reflect"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"
)

var errNotFinite = errors.New("the result is not a finite number, as after a division by zero")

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

func sum(arguments ...any) (total any, err error) {
	list := reflect.ValueOf(arguments[0])
	if list.Kind() != reflect.Slice {
		return nil, errors.New("sum takes a list")
	}
	total = 0
	for at := 0; at < list.Len() && err == nil; at++ {
		total, err = arithmetic("+", total, list.Index(at).Interface())
	}
	return total, err
}

func absolute(arguments ...any) (any, error) {
	if n := widen(arguments[0]); n != nil {
		return narrow(n.Abs(n)), nil
	}
	return builtin.Abs(arguments[0]), nil
}

func toInteger(arguments ...any) (any, error) {
	switch x := arguments[0].(type) {
	case large:
		return x, nil
	case float64:
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return nil, errNotFinite
		}
		n, _ := big.NewFloat(x).Int(nil)
		return narrow(n), nil
	}
	return builtin.Int(arguments[0]), nil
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
