package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Events gives an execution's events to each, in order. With follow, it goes on
// until the execution or ctx ends.
func (e *Engine) Events(ctx context.Context, execution Execution, follow bool, each func(store.Event)) (err error) {
	var after int64
	// read reports whether there may be more to come.
	read := func() bool {
		var now store.Execution
		if now, err = e.choose(Choice{ExecutionID: execution.ID}, nil); err != nil {
			return false
		}
		after, err = e.eventsAfter(ctx, execution, after, each)
		return err == nil && follow && now.Status.Active()
	}
	if read() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		run.Poll(ctx.Done(), func() {
			if ctx.Err() == nil && !read() {
				cancel()
			}
		})
	}
	return err
}

// eventsAfter gives out the events stored so far, a few at a time so that a long log needs no more memory, and returns the last id.
func (e *Engine) eventsAfter(ctx context.Context, execution Execution, after int64, each func(store.Event)) (int64, error) {
	const batch = 1000
	for {
		events, err := e.store.Events(execution.ID, after, batch)
		if len(events) == 0 {
			return after, err
		}
		// A text can turn out to be a secret after it was logged.
		mask, err := e.masker(execution.DeploymentID)
		if err != nil {
			return after, err
		}
		for _, event := range events {
			after, event.Message = event.ID, mask(event.Message)
			each(event)
		}
		if len(events) < batch {
			return after, nil
		}
		if err := ctx.Err(); err != nil {
			return after, err
		}
	}
}

// LogQuery chooses a page of an execution's events.
type LogQuery struct {
	// NodeID and Text, if set, narrow it. Text is sought in the masked messages, whatever their case.
	NodeID, Text string
	// Verbose adds debugging messages, and Problems leaves only warnings and failures.
	Verbose, Problems bool
	// Before is the id of the event that follows the page, or 0 for the last page.
	Before int64
	Limit  int
}

func (q LogQuery) admits(event store.Event) bool {
	level := plugins.Level(event.Level)
	if q.Problems {
		return level == plugins.Warn || level == plugins.Failure ||
			slices.Contains([]string{run.TaskFailed, run.TaskRescheduled, run.WorkflowFailed}, event.Kind)
	}
	return q.Verbose || level != plugins.Debug && level != plugins.Trace
}

// Log returns, in order and masked, the last events that a query admits, and whether there are earlier ones.
func (e *Engine) Log(ctx context.Context, execution Execution, query LogQuery) (page []store.Event, earlier bool, err error) {
	mask, err := e.masker(execution.DeploymentID)
	if err != nil {
		return nil, false, err
	}
	sought, before := strings.ToLower(query.Text), cmp.Or(query.Before, math.MaxInt64)
	for !earlier {
		batch, err := e.store.EventsBefore(execution.ID, query.NodeID, before, query.Limit+1)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, false, err
		}
		if len(batch) == 0 {
			break
		}
		for _, event := range batch {
			if before = event.ID; !query.admits(event) {
				continue
			}
			if event.Message = mask(event.Message); strings.Contains(strings.ToLower(event.Message), sought) {
				page = append(page, event)
			}
		}
		earlier = len(page) > query.Limit
	}
	page = page[:min(len(page), query.Limit)]
	slices.Reverse(page)
	return page, earlier, nil
}
