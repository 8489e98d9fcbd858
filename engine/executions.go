package engine

import (
	"context"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Execution is one run of a workflow.
type Execution struct {
	ID           string       `json:"id"`
	WorkflowID   string       `json:"workflow_id"`
	Status       store.Status `json:"status"`
	IsDryRun     bool         `json:"is_dry_run"`
	DeploymentID string       `json:"deployment_id"`
	CreatedAt    Time         `json:"created_at"`
	StartedAt    Time         `json:"started_at"`
	ScheduledFor Time         `json:"scheduled_for"`
	ScheduleID   Optional     `json:"schedule_id"`
	Ownership
	// ExecutionDetails is nil in a list.
	*ExecutionDetails
}

// ExecutionDetails is the rest of an [Execution].
type ExecutionDetails struct {
	BlueprintID string      `json:"blueprint_id"`
	EndedAt     Time        `json:"ended_at"`
	Error       string      `json:"error"`
	Parameters  value.Value `json:"parameters"`
}

func executionFrom(x store.Execution) Execution {
	return Execution{
		ScheduledFor: Time(x.ScheduledFor), ScheduleID: Optional(x.ScheduleID),
		ID: x.ID, WorkflowID: x.WorkflowID, Status: x.Status, IsDryRun: x.DryRun, DeploymentID: x.DeploymentID,
		CreatedAt: Time(x.CreatedAt), StartedAt: Time(x.StartedAt), Ownership: ownedBy(x.CreatedBy),
	}
}

// Executions lists a deployment's executions, or all for "", oldest first.
func (e *Engine) Executions(deploymentID string) ([]Execution, error) {
	if err := e.checkDeploymentFilter(deploymentID); err != nil {
		return nil, err
	}
	if err := e.buryDead(deploymentID); err != nil {
		return nil, err
	}
	stored, err := e.store.Executions(deploymentID)
	return convert(stored, executionFrom), err
}

func (e *Engine) checkDeploymentFilter(id string) error {
	if id == "" {
		return nil
	}
	_, err := e.store.Deployment(id)
	return e.suggestDeployment(err)
}

// Execution returns one execution in full.
func (e *Engine) Execution(c Choice, visibility Visibility) (Execution, error) {
	stored, err := e.choose(c, func(store.Execution) bool { return true })
	if err != nil {
		return Execution{}, err
	}
	asked, err := requestOf(stored)
	if err != nil {
		return Execution{}, err
	}
	parameters := value.Map()
	if asked.Workflow != nil {
		parameters = asked.Workflow.Parameters
	}
	show, err := e.viewer(stored.DeploymentID, visibility)
	execution := executionFrom(stored)
	execution.ExecutionDetails = &ExecutionDetails{
		BlueprintID: stored.BlueprintID, EndedAt: Time(stored.EndedAt), Error: stored.Error, Parameters: show(markPasswords(parameters)),
	}
	return execution, err
}

// markPasswords marks the likes of a source's password, which is secret before any run has seen it.
func markPasswords(parameters value.Value) value.Value {
	return parameters.Transform(func(part value.Value) value.Value {
		if password := part.Get("password"); !password.IsEmpty() {
			return part.With("password", password.Sensitive())
		}
		return part
	})
}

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
		after, err = e.eventsAfter(execution, after, each)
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
func (e *Engine) eventsAfter(execution Execution, after int64, each func(store.Event)) (int64, error) {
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
	}
}
