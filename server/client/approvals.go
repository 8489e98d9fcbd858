package client

import (
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/server/runs"
)

// Approvals lists the questions that wait in a deployment, or in all for "".
func (c *Client) Approvals(deploymentID string) ([]runs.Approval, error) {
	return list(c, api.ListApprovals, allIn(deploymentID))
}

// Approval returns one question.
func (c *Client) Approval(id string) (runs.Approval, error) {
	return call(c, api.GetApproval, named(id))
}

// Answer settles a question.
func (c *Client) Answer(id string, yes bool) (runs.Approval, error) {
	verdict := api.Verdict{Action: "decline"}
	if yes {
		verdict.Action = "approve"
	}
	return call(c, api.AnswerApproval, with(id, verdict))
}
