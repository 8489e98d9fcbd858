package run

import (
	"fmt"
	"slices"
	"strings"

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

// unexpected returns the refusal of a plan that does more than was reviewed, or "".
func (s *Sequence) unexpected(c Call, plan *plugins.Plan) string {
	if s.Run.Options.Expected == nil {
		return ""
	}
	expectation, _ := s.Run.Options.ExpectationFor(s.Run.Deployment.ID)
	allowed := map[[2]string]ExpectedAction{}
	for _, node := range expectation.Nodes {
		if node.NodeID == s.Instance.NodeID && node.Index == c.View.Place.Index {
			for _, action := range node.Resources {
				allowed[[2]string{action.Address, string(action.Action)}] = action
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
	return "the plan does what the expected one does not: " + Enumerate(beyond) + "; make a new plan, and review that"
}

// exceeding lists what a retry's plan does beyond the plan that was approved before it.
func exceeding(plan, approved *plugins.Plan) (beyond []string) {
	actions := map[string][]plugins.Action{}
	for _, change := range approved.Changes {
		actions[change.Address] = append(actions[change.Address], change.Action)
		// What failed while being made is tainted, and a replacement can stop halfway.
		switch change.Action {
		case plugins.Create:
			actions[change.Address] = append(actions[change.Address], plugins.Replace)
		case plugins.Replace:
			actions[change.Address] = append(actions[change.Address], plugins.Create, plugins.Delete)
		}
	}
	for _, change := range plan.Changes {
		if !slices.Contains(actions[change.Address], change.Action) {
			beyond = append(beyond, fmt.Sprintf("%s %s", change.Action, change.Address))
		}
	}
	return beyond
}
