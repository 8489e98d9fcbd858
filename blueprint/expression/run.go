package expression

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"

	"github.com/terrace/terrace/blueprint/value"
)

// MaxSteps bounds one evaluation. A step is one value, or bytesPerStep of text, that an operation handles.
const MaxSteps = 5_000_000

const bytesPerStep = 8

var errUnknown = errors.New("unknown")

// unknown stands for an unknown value inside the interpreter.
type unknown struct{}

// run is the state of one evaluation.
type run struct {
	paths     [][]string
	reader    Reader
	seen      map[int]any
	steps     int
	sensitive bool
	// stopped is why a hook ended the run.
	stopped error
}

func hooks() []expr.Option {
	define := func(name string, hook func(r *run, x any) (any, error)) expr.Option {
		return expr.Function(name, func(arguments ...any) (any, error) {
			r, _ := arguments[1].(*run)
			result, err := hook(r, arguments[0])
			r.stopped = err
			return result, err
		})
	}
	return []expr.Option{
		define(readHook, (*run).read),
		define(openHook, func(r *run, x any) (any, error) { return x, r.open(x) }),
		define(useHook, func(r *run, x any) (any, error) { return x, r.use(x) }),
		define(pairsHook, func(r *run, x any) (any, error) { return x, r.pairs(x) }),
		expr.Function(arithmeticHook, arithmetic),
		expr.Function(sumHook, sum),
	}
}

func (r *run) read(index any) (any, error) {
	at, _ := index.(int)
	if x, ok := r.seen[at]; ok {
		return x, nil
	}
	v, err := r.reader(r.paths[at])
	r.sensitive = r.sensitive || v.HasSensitive()
	r.seen[at] = fromValue(v)
	return r.seen[at], err
}

func (r *run) spend(steps int) error {
	if r.steps += steps; r.steps > MaxSteps {
		return fmt.Errorf("it takes more than the limit of %d steps", MaxSteps)
	}
	return nil
}

func (r *run) open(x any) error {
	switch x := x.(type) {
	case unknown:
		return errUnknown
	case string:
		return r.spend(1 + len(x)/bytesPerStep)
	case large:
		return r.spend(len(x.digits) * bytesPerStep)
	}
	return r.spend(1)
}

func (r *run) use(x any) error {
	err := r.open(x)
	switch v := reflect.ValueOf(x); v.Kind() {
	case reflect.Slice, reflect.Array:
		for at := 0; at < v.Len() && err == nil; at++ {
			err = r.use(v.Index(at).Interface())
		}
	case reflect.Map:
		for entries := v.MapRange(); err == nil && entries.Next(); {
			err = r.use(entries.Value().Interface())
		}
	default:
	}
	return err
}

func (r *run) pairs(x any) error {
	before := r.steps
	if err := r.use(x); err != nil {
		return err
	}
	const comparisonsPerStep = 16
	if list := reflect.ValueOf(x); list.Kind() == reflect.Slice {
		return r.spend((r.steps - before) * list.Len() / comparisonsPerStep)
	}
	return nil
}

// fromValue converts for the interpreter. An integer too large for an int keeps its digits.
func fromValue(v value.Value) any {
	switch v.Kind() {
	case value.KindNull:
		return nil
	case value.KindUnknown:
		return unknown{}
	case value.KindBool:
		return v.IsTrue()
	case value.KindInt:
		n, _ := new(big.Int).SetString(v.Text(), 10)
		return narrow(n)
	case value.KindFloat:
		f, _ := v.AsFloat()
		return f
	case value.KindList:
		items := make([]any, v.Len())
		for at, item := range v.Items() {
			items[at] = fromValue(item)
		}
		return items
	case value.KindMap:
		entries := make(map[string]any, v.Len())
		for key, item := range v.Entries() {
			entries[key] = fromValue(item)
		}
		return entries
	default:
		return v.Text()
	}
}

func (r *run) toValue(x any) (value.Value, error) {
	if x == (unknown{}) {
		return value.Unknown(), nil
	}
	if r.stopped = r.open(x); r.stopped != nil {
		return value.Null(), r.stopped
	}
	switch x := x.(type) {
	case nil:
		return value.Null(), nil
	case bool:
		return value.Bool(x), nil
	case float64:
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return value.Null(), errNotFinite
		}
		return value.Float(x), nil
	case int, int64, large:
		return value.Number(fmt.Sprint(x))
	case string, fmt.Stringer:
		return value.String(fmt.Sprint(x)), nil
	}
	switch v := reflect.ValueOf(x); v.Kind() {
	case reflect.Slice, reflect.Array:
		return r.toList(v)
	case reflect.Map:
		return r.toMap(v)
	default:
		return value.Null(), fmt.Errorf("a %T cannot be a result", x)
	}
}

func (r *run) toList(v reflect.Value) (list value.Value, err error) {
	items := make([]value.Value, v.Len())
	for at := 0; at < len(items) && err == nil; at++ {
		items[at], err = r.toValue(v.Index(at).Interface())
	}
	return value.List(items...), err
}

func (r *run) toMap(v reflect.Value) (value.Value, error) {
	var entries []value.Entry
	for _, key := range sortedKeys(v) {
		item, err := r.toValue(v.MapIndex(key).Interface())
		if err != nil {
			return value.Null(), err
		}
		entries = append(entries, value.Entry{Key: fmt.Sprint(key), Value: item})
	}
	return value.Map(entries...), nil
}

// sortedKeys leaves out a key, such as NaN, that cannot be looked up.
func sortedKeys(m reflect.Value) []reflect.Value {
	keys := slices.DeleteFunc(m.MapKeys(), func(key reflect.Value) bool { return !m.MapIndex(key).IsValid() })
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return keys
}
