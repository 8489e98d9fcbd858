package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Status is what a run did, or would do, to an instance.
type Status string

// The statuses of plans and applies.
const (
	Create    Status = "create"
	Change    Status = "change"
	Destroy   Status = "destroy"
	Unchanged Status = "unchanged"
	Undecided Status = "waiting"
	Skipped   Status = "skipped"
	Error     Status = "error"
	// Ran is for operations outside the lifecycle, whose effect is not known.
	Ran Status = "ran"
	// Adopted is for a module whose existing state was taken over.
	Adopted Status = "adopted"
)

// The statuses of a drift check.
const (
	InSync         Status = "SYNC"
	Drifted        Status = "DRIFT"
	Desynchronized Status = "DESYNCHRONIZED"
	Unchecked      Status = "ERROR"
)

// Report is the closing summary of a run. Its values are masked.
type Report struct {
	DeploymentID string       `json:"deployment_id"`
	ExecutionID  string       `json:"execution_id,omitempty"`
	Nodes        []NodeReport `json:"nodes"`
	// Outputs holds those of the deployment's outputs that can be evaluated.
	Outputs value.Value `json:"outputs"`

	WorkflowID  string       `json:"-"`
	Status      store.Status `json:"-"`
	Expectation Expectation  `json:"-"`
	// DryRun is set if nothing was really done.
	DryRun bool `json:"-"`
}

// NodeReport is a report's entry for one instance.
type NodeReport struct {
	NodeID     string `json:"node_id"`
	InstanceID string `json:"instance_id"`
	Status     Status `json:"status"`
	// Reason says why; after an error it is the error.
	Reason string `json:"reason"`
	plugins.Counts
	Resources []Resource `json:"resources"`
	// Outputs lists the node's outputs that change, by name.
	Outputs    []Resource `json:"outputs,omitempty"`
	Operations []string   `json:"operations,omitempty"`
	Commands   []string   `json:"commands,omitempty"`
	Notes      []string   `json:"notes,omitempty"`
	// State says where a module's state lives, in a plan and in its first apply.
	State   string  `json:"state,omitempty"`
	Seconds float64 `json:"-"`
	// Left marks a node that has left the blueprint, and was passed over.
	Left bool `json:"-"`

	// Changes and OutputChanges are what Resources and Outputs will be made from.
	Changes       []plugins.Change `json:"-"`
	OutputChanges []plugins.Change `json:"-"`
	// waiting is why the node's plan could not be made.
	waiting string
	// planned is set if a plugin has spoken for the node's resources.
	planned bool
	// existed is set if the node's first plan started from a state that held something.
	existed bool
}

// Differs reports whether any node's status calls for an apply or for attention.
func (r *Report) Differs() bool {
	return slices.ContainsFunc(r.Nodes, func(node NodeReport) bool {
		return slices.Contains([]Status{Create, Change, Destroy, Undecided, Drifted, Desynchronized}, node.Status)
	})
}

// ErrorDetails returns each node's error, each after a blank line. The report may be nil.
func (r *Report) ErrorDetails() string {
	if r == nil {
		return ""
	}
	var details strings.Builder
	for _, node := range r.Nodes {
		if node.Status == Error || node.Status == Unchecked {
			fmt.Fprintf(&details, "\n\n%s: %s", node.NodeID, node.Reason)
		}
	}
	return details.String()
}

// Note changes an instance's entry in the report, making it if need be.
func (r *Run) Note(i *deploy.Instance, change func(*NodeReport)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reports[i] == nil {
		r.reports[i] = &NodeReport{NodeID: i.NodeID, InstanceID: i.ID}
		r.reported = append(r.reported, i)
	}
	change(r.reports[i])
}

// Skip reports that an instance was passed over. It hides no failure.
func (r *Run) Skip(i *deploy.Instance, reason string) {
	r.Note(i, func(report *NodeReport) {
		if report.Status != Error {
			report.Status, report.Reason = Skipped, reason
		}
	})
}

// Conclude reports what a task has done to its instance. An earlier reason or failure stands.
func (s *Sequence) Conclude(status Status, reason string) {
	s.Run.Note(s.Instance, func(report *NodeReport) {
		switch {
		case report.Status == Error:
			return
		case report.Status == Skipped:
			report.Reason = ""
		case report.Status == Destroy && status == Create:
			status = Change
		}
		report.Status, report.Reason = status, cmp.Or(report.Reason, reason)
	})
}

func (n *NodeReport) addPlan(plan *plugins.Plan) {
	n.Changes = append(n.Changes, plan.Changes...)
	n.addContext(plan)
}

