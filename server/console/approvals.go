package console

import (
	"errors"
	"slices"

	"github.com/terrace/terrace/engine/run"
)

// mostOpen is how many nodes' changes a page shows unfolded.
const mostOpen = 12

// changes is nodes' reports arranged for a reader: failures first, and what needs no reading last.
type changes struct {
	Notable, Quiet       []run.NodeReport
	Add, Change, Destroy int
	// Destructive is set if a resource or a node would go.
	Destructive bool
	Open        bool
}

func changesOf(nodes []run.NodeReport) (c changes) {
	var failures []run.NodeReport
	for _, node := range nodes {
		c.Add, c.Change, c.Destroy = c.Add+node.Add, c.Change+node.Change, c.Destroy+node.Destroy
		c.Destructive = c.Destructive || node.Destroy > 0 || node.Status == run.Destroy
		switch {
		case node.Status == run.Error || node.Status == run.Unchecked:
			failures = append(failures, node)
		case (node.Status == run.Unchanged || node.Status == run.InSync) && len(node.Notes) == 0:
			c.Quiet = append(c.Quiet, node)
		default:
			c.Notable = append(c.Notable, node)
		}
	}
	c.Notable = slices.Concat(failures, c.Notable)
	c.Open = len(c.Notable) <= mostOpen
	return c
}

func (v *visit) approvals() error {
	if err := v.follow(""); err != nil {
		return err
	}
	waiting, err := v.records().Approvals("")
	if err != nil {
		return err
	}
	return v.show(page{"approvals", "Approvals"}, waiting)
}

func (v *visit) answer() error {
	approval, err := v.records().Approval(v.r.PathValue("approval"))
	if err != nil {
		return err
	}
	answer := v.r.PostFormValue("answer")
	switch {
	case answer != "approve" && answer != "decline":
		return errors.New("the answer is either approve or decline")
	case answer == "approve" && changesOf(approval.Nodes).Destructive && !v.ticked("understood"):
		return errors.New("this plan destroys something; tick the box that says so, and approve again")
	}
	if err := v.Runs.Answer(v.who.Name, approval.ID, answer == "approve"); err != nil {
		return err
	}
	return v.redirect(link("runs", approval.ExecutionID))
}

// folded is for changes that have been made, which leave the room to the timeline and the log.
func folded(c changes) changes {
	c.Open = false
	return c
}
