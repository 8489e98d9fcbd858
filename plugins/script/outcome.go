package script

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// errDecided tells the ctx command to exit 1 after a call that ends the operation.
var errDecided = errors.New("the operation's outcome is decided")

// outcome collects what a script says about how its operation ends.
type outcome struct {
	// settled is set by the first of abort, retry and returns.
	settled  bool
	returned value.Value
	// verdict holds whatever the exit code is.
	verdict error
	// exception explains a Python script's failure, and afterwards replaces its success.
	exception, afterwards error
}

// decide returns the operation's error, given the process's.
func (o *outcome) decide(exit error) error {
	switch {
	case isStopped(exit):
		return exit
	case exit != nil:
		return cmp.Or(o.verdict, o.exception, exit)
	}
	return cmp.Or(o.verdict, o.afterwards)
}

func (o *outcome) settle(verdict error) error {
	if o.settled {
		o.verdict = plugins.Finalf("a script may use only one of abort-operation, retry-operation and returns, and only once")
		return o.verdict
	}
	o.settled, o.verdict = true, verdict
	if verdict != nil {
		return errDecided
	}
	return nil
}

func (o *outcome) abort(c call) (value.Value, error) {
	args, err := c.bind("message")
	if err != nil {
		return value.Null(), err
	}
	return value.Null(), o.settle(plugins.Finalf("%s", cmp.Or(args.Get("message").Text(), "the script aborted the operation")))
}

func (o *outcome) retry(c call) (value.Value, error) {
	retry, err := readRetry(c)
	if err != nil {
		return value.Null(), err
	}
	return value.Null(), o.settle(retry)
}

func (o *outcome) retryAfterwards(c call) (value.Value, error) {
	retry, err := readRetry(c)
	if err == nil {
		o.afterwards = retry
	}
	return value.Null(), err
}

func (o *outcome) returns(c call) (value.Value, error) {
	if len(c.args) != 1 {
		return value.Null(), errors.New("returns takes one value")
	}
	err := o.settle(nil)
	if err == nil {
		o.returned = c.args[0]
	}
	return value.Null(), err
}

// raised takes in a Python exception: "final" or "retry", then a retry's arguments.
func (o *outcome) raised(c call) (value.Value, error) {
	if len(c.args) == 0 {
		return value.Null(), errors.New("the kind of exception is missing")
	}
	retry, err := readRetry(call{args: c.args[1:]})
	if err != nil {
		return value.Null(), err
	}
	o.exception = retry
	if c.args[0].Text() == "final" {
		o.exception = plugins.Finalf("%s", retry.Message)
	}
	return value.Null(), nil
}

func readRetry(c call) (*plugins.RetryError, error) {
	args, err := c.bind("message", "retry_after")
	if err != nil {
		return nil, err
	}
	retry := &plugins.RetryError{Message: cmp.Or(args.Get("message").Text(), "the script asked to be run again")}
	if after := args.Get("retry_after"); !after.IsNull() {
		number, err := value.Number(after.Text())
		seconds, _ := number.AsFloat()
		if err != nil || seconds < 0 || seconds > math.MaxInt32 {
			return nil, fmt.Errorf("the delay %s is not a number of seconds", after)
		}
		retry.After = new(time.Duration(seconds * float64(time.Second)))
	}
	return retry, nil
}
