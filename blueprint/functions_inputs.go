package blueprint

import (
	"errors"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

func (e *evaluator) input(c *call, s scope) (Term, error) {
	arguments := c.arguments()
	if arguments[0].isCall() {
		return Term{}, errLater
	}
	var path []value.Value
	for _, step := range arguments[1:] {
		if step.isCall() {
			break
		}
		path = append(path, step.raw)
	}
	result, err := e.readInput(arguments[0].raw.Text(), path, s)
	if err == nil && c.written.isDynamic() {
		err = errLater
	}
	if errors.Is(err, errLater) {
		c.captured = result
	}
	return result, err
}

func (e *evaluator) readInput(name string, path []value.Value, s scope) (Term, error) {
	if err := e.bound.Blueprint.checkInput(name, e.reporter); err != nil {
		return Term{}, err
	}
	return e.descend("input "+strconv.Quote(name), e.bound.inputs[name], path, s)
}

// expression runs an expr. At creation it folds if the branch taken reads only inputs.
func (e *evaluator) expression(c *call, s scope) (Term, error) {
	v, err := c.program.Run(func(path []string) (value.Value, error) {
		switch {
		case path[0] == "inputs":
			t, err := e.expressionInput(c, path, s)
			if err == nil && t.isDynamic() {
				err = errLater
			}
			return t.raw, err
		case path[0] == "nodes":
			return e.expressionOutput(c, path, s)
		case e.runtime == nil:
			return value.Null(), errLater
		}
		return e.parameters.Get(path[1:]...), nil
	})
	if errors.Is(err, errLater) {
		e.captureInputs(c, s)
	} else if _, own := errors.AsType[*problem](err); err != nil && !own {
		err = problemf("", "the expression failed: %v", err)
	}
	return constant(Pos{}, v), err
}

// expressionInput reads inputs, or a path into them in which a missing key is null.
func (e *evaluator) expressionInput(c *call, path []string, s scope) (Term, error) {
	if len(path) > 1 {
		t, err := e.readInput(c.qualify(path[1]), mapped(path[2:], value.String), s)
		if _, ok := errors.AsType[missing](err); ok {
			return Term{}, nil
		}
		return t, err
	}
	var members []member
	for _, input := range e.bound.Blueprint.Inputs {
		if name, ok := strings.CutPrefix(input.Name, c.prefix); ok {
			t, err := e.readInput(input.Name, nil, s)
			if err != nil {
				return t, err
			}
			members = append(members, member{key: name, term: t})
		}
	}
	return mapTerm(Pos{}, members...), nil
}

func (e *evaluator) captureInputs(c *call, s scope) {
	var members []member
	for _, path := range c.program.Paths() {
		if path[0] == "inputs" {
			// An error here counts only if the run comes to that input.
			t, _ := e.expressionInput(c, path, s)
			members = append(members, member{key: strings.Join(path, "."), term: t})
		}
	}
	if members != nil {
		c.captured = mapTerm(Pos{}, members...)
	}
}

func (e *evaluator) expressionOutput(c *call, path []string, s scope) (value.Value, error) {
	read, err := c.outputRead(Pos{}, path)
	if err == nil {
		_, err = e.node(read.Node)
	}
	if err != nil {
		return value.Null(), err
	}
	if e.runtime == nil {
		return value.Null(), errLater
	}
	instance, err := e.instance(end{node: read.Node}, s)
	switch {
	case err != nil:
		return value.Null(), err
	case read.Output == "":
		return e.outputs(instance)
	}
	v, err := e.output(instance, read.Output)
	return v.Get(path[4:]...), err
}
