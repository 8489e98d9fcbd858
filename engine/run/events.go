package run

import (
	"fmt"
	"time"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// The kinds of event, under Cloudify's names.
const (
	WorkflowStarted   = "workflow_started"
	WorkflowSucceeded = "workflow_succeeded"
	WorkflowFailed    = "workflow_failed"
	WorkflowCancelled = "workflow_cancelled"
	WorkflowStage     = "workflow_stage"
	TaskStarted       = "task_started"
	TaskSucceeded     = "task_succeeded"
	TaskFailed        = "task_failed"
	TaskRescheduled   = "task_rescheduled"
)

// Activity is what an instance is doing in the graph at hand.
type Activity string

// The activities.
const (
	Waiting Activity = "waiting"
	Running Activity = "running"
	Done    Activity = "done"
	Failed  Activity = "failed"
	Blocked Activity = "blocked"
)

// Progress is a change in an instance's activity. Unlike an event, it is not stored.
type Progress struct {
	NodeID, InstanceID string
	Activity           Activity
}

func (r *Run) emit(event store.Event) {
	event.Time = time.Now().UTC()
	shown := event
	shown.Message, event.Message = r.text(event.Message), r.secrets.Text(event.Message)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder.addEvent(event)
	if observe := r.Observer.Event; observe != nil {
		observe(shown)
	}
}

func (r *Run) progress(i *deploy.Instance, activity Activity) {
	if observe := r.Observer.Progress; observe != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		observe(Progress{NodeID: i.NodeID, InstanceID: i.ID, Activity: activity})
	}
}

// Announce tells of a stage of the workflow as a whole.
func (r *Run) Announce(format string, args ...any) {
	r.emit(store.Event{Kind: WorkflowStage, Message: fmt.Sprintf(format, args...)})
}

// Warn logs a warning about the run as a whole.
func (r *Run) Warn(message string) {
	r.emit(store.Event{Level: string(plugins.Warn), Message: message})
}
