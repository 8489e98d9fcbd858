package engine

import (
	"encoding/json"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Outcome is how an order ended on one deployment.
type Outcome struct {
	// Report is nil if nothing began, and for the actions that return a value.
	Report   *run.Report
	Returned value.Value
	Err      error
	Took     time.Duration
}

// wholeOutcome also has what a report's own JSON leaves out. It is a stored format.
type wholeOutcome struct {
	Report      *run.Report     `json:"report"`
	WorkflowID  string          `json:"workflow_id"`
	Status      store.Status    `json:"status"`
	DryRun      bool            `json:"dry_run"`
	Expectation run.Expectation `json:"expectation"`
	Seconds     []float64       `json:"seconds"`
	Returned    value.Value     `json:"returned"`
	Fault       *Fault          `json:"fault"`
	Took        time.Duration   `json:"took"`
}

// MarshalJSON implements [json.Marshaler].
func (o Outcome) MarshalJSON() ([]byte, error) {
	whole := wholeOutcome{Report: o.Report, Returned: o.Returned, Fault: FaultOf(o.Err), Took: o.Took}
	if r := o.Report; r != nil {
		whole.WorkflowID, whole.Status, whole.DryRun, whole.Expectation = r.WorkflowID, r.Status, r.DryRun, r.Expectation
		whole.Seconds = convert(r.Nodes, func(node run.NodeReport) float64 { return node.Seconds })
	}
	return json.Marshal(whole)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Outcome) UnmarshalJSON(data []byte) error {
	var whole wholeOutcome
	err := json.Unmarshal(data, &whole)
	if *o = (Outcome{Report: whole.Report, Returned: whole.Returned, Took: whole.Took}); whole.Fault != nil {
		o.Err = whole.Fault
	}
	if r := o.Report; r != nil {
		r.WorkflowID, r.Status, r.DryRun, r.Expectation = whole.WorkflowID, whole.Status, whole.DryRun, whole.Expectation
		for at := range min(len(r.Nodes), len(whole.Seconds)) {
			r.Nodes[at].Seconds = whole.Seconds[at]
		}
	}
	return err
}