func (n *NodeReport) addContext(plan *plugins.Plan) {
	n.existed = n.existed || plan.Existing && n.State == ""
	n.OutputChanges, n.waiting, n.planned, n.State = plan.Outputs, plan.Waiting, true, plan.StateLocation
	n.Notes = append(n.Notes, plan.Notes...)
	if n.Reason == "" && plan.Differs() {
		n.Reason = strings.Join(plan.Reasons, ", ")
	}
	if n.Reason == "" && plan.Differs() && len(plan.Drift) > 0 {
		n.Reason = "changed outside"
	}
}

func (n *NodeReport) addResult(c Call, result plugins.Result, approved *plugins.Plan, succeeded bool) {
	n.Commands = append(n.Commands, result.Commands...)
	if n.Operations = append(n.Operations, result.Inside...); len(result.Inside) > 0 && n.Status == "" {
		n.Status = Change
	}
	if c.preview != nil || c.hook {
		return
	}
	n.planned = n.planned || c.View.Traits.Previews() || c.passesDown()
	if !c.Check && !c.passesDown() && (c.Operation.Plugin != c.View.Traits.Plugin || !c.View.Traits.Previews()) {
		n.Operations = append(n.Operations, deploy.ShortName(c.Operation.Name))
	}
	if result.Skipped != "" && c.SkipUnchanged {
		n.Status, n.Reason = Skipped, result.Skipped
	}
	// Of a plan that failed midway, only what was applied counts.
	if approved != nil && succeeded && len(result.Applied) == len(approved.Changes) {
		n.Changes = append(n.Changes, approved.Changes...)
	} else {
		n.Changes = append(n.Changes, result.Applied...)
	}
	if approved != nil && succeeded {
		n.addContext(approved)
	}
}

// pendingChanges reports what a preview has found of an instance so far.
func (r *Run) pendingChanges(i *deploy.Instance) (pending, outputs bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.reports[i]
	if report == nil {
		absent := !i.Facts().Installed() && !i.Facts().Observed
		return absent, absent
	}
	outputs = len(report.OutputChanges) > 0 || report.waiting != ""
	return outputs || len(report.Changes)+len(report.Operations) > 0, outputs
}

func (r *Run) report() *Report {
	report := &Report{
		DeploymentID: r.Deployment.ID, WorkflowID: r.Execution.WorkflowID, DryRun: r.Options.DryRun,
		Nodes: []NodeReport{}, Outputs: r.outputs(),
	}
	if !r.Preview {
		report.ExecutionID = r.Execution.ID
	}
	for _, i := range r.reported {
		report.Nodes = append(report.Nodes, r.present(*r.reports[i], r.Options.Attributes))
	}
	if r.Options.Summarise {
		report.Expectation = r.summarise(report)
	}
	return report
}

func (r *Run) outputs() value.Value {
	var entries []value.Entry
	if r.Options.DryRun && !r.Preview || !r.Deployment.Installed() {
		return value.Map()
	}
	for _, output := range r.Deployment.Definition.Bound.Outputs {
		// One that reads a node which did not get installed has no value yet.
		if found, err := r.Deployment.Evaluate(output.Value, deploy.Scope{}); err == nil {
			entries = append(entries, value.Entry{Key: output.Name, Value: found})
		}
	}
	return spellUnknown(r.Show(value.Map(entries...)))
}

// present finishes an entry for a reader.
func (r *Run) present(n NodeReport, attributes bool) NodeReport {
	if n.Status != Create && !r.Preview {
		n.State = ""
	}
	// What is new to this store may have been applied from elsewhere.
	if n.Status == Create && n.existed {
		n.Status = ""
	}
	switch {
	case n.waiting != "" && n.Status != Error:
		n.Status, n.Reason = Undecided, n.waiting
	case n.Status != "":
	case len(n.Changes)+len(n.OutputChanges) > 0:
		n.Status = Change
	case !n.planned && len(n.Operations) > 0:
		n.Status = Ran
	default:
		n.Status = Unchanged
	}
	if n.Status == Create {
		n.Reason = ""
	}
	n.Counts, n.Reason, n.State = plugins.Count(n.Changes), r.text(n.Reason), r.text(n.State)
	n.Resources, n.Outputs = r.resources(n.Changes, attributes), r.resources(n.OutputChanges, attributes)
	n.Notes = slices.Clone(n.Notes)
	for at, note := range n.Notes {
		n.Notes[at] = r.text(note)
	}
	n.Changes, n.OutputChanges = nil, nil
	return n
}
