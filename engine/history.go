package engine

import (
	"time"

	"github.com/terrace/terrace/engine/run"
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
