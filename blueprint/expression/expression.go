// Package expression evaluates expr-lang expressions over users' values.
//
// An expression has no effects, always gives the same result for the same
// values, and ends within a bounded number of steps. Its result is unknown if
// it needed something unknown, and sensitive if it read something sensitive.
package expression

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/terrace/terrace/blueprint/value"
)

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	code  *vm.Program
	paths [][]string
}

// Reader returns the value at a path: a name, then the keys written after it.
type Reader func(path []string) (value.Value, error)

// Compile checks an expression that may refer to the given names.
func Compile(text string, names ...string) (*Program, error) {
	options := append(functions(), expr.DisableBuiltin("now"), expr.Optimize(false))
	// The text is checked as written first, since the rewriting hides the types of literals.
	if _, err := expr.Compile(text, append(options, declare(names))...); err != nil {
		return nil, describe(err)
	}
	r := newRewriter(names)
	options = append(options, hooks()...)
	code, err := expr.Compile(text, append(options, declare(append(slices.Clip(names), runName)), expr.Patch(r))...)
	if err != nil {
		return nil, describe(err)
	}
	if r.usesEnv {
		return nil, errors.New("$env is not available")
	}
	return &Program{code: code, paths: r.paths}, nil
}

func declare(names []string) expr.Option {
	env := types.Map{}
	for _, name := range names {
		env[name] = types.Any
	}
	return expr.Env(env)
}

// describe drops the library's own copy of the source line.
func describe(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(located.Message)
	}
	return err
}

// Paths lists every path that the expression may read. The caller must not change them.
func (p *Program) Paths() [][]string { return p.paths }

// Uses reports whether the expression refers to name.
func (p *Program) Uses(name string) bool {
	return slices.ContainsFunc(p.paths, func(path []string) bool { return path[0] == name })
}

// Evaluate runs the expression over a map of names. A missing key is nil.
func (p *Program) Evaluate(env value.Value) (value.Value, error) {
	return p.Run(func(path []string) (value.Value, error) { return env.Get(path...), nil })
}

// Run evaluates the expression, calling read for just the paths that it comes
// to. An error from read is returned as it is.
func (p *Program) Run(read Reader) (value.Value, error) {
	r := &run{paths: p.paths, reader: read, seen: map[int]any{}}
	result, err := expr.Run(p.code, map[string]any{runName: r})
	var v value.Value
	if err == nil {
		v, err = r.toValue(result)
	}
	switch {
	case errors.Is(r.stopped, errUnknown):
		return value.Unknown().SensitiveIf(r.sensitive), nil
	case r.stopped != nil:
		return value.Null(), r.stopped
	case err != nil && r.sensitive:
		return value.Null(), fmt.Errorf("it failed on a sensitive value, so the reason is %s", value.Mask)
	case err != nil:
		return value.Null(), describe(err)
	}
	return v.SensitiveIf(r.sensitive), nil
}
