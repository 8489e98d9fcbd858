package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

func convergenceRoutes() []mountable {
	return []mountable{Plan, Apply, CheckDrift, GetDrift, InitiateUpdate}
}

// Converging says what a plan or an apply covers.
type Converging struct {
	Definition
	workflow.Filter
	RunOptions
	WithDependents bool `json:"with_dependents,omitempty"`
	Changed        bool `json:"changed,omitempty"`
	Prune          bool `json:"prune,omitempty"`
}

func (v Converging) requestFor(action engine.Action, deploymentID string) (runs.Request, error) {
	target, err := v.target(deploymentID)
	how := workflow.Convergence{Filter: v.Filter, WithDependents: v.WithDependents, OnlyChanged: v.Changed, SkipDriftCheck: v.Changed, Prune: v.Prune}
	return v.request(engine.Order{Action: action, Target: target, Convergence: how}), err
}

// Planning asks for a preview.
type Planning struct {
	Converging
	Destroy bool `json:"destroy,omitempty"`
}

// Applying asks for an apply. Without AutoApprove, each module's plan waits under /approvals.
type Applying struct {
	Converging
	AutoApprove bool `json:"auto_approve,omitempty"`
}

// Checking asks for a drift check.
type Checking struct {
	workflow.Filter
	RunOptions
	Repair bool `json:"repair,omitempty"`
}

// Updating asks for a deployment update, in Cloudify's terms.
type Updating struct {
	Definition
	RunOptions
	SkipInstall    Switch   `json:"skip_install,omitempty"`
	SkipUninstall  Switch   `json:"skip_uninstall,omitempty"`
	SkipReinstall  Switch   `json:"skip_reinstall,omitempty"`
	SkipDriftCheck Switch   `json:"skip_drift_check,omitempty"`
	SkipHeal       Switch   `json:"skip_heal,omitempty"`
	ForceReinstall Switch   `json:"force_reinstall,omitempty"`
	IgnoreFailure  Switch   `json:"ignore_failure,omitempty"`
	Force          Switch   `json:"force,omitempty"`
	Preview        Switch   `json:"preview,omitempty"`
	Reinstall      []string `json:"reinstall_list,omitempty"`
}

// Update is a deployment update that has begun, or its preview.
type Update struct {
	ID           engine.Optional `json:"id"`
	DeploymentID string          `json:"deployment_id"`
	ExecutionID  engine.Optional `json:"execution_id"`
	State        string          `json:"state" enum:"executing_workflow,preview"`
	Plan         *run.Report     `json:"plan,omitempty"`
}

// Compliance is an instance as its last drift check, or its last run, has left it.
type Compliance struct {
	NodeID     string           `json:"node_id"`
	InstanceID string           `json:"instance_id"`
	Status     engine.Condition `json:"status"`
	Reason     string           `json:"reason"`
	CheckedAt  engine.Time      `json:"checked_at"`
}

// The routes that compare a deployment with its definition, and bring it there.
var (
	Plan = Route[NamedWith[Planning], *run.Report]{
		Pattern: "POST /deployments/{id}/plan", Role: access.Operator, Summary: "Preview an apply or an uninstall, and wait for the result",
		OptionalBody: true,
		serve: func(c Call, in NamedWith[Planning]) (*run.Report, error) {
			request, err := in.Body.requestFor(engine.ActionPlan, in.ID)
			if err != nil {
				return nil, err
			}
			if in.Body.Destroy {
				request.Order.Action = engine.ActionPlanUninstall
			}
			return c.preview(request)
		},
	}
	Apply = Route[NamedWith[Applying], ManagerExecution]{
		Pattern: "POST /deployments/{id}/apply", Role: access.Operator, Summary: "Start an apply, and return at once",
		Status: http.StatusCreated, OptionalBody: true,
		serve: func(c Call, in NamedWith[Applying]) (ManagerExecution, error) {
			request, err := in.Body.requestFor(engine.ActionApply, in.ID)
			if err != nil {
				return ManagerExecution{}, err
			}
			request.Options.Interactive = !in.Body.AutoApprove
			return c.begin(request)
		},
	}
	CheckDrift = Route[NamedWith[Checking], ManagerExecution]{
		Pattern: "POST /deployments/{id}/drift", Role: access.Operator, Summary: "Start a drift check, and return at once",
		Status: http.StatusCreated, OptionalBody: true,
		serve: func(c Call, in NamedWith[Checking]) (ManagerExecution, error) {
			check := workflow.DriftCheck{Filter: in.Body.Filter, Repair: in.Body.Repair}
			return c.begin(in.Body.request(engine.Order{Action: engine.ActionDrift, Target: engine.Target{DeploymentID: in.ID}, Drift: check}))
		},
	}
	GetDrift = Route[NamedListing, Page[Compliance]]{
		Pattern: "GET /deployments/{id}/drift", Role: access.Viewer, Summary: "List each instance's recorded status, and check nothing",
		serve: func(c Call, in NamedListing) (Page[Compliance], error) {
			survey, err := c.Engine.Survey(in.ID)
			items := make([]Compliance, len(survey.Instances))
			for at, i := range survey.Instances {
				items[at] = Compliance{i.NodeID, i.ID, i.Condition, i.Reason, engine.Time(i.CheckedAt)}
			}
			return paged(c, in, items, err)
		},
	}
	InitiateUpdate = Route[NamedWith[Updating], Update]{
		Pattern: "POST /deployment-updates/{id}/update/initiate", Role: access.Operator, Summary: "Start or preview a deployment update", serve: initiateUpdate,
	}
)

// preview waits for a run that stores nothing, and so ends it if nobody is left to tell.
// A node's error is in the report, and does not refuse the request.
func (c Call) preview(request runs.Request) (*run.Report, error) {
	r := c.Runs.Start(c.Who.Name, request)
	defer context.AfterFunc(c.Request.Context(), func() { r.Cancel(store.ForceCancelling) })()
	ended := r.Wait()[0]
	if fault := engine.FaultOf(ended.Err); fault != nil && (fault.Code != engine.CodeIncomplete || ended.Report == nil) {
		return nil, fmt.Errorf("%w%s", ended.Err, ended.Report.ErrorDetails())
	}
	return ended.Report, nil
}

func initiateUpdate(c Call, in NamedWith[Updating]) (Update, error) {
	asked := in.Body
	target, err := asked.target(in.ID)
	if err != nil {
		return Update{}, err
	}
	asked.Queue = asked.Queue || asked.Force
	request := asked.request(engine.Order{Action: engine.ActionUpdate, Target: target, Convergence: workflow.Convergence{
		OnlyChanged: true, Prune: !bool(asked.SkipUninstall), SkipInstall: bool(asked.SkipInstall), SkipReinstall: bool(asked.SkipReinstall),
		SkipDriftCheck: bool(asked.SkipDriftCheck), SkipHeal: bool(asked.SkipHeal), ForceReinstall: bool(asked.ForceReinstall),
		IgnoreFailure: bool(asked.IgnoreFailure), Reinstall: asked.Reinstall,
	}})
	if request.Options.DryRun = bool(asked.Preview); asked.Preview {
		plan, err := c.preview(request)
		return Update{DeploymentID: in.ID, State: "preview", Plan: plan}, err
	}
	x, err := c.begin(request)
	return Update{ID: engine.Optional(x.ID), DeploymentID: in.ID, ExecutionID: engine.Optional(x.ID), State: "executing_workflow"}, err
}
