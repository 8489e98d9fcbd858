package run

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// An operation that asks to be retried is usually waiting for something, so it gets many tries.
const (
	requestedRetries     = 60
	defaultRetryInterval = 15 * time.Second
)

// errNotReady repeats a call with UntilTrue, however many tries that takes.
var errNotReady = &plugins.RetryError{Message: "not ready yet"}

func (s *Sequence) retry(c Call) (plugins.Result, error) {
	var granted []*plugins.Plan
	for number := 0; ; number++ {
		s.emit(c, store.Event{Kind: TaskStarted, Message: "started"})
		result, err := s.attempt(c, number, &granted)
		if err == nil && c.UntilTrue && (result.Returned.IsEmpty() || result.Returned.Equal(value.Bool(false))) {
			err = errNotReady
		}
		if err == nil {
			s.emit(c, store.Event{Kind: TaskSucceeded, Message: "succeeded"})
			return result, nil
		}
		delay, again := s.Run.retryDelay(c, number, err)
		if !again {
			s.emit(c, store.Event{Kind: TaskFailed, Message: "failed: " + err.Error()})
			return result, err
		}
		s.emit(c, store.Event{Kind: TaskRescheduled, Message: fmt.Sprintf("trying again in %s: %v", delay, err)})
		select {
		case <-time.After(delay):
		case <-s.Run.Signals.Stop.Done():
			return result, ErrCancelled
		}
	}
}

func (r *Run) maxRetries(op *blueprint.Operation, requested bool) int {
	switch {
	case op.MaxRetries != nil:
		return *op.MaxRetries
	case requested && r.Options.Retries == 0:
		return requestedRetries
	}
	return r.Options.Retries
}

func (r *Run) retryDelay(c Call, number int, err error) (time.Duration, bool) {
	request, requested := errors.AsType[*plugins.RetryError](err)
	_, final := errors.AsType[*plugins.FinalError](err)
	limit := r.maxRetries(c.Operation, requested)
	flaky := c.isFlaky(err) && number+1 < c.View.Node.Retry.Attempts
	// A request is no failure: a delete that is waiting must not be passed over as an ignored one.
	heeded := requested && (c.IgnoreFailure || c.Operation.MaxRetries != nil)
	exhausted := final || (c.Check || c.IgnoreFailure) && !heeded || limit >= 0 && number >= limit && request != errNotReady
	switch {
	case Withheld(err) || r.Signals.Stop.Err() != nil || exhausted && !flaky:
		return 0, false
	case flaky && c.View.Node.Retry.Interval != nil:
		return *c.View.Node.Retry.Interval, true
	case requested && request.After != nil:
		return *request.After, true
	case c.Operation.RetryInterval != nil:
		return *c.Operation.RetryInterval, true
	case r.Options.RetryInterval != nil:
		return *r.Options.RetryInterval, true
	}
	return defaultRetryInterval, true
}

// isFlaky reports whether the node's own retry setting names the error.
func (c Call) isFlaky(err error) bool {
	_, guarded := errors.AsType[*GuardError](err)
	return !guarded && c.Operation.Plugin == c.View.Traits.Plugin &&
		slices.ContainsFunc(c.View.Node.Retry.Errors, func(pattern *regexp.Regexp) bool { return pattern.MatchString(err.Error()) })
}
