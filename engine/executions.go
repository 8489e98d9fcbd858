package engine

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/terrace/terrace/blueprint/value"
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

// ExecutionListing chooses executions, which are oldest first unless it says otherwise. The zero listing has all.
type ExecutionListing struct {
	DeploymentID string
	Order        []store.Ordering
	Skip, Limit  int
}

// Executions lists executions without their details.
func (e *Engine) Executions(listing ExecutionListing) (executions []Execution, _ error) {
	query := store.ExecutionQuery{Order: listing.Order, Skip: listing.Skip, Limit: cmp.Or(listing.Limit, math.MaxInt32)}
	if listing.DeploymentID != "" {
		query.Matching = map[string][]string{"deployment_id": {listing.DeploymentID}}
	}
	parts, _, err := e.ExecutionPage(query, false)
	if err != nil {
		return nil, err
	}
	for part, err := range parts {
		if err != nil {
			return nil, err
		}
		executions = append(executions, part...)
	}
	return executions, nil
}

// executionsAtOnce bounds the memory that a long page takes.
const executionsAtOnce = 1000

// ExecutionPage returns a page of executions, masked and in parts that are read as they are asked for, and how many match in all.
func (e *Engine) ExecutionPage(query store.ExecutionQuery, detailed bool) (_ iter.Seq2[[]Execution, error], total int, err error) {
	var deploymentID string
	if ids := query.Matching["deployment_id"]; len(ids) == 1 {
		deploymentID = ids[0]
	}
	if err := cmp.Or(e.checkDeploymentFilter(deploymentID), e.buryDead(deploymentID)); err != nil {
		return nil, 0, err
	}
	if query.Limit <= executionsAtOnce {
		page, total, err := e.readExecutions(query, detailed)
		return func(yield func([]Execution, error) bool) { yield(page, nil) }, total, err
	}
	parts, total, err := e.store.SplitQuery(query, executionsAtOnce)
	return func(yield func([]Execution, error) bool) {
		for _, part := range parts {
			if page, _, err := e.readExecutions(part, detailed); !yield(page, err) {
				return
			}
		}
	}, total, err
}

func (e *Engine) readExecutions(query store.ExecutionQuery, detailed bool) (_ []Execution, total int, err error) {
	stored, total, err := e.store.ExecutionPage(query)
	page, detail := convert(stored, executionFrom), e.detailer(Masked)
	for at := 0; detailed && at < len(page) && err == nil; at++ {
		page[at].ExecutionDetails, err = detail(stored[at])
	}
	return page, total, err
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
	execution := executionFrom(stored)
	execution.ExecutionDetails, err = e.detailer(visibility)(stored)
	return execution, err
}

// detailer returns what gives executions' details. It reads a deployment's secrets at most once, and only if there is text to mask.
func (e *Engine) detailer(visibility Visibility) func(store.Execution) (*ExecutionDetails, error) {
	viewer := remembering(func(id string) (func(value.Value) value.Value, error) { return e.viewer(id, visibility) })
	masker := remembering(e.masker)
	return func(x store.Execution) (*ExecutionDetails, error) {
		asked, err := requestOf(x)
		if err != nil {
			return nil, err
		}
		details := &ExecutionDetails{BlueprintID: x.BlueprintID, EndedAt: Time(x.EndedAt), Parameters: value.Map()}
		if asked.Workflow != nil {
			details.Parameters = markPasswords(asked.Workflow.Parameters)
		}
		if details.Parameters.HasSensitive() || len(details.Parameters.Sensitive().SensitiveTexts()) > 0 {
			show, err := viewer(x.DeploymentID)
			if err != nil {
				return nil, err
			}
			details.Parameters = show(details.Parameters)
		}
		if x.Error != "" {
			// A text can turn out to be a secret after the run has ended.
			mask, err := masker(x.DeploymentID)
			if err != nil {
				return nil, err
			}
			details.Error = mask(x.Error)
		}
		return details, nil
	}
}

// remembering returns read with a memory of what it has read, for one goroutine.
func remembering[T any](read func(id string) (T, error)) func(string) (T, error) {
	known := map[string]T{}
	return func(id string) (T, error) {
		found, ok := known[id]
		if ok {
			return found, nil
		}
		found, err := read(id)
		if err == nil {
			known[id] = found
		}
		return found, err
	}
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

// Choice names an execution: by its id, or as a deployment's latest.
type Choice struct {
	ExecutionID  string `json:"execution_id,omitempty"`
	DeploymentID string `json:"deployment_id,omitempty"`
}

// choose prefers, among a deployment's executions, the latest that suits.
func (e *Engine) choose(c Choice, suits func(store.Execution) bool) (store.Execution, error) {
	if (c.ExecutionID == "") == (c.DeploymentID == "") {
		return store.Execution{}, errors.New("name either an execution, or a deployment with -d")
	}
	if c.ExecutionID != "" {
		return e.examined(c.ExecutionID)
	}
	if err := e.buryDead(c.DeploymentID); err != nil {
		return store.Execution{}, err
	}
	if _, err := e.store.Deployment(c.DeploymentID); err != nil {
		return store.Execution{}, e.suggestDeployment(err)
	}
	return e.latest(c.DeploymentID, suits)
}

// Cancel asks an execution's own process to end it at a level of cancelling, and returns at once.
func (e *Engine) Cancel(c Choice, level store.Status) (Execution, error) {
	execution, err := e.choose(c, func(x store.Execution) bool { return x.Status.Active() && !x.StartedAt.IsZero() })
	if err != nil {
		return Execution{}, err
	}
	if !execution.Status.Active() {
		return Execution{}, fmt.Errorf("execution %s is not running: it is %s", execution.ID, execution.Status)
	}
	if err := e.store.Write(func(tx *store.Tx) error { return tx.CancelExecution(execution.ID, level) }); err != nil {
		return Execution{}, err
	}
	return e.Execution(Choice{ExecutionID: execution.ID}, Masked)
}
