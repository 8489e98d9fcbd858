package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
)

// Expectation is a plan that people have reviewed. It holds no values, and so no secrets.
type Expectation struct {
	DeploymentID string         `json:"deployment_id"`
	Nodes        []ExpectedNode `json:"nodes"`
}

// ExpectedNode is an instance's part of an [Expectation]. Its id would differ on another machine.
type ExpectedNode struct {
	NodeID     string           `json:"node_id"`
	Index      int              `json:"index"`
	Status     Status           `json:"status"`
	Resources  []ExpectedAction `json:"resources"`
	Operations []string         `json:"operations,omitempty"`
}

// ExpectedAction is what may happen to one resource.
type ExpectedAction struct {
	Address string         `json:"address"`
	Action  plugins.Action `json:"action"`
	// Attributes names the top-level attributes that an update may change.
	Attributes []string `json:"attributes,omitempty"`
}

func (r *Run) summarise(report *Report) Expectation {
	expectation := Expectation{DeploymentID: report.DeploymentID, Nodes: []ExpectedNode{}}
	for at, i := range r.reported {
		node := report.Nodes[at]
		expected := ExpectedNode{
			NodeID: node.NodeID, Index: i.Current().Place.Index, Status: node.Status, Operations: node.Operations, Resources: []ExpectedAction{},
		}
		for _, resource := range r.resources(r.reports[i].Changes, true) {
			expected.Resources = append(expected.Resources, actionOf(resource))
		}
		expectation.Nodes = append(expectation.Nodes, expected)
	}
	return expectation
}

func actionOf(resource Resource) ExpectedAction {
	action := ExpectedAction{Address: resource.Address, Action: resource.Action}
	if resource.Action != plugins.Update {
		return action
	}
	for _, attribute := range resource.Attributes {
		name, _, _ := strings.Cut(strings.Replace(attribute.Path, "[", ".", 1), ".")
		action.Attributes = append(action.Attributes, name)
	}
	action.Attributes = slices.Compact(slices.Sorted(slices.Values(action.Attributes)))
	return action
}

// ExpectationFor returns a deployment's part of what is expected.
func (o Options) ExpectationFor(deploymentID string) (Expectation, bool) {
	for _, expectation := range o.Expected {
		if expectation.DeploymentID == deploymentID {
			return expectation, true
		}
	}
	return Expectation{}, false
}

// Unexpected is the refusal of what was not reviewed.
func Unexpected(what string) *GuardError {
	return &GuardError{[]string{"the plan does what the expected one does not: " + what + "; make a new plan, and review that"}}
}

// reviewed returns an instance's part of the expected plan, or the zero node.
func (r *Run) reviewed(i *deploy.Instance) ExpectedNode {
	expectation, _ := r.Options.ExpectationFor(r.Deployment.ID)
	for _, node := range expectation.Nodes {
		if node.NodeID == i.NodeID && node.Index == i.Current().Place.Index {
			return node
		}
	}
	return ExpectedNode{}
}

// unbound reports whether scripts may run without having been reviewed.
func (r *Run) unbound() bool { return r.Options.Expected == nil && !r.Options.NoScripts }

// ExpectsNode reports whether the expected plan, if there is one, looked at an instance.
func (r *Run) ExpectsNode(i *deploy.Instance) bool {
	status := r.reviewed(i).Status
	return r.unbound() || status != "" && status != Skipped
}

// ExpectsGone reports whether there is an expected plan, and it destroys an instance.
func (r *Run) ExpectsGone(i *deploy.Instance) bool { return r.reviewed(i).Status == Destroy }

// ExpectsOperations reports whether the expected plan, if there is one, runs any script of an instance.
func (r *Run) ExpectsOperations(i *deploy.Instance) bool {
	return r.unbound() || len(r.reviewed(i).Operations) > 0
}

// ExpectsRemoval reports whether the expected plan, if there is one, uninstalls an instance by its scripts.
func (r *Run) ExpectsRemoval(i *deploy.Instance) bool {
	operations := r.reviewed(i).Operations
	return r.unbound() || slices.Contains(operations, "stop") || slices.Contains(operations, "delete")
}

// unexpected returns the refusal of a plan that does more than was reviewed, or "".
func (s *Sequence) unexpected(plan *plugins.Plan, retrying bool) string {
	if s.Run.Options.Expected == nil {
		return ""
	}
	allowed := map[[2]string]ExpectedAction{}
	for _, action := range s.Run.reviewed(s.Instance).Resources {
		allowed[[2]string{action.Address, string(action.Action)}] = action
		for _, finishing := range finishingActions(action.Action) {
			if retrying {
				allowed[[2]string{action.Address, string(finishing)}] = action
			}
		}
	}
	var beyond []string
	for _, resource := range s.Run.resources(plan.Changes, true) {
		actual := actionOf(resource)
		reviewed, ok := allowed[[2]string{actual.Address, string(actual.Action)}]
		more := slices.DeleteFunc(actual.Attributes, func(name string) bool { return slices.Contains(reviewed.Attributes, name) })
		switch {
		case !ok:
			beyond = append(beyond, fmt.Sprintf("%s %s", actual.Action, actual.Address))
		case len(more) > 0:
			beyond = append(beyond, fmt.Sprintf("update %s (%s)", actual.Address, strings.Join(more, " ")))
		}
	}
	if len(beyond) == 0 {
		return ""
	}
	return Unexpected(Enumerate(beyond)).Error()
}

// finishingActions returns what it can take to finish an action that failed:
// what failed while being made is tainted, and a replacement can stop halfway.
func finishingActions(action plugins.Action) []plugins.Action {
	switch action {
	case plugins.Create:
		return []plugins.Action{plugins.Replace}
	case plugins.Replace:
		return []plugins.Action{plugins.Create, plugins.Delete}
	}
	return nil
}

// exceeding lists what a retry's plan does beyond the plan that was approved before it.
func exceeding(plan, approved *plugins.Plan) (beyond []string) {
	actions := map[string][]plugins.Action{}
	for _, change := range approved.Changes {
		actions[change.Address] = append(append(actions[change.Address], change.Action), finishingActions(change.Action)...)
	}
	for _, change := range plan.Changes {
		if !slices.Contains(actions[change.Address], change.Action) {
			beyond = append(beyond, fmt.Sprintf("%s %s", change.Action, change.Address))
		}
	}
	return beyond
}
