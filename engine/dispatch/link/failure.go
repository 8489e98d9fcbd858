package link

import (
	"errors"
	"slices"

	"github.com/terrace/terrace/plugins"
)

// ErrInDoubt marks an operation of which nobody knows how far it got.
var ErrInDoubt = errors.New("the operation is in doubt")

// Failure is an error on its way.
//
// The errors of the engine, such as a guard's refusal, never leave the owner. A
// worker gets a number for each, and the numbers that come back inside its own
// error bring the originals back.
type Failure struct {
	Text           string
	Final, InDoubt bool
	Retry          *plugins.RetryError
	Originals      []int
}

// Describe returns nil for nil.
func Describe(err error) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Text: err.Error(), InDoubt: errors.Is(err, ErrInDoubt), Originals: originalsIn(err)}
	_, f.Final = errors.AsType[*plugins.FinalError](err)
	f.Retry, _ = errors.AsType[*plugins.RetryError](err)
	return f
}

func originalsIn(err error) (numbers []int) {
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As would end at the first
	case *arrivedError:
		return err.failure.Originals
	case interface{ Unwrap() error }:
		return originalsIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			numbers = append(numbers, originalsIn(part)...)
		}
	}
	return numbers
}

// Err returns an error with the same text and kinds, or nil for nil. An owner passes the errors that it has numbered.
func (f *Failure) Err(originals []error) error {
	if f == nil {
		return nil
	}
	arrived := &arrivedError{failure: f}
	for number, original := range originals {
		if slices.Contains(f.Originals, number) {
			arrived.kinds = append(arrived.kinds, original)
		}
	}
	if f.Final {
		arrived.kinds = append(arrived.kinds, &plugins.FinalError{Err: errors.New(f.Text)})
	}
	if f.Retry != nil {
		arrived.kinds = append(arrived.kinds, f.Retry)
	}
	if f.InDoubt {
		arrived.kinds = append(arrived.kinds, ErrInDoubt)
	}
	return arrived
}

type arrivedError struct {
	failure *Failure
	kinds   []error
}

func (e *arrivedError) Error() string { return e.failure.Text }

func (e *arrivedError) Unwrap() []error { return e.kinds }
