package plugins

import "github.com/terrace/terrace/blueprint/value"

// Preview says what a preview is asked.
type Preview struct {
	// Destroy previews the removal instead of an apply.
	Destroy bool
	// Drift marks a drift check, which uses the recorded copy of a fetched source.
	Drift bool
	// Unlocked has it take no lock on the state, so that it keeps nobody out and leaves nothing behind if it is killed.
	Unlocked bool
	// PendingUpstream names the nodes upstream that have changes not yet applied,
	// and ChangingOutputs those of them whose outputs will change.
	PendingUpstream, ChangingOutputs []string
}

// Plan is what applying a node would do.
type Plan struct {
	// Changes leaves out resources that stay as they are, and reads of data.
	Changes []Change `json:"changes"`
	// Drift lists what changed outside, less noise and what the node ignores.
	Drift []Change `json:"drift"`
	// Outputs lists the outputs that change, each with its name as the address.
	Outputs []Change `json:"outputs"`
	// Reasons says how the node differs from its record, such as "input subnet changes".
	Reasons []string `json:"reasons"`
	// Waiting, if set, says why no truthful plan can be made yet.
	Waiting string `json:"waiting"`
	// Existing is set if the state that the plan starts from holds anything.
	Existing bool `json:"existing"`
	// StateLocation says, for a person and with no secret, where the state lives.
	StateLocation string `json:"state_location"`
	// Notes are what a reader of the plan should also know.
	Notes []string `json:"notes"`
}

// Differs reports whether an apply would change a resource or an output.
func (p *Plan) Differs() bool { return len(p.Changes)+len(p.Outputs) > 0 }

// Summary is a drift check's value: the action on each address, under drift,
// changes and outputs. It is empty if all is as it should be.
func (p *Plan) Summary() value.Value {
	summary := value.Map()
	for at, changes := range [][]Change{p.Drift, p.Changes, p.Outputs} {
		var actions []value.Entry
		for _, change := range changes {
			actions = append(actions, value.Entry{Key: change.Address, Value: value.String(string(change.Action))})
		}
		if len(actions) > 0 {
			summary = summary.With([]string{"drift", "changes", "outputs"}[at], value.Map(actions...))
		}
	}
	return summary
}

// Action is what happens to one resource or output.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Move    Action = "move"
	Import  Action = "import"
	Forget  Action = "forget"
)

// Change is one action on one resource or output.
type Change struct {
	Address string `json:"address"`
	Action  Action `json:"action"`
	Type    string `json:"type"`
	// Before and After carry unknown and sensitive marks. They may be left null
	// unless [Operation.Detailed] is set or the plan is a preview.
	Before value.Value `json:"before"`
	After  value.Value `json:"after"`
}

// Counts is a tally in Terraform's terms, where a replacement adds one and destroys one.
type Counts struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
}

// Count tallies changes.
func Count(changes []Change) Counts {
	var counts Counts
	for _, change := range changes {
		if change.Action == Create || change.Action == Replace {
			counts.Add++
		}
		if change.Action == Delete || change.Action == Replace {
			counts.Destroy++
		}
		if change.Action == Update {
			counts.Change++
		}
	}
	return counts
}
