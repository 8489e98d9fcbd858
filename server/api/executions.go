package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

func executionRoutes() []mountable {
	return []mountable{ListExecutions, DeleteExecutions, GetExecution, StartExecution, ActOnExecution, GetReport, Converse}
}

// Switch is a boolean that may also be written as a string, as Cloudify's clients do.
type Switch bool

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Switch) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(bytes.ToLower(bytes.Trim(data, `"`)), (*bool)(s))
}

// ManagerExecution is an execution as Cloudify's API gives it, where success is "terminated".
type ManagerExecution struct {
	engine.Execution
	// StatusDisplay is the status as commands show it.
	StatusDisplay store.Status `json:"status_display"`
	// IsSystem is always false.
	IsSystem bool `json:"is_system_workflow"`
}

// terminated is Cloudify's word for [store.Completed].
const terminated = "terminated"

func managerExecution(x engine.Execution, err error) (ManagerExecution, error) {
	shown := ManagerExecution{Execution: x, StatusDisplay: x.Status}
	if x.Status == store.Completed {
		shown.Status = terminated
	}
	return shown, err
}

// Latest stands, in place of an execution's id, for the latest of a deployment.
const Latest = "latest"

// Chosen is the input of a route that takes an execution.
type Chosen struct {
	ID           string `path:"id" doc:"An execution's id, or latest."`
	DeploymentID string `query:"deployment_id" doc:"The deployment whose latest execution is meant."`
}

func (c Chosen) choice() engine.Choice {
	if c.ID == Latest {
		c.ID = ""
	}
	return engine.Choice{ExecutionID: c.ID, DeploymentID: c.DeploymentID}
}

// ChosenReveal is the input of [GetExecution].
type ChosenReveal struct {
	Chosen
	Reveal
}

// ExecutionAction is the input of [ActOnExecution].
type ExecutionAction struct {
	Chosen
	Body Acting
}

// Acting cancels or resumes an execution.
type Acting struct {
	Action string `json:"action" enum:"cancel,force-cancel,kill,resume,force-resume"`
}

// CancelActions returns the actions that cancel, each with its level.
func CancelActions() map[string]store.Status {
	return map[string]store.Status{"cancel": store.Cancelling, "force-cancel": store.ForceCancelling, "kill": store.KillCancelling}
}

// RunOptions are the choices for any run.
type RunOptions struct {
	// Queue waits for another run on the deployment, instead of being refused.
	Queue       Switch `json:"queue,omitempty"`
	Parallelism int    `json:"parallelism,omitempty"`
}

func (o RunOptions) request(order engine.Order) runs.Request {
	return runs.Request{Order: order, Queue: bool(o.Queue), Options: run.Options{Parallelism: o.Parallelism, Attributes: true}}
}

// Starting asks for a workflow.
type Starting struct {
	DeploymentID string      `json:"deployment_id"`
	WorkflowID   string      `json:"workflow_id"`
	Parameters   value.Value `json:"parameters,omitzero"`
	AllowCustom  Switch      `json:"allow_custom_parameters,omitempty"`
	Force        Switch      `json:"force,omitempty"`
	DryRun       Switch      `json:"dry_run,omitempty"`
	Where        string      `json:"where,omitempty"`
	// ScheduledTime is refused, so that what was meant for later never runs now.
	ScheduledTime string `json:"scheduled_time,omitempty" hidden:"true"`
	RunOptions
}

// The routes of executions.
var (
	GetExecution = Route[ChosenReveal, ManagerExecution]{
		Pattern: "GET /executions/{id}", Role: access.Viewer, Summary: "Get an execution",
		serve: func(c Call, in ChosenReveal) (ManagerExecution, error) {
			return managerExecution(revealing(c, in.Reveal, func(v engine.Visibility) (engine.Execution, error) { return c.Engine.Execution(in.choice(), v) }))
		},
	}
	StartExecution = Route[With[Starting], ManagerExecution]{
		Pattern: "POST /executions", Role: access.Operator, Summary: "Start a workflow, and return at once", Status: http.StatusCreated, serve: startExecution,
	}
	ActOnExecution = Route[ExecutionAction, ManagerExecution]{
		Pattern: "POST /executions/{id}", Role: access.Operator, Summary: "Cancel or resume an execution, and return at once", serve: actOnExecution,
	}
	GetReport = Route[Named, *run.Report]{
		Pattern: "GET /executions/{id}/report", Role: access.Viewer, Summary: "Get what an execution that a server ran has done to each node",
		serve: func(c Call, in Named) (*run.Report, error) {
			ended, err := c.records().Report(in.ID)
			return ended.Report, err
		},
	}
)

func startExecution(c Call, in With[Starting]) (ManagerExecution, error) {
	asked := in.Body
	switch {
	case asked.DeploymentID == "" || asked.WorkflowID == "":
		return ManagerExecution{}, errors.New("both deployment_id and workflow_id are needed")
	case asked.ScheduledTime != "":
		return ManagerExecution{}, errors.New("scheduled_time is not supported here; create a schedule under /execution-schedules")
	}
	if err := expectMap("parameters", asked.Parameters); err != nil {
		return ManagerExecution{}, err
	}
	asked.Queue = asked.Queue || asked.Force
	request := asked.request(engine.Order{Action: engine.ActionStart, Target: engine.Target{DeploymentID: asked.DeploymentID}, Invocation: engine.Invocation{
		Workflow: asked.WorkflowID, Parameters: engine.Given{Values: asked.Parameters}, AllowCustom: bool(asked.AllowCustom),
		Force: bool(asked.Force), Where: asked.Where,
	}})
	request.Options.DryRun = bool(asked.DryRun)
	return c.begin(request)
}

// begin answers once a run is queued or has started.
func (c Call) begin(request runs.Request) (ManagerExecution, error) {
	id, err := c.Runs.Start(c.Who.Name, request).Begun()
	if err != nil {
		return ManagerExecution{}, err
	}
	return managerExecution(c.Engine.Execution(engine.Choice{ExecutionID: id}, engine.Masked))
}

func actOnExecution(c Call, in ExecutionAction) (ManagerExecution, error) {
	action := in.Body.Action
	if level, ok := CancelActions()[action]; ok {
		return managerExecution(c.Engine.Cancel(in.choice(), level))
	}
	if action != "resume" && action != "force-resume" {
		return ManagerExecution{}, fmt.Errorf("there is no action %q; choose cancel, force-cancel, kill, resume or force-resume", action)
	}
	resume := engine.Resume{Choice: in.choice(), ResetOperations: action == "force-resume"}
	return c.begin(RunOptions{}.request(engine.Order{Action: engine.ActionResume, Resume: resume}))
}
