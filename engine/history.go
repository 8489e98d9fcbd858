package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Summary is an execution as a list shows it.
type Summary struct {
	Execution
	Ended time.Time
	// Routine is set for the check of a drift watch, and Repair for any check that may repair.
	Routine, Repair bool
	// Resumable is set if it stopped with something left that a resume may carry on.
	Resumable bool
}

func summaryFrom(x store.Execution) Summary {
	asked, _ := requestOf(x) // one that cannot be read is listed all the same
	return Summary{
		Execution: executionFrom(x), Ended: x.EndedAt, Routine: x.Routine(), Repair: asked.Drift != nil && asked.Drift.Repair,
		Resumable: (x.Status == store.Failed || x.Status == store.Cancelled) && resumable(x),
	}
}

// Summary returns one execution with its details, masked.
func (e *Engine) Summary(executionID string) (Summary, error) {
	stored, err := e.choose(Choice{ExecutionID: executionID}, nil)
	if err != nil {
		return Summary{}, err
	}
	summary := summaryFrom(stored)
	summary.ExecutionDetails, err = e.detailer(Masked)(stored)
	return summary, err
}

// History lists executions, newest first.
func (e *Engine) History(page store.Recent) ([]Summary, error) {
	if err := e.buryDead(page.DeploymentID); err != nil {
		return nil, err
	}
	stored, err := e.store.RecentExecutions(page)
	return convert(stored, summaryFrom), err
}

// Span is one attempt at an operation.
type Span struct {
	Operation string
	// End is zero while it runs, and if its process died.
	Start, End time.Time
	// Outcome is the kind of the event that ended it, or "".
	Outcome string
}

// Track is what one instance did in an execution.
type Track struct {
	NodeID, InstanceID string
	Spans              []Span
}

// mostSteps bounds a timeline, since an operation can be tried again without end.
const mostSteps = 20_000

// Timeline returns each instance's operations, in the order in which the instances began.
// It is not whole if the execution has too many.
func (e *Engine) Timeline(executionID string) (tracks []Track, whole bool, err error) {
	steps, err := e.store.Steps(executionID, mostSteps)
	type operation struct{ instanceID, name string }
	trackOf, open := map[string]int{}, map[operation][]int{}
	for _, step := range steps {
		key := operation{step.InstanceID, step.Operation}
		switch step.Kind {
		case run.WorkflowStarted:
			clear(open) // a resume does not end what an earlier attempt left running
		case run.TaskStarted:
			if _, known := trackOf[step.InstanceID]; !known {
				trackOf[step.InstanceID], tracks = len(tracks), append(tracks, Track{NodeID: step.NodeID, InstanceID: step.InstanceID})
			}
			track := &tracks[trackOf[step.InstanceID]]
			open[key], track.Spans = append(open[key], len(track.Spans)), append(track.Spans, Span{Operation: step.Operation, Start: step.Time})
		case run.TaskSucceeded, run.TaskFailed, run.TaskRescheduled:
			if waiting := open[key]; len(waiting) > 0 {
				span := &tracks[trackOf[step.InstanceID]].Spans[waiting[0]]
				span.End, span.Outcome, open[key] = step.Time, step.Kind, waiting[1:]
			}
		}
	}
	return tracks, len(steps) < mostSteps, err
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
