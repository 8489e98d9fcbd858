package blueprint

import (
	"errors"
	"strconv"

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
