package api

import (
	"fmt"

	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
)

func approvalRoutes() []mountable { return []mountable{ListApprovals, GetApproval, AnswerApproval} }

// Verdict answers an approval.
type Verdict struct {
	Action string `json:"action" enum:"approve,decline"`
}

// The routes of the questions that runs wait on.
var (
	ListApprovals = Route[ByDeployment, Page[runs.Approval]]{
		Pattern: "GET /approvals", Role: access.Viewer, Summary: "List the plans that wait for an answer",
		serve: func(c Call, in ByDeployment) (Page[runs.Approval], error) {
			items, err := c.records().Approvals(in.DeploymentID)
			return paged(c, in, items, err)
		},
	}
	GetApproval = Route[Named, runs.Approval]{
		Pattern: "GET /approvals/{id}", Role: access.Viewer, Summary: "Get an approval, answered or not",
		serve: func(c Call, in Named) (runs.Approval, error) { return c.records().Approval(in.ID) },
	}
	AnswerApproval = Route[NamedWith[Verdict], runs.Approval]{
		Pattern: "POST /approvals/{id}", Role: access.Operator, Summary: "Approve or decline a plan",
		serve: func(c Call, in NamedWith[Verdict]) (runs.Approval, error) {
			if action := in.Body.Action; action != "approve" && action != "decline" {
				return runs.Approval{}, fmt.Errorf("there is no action %q; choose approve or decline", action)
			}
			if err := c.Runs.Answer(c.Who.Name, in.ID, in.Body.Action == "approve"); err != nil {
				return runs.Approval{}, err
			}
			return c.records().Approval(in.ID)
		},
	}
)
