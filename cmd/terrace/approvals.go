package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/server/client"
	"github.com/terrace/terrace/server/runs"
)

func (a *app) approvalsCommand() *cobra.Command {
	var deploymentID string
	list := listing(a, &cobra.Command{Use: "list", Short: "List the plans that wait for an answer", Example: example("approvals list -d prod")},
		func(e service, _ []string) ([]runs.Approval, error) {
			remote, err := serverOf(e)
			if err != nil {
				return nil, err
			}
			return remote.Approvals(deploymentID)
		}, "id", "deployment_id", "prompt", "created_at")
	deploymentFlag(list, &deploymentID)
	get := a.onApproval("get", "Show the plan that an approval is about", func(remote *client.Client, id string) error {
		approval, err := remote.Approval(id)
		if a.json || err != nil {
			return show(a, approval, err)
		}
		a.out.Question(approval.DeploymentID, approval.Question)
		a.out.Linef("\n%s", approval.Status)
		return nil
	})
	answer := func(yes bool) func(*client.Client, string) error {
		return func(remote *client.Client, id string) error {
			approval, err := remote.Answer(id, yes)
			if err != nil {
				return err
			}
			return done(a, approval, fmt.Sprintf("%s; to follow the run: terrace events list --tail %s", approval.Status, approval.ExecutionID))
		}
	}
	return group("approvals", "Answer the plans that wait on a server", list, get,
		a.onApproval("approve", "Let exactly that plan be applied", answer(true)), a.onApproval("decline", "Refuse a plan", answer(false)))
}

func (a *app) onApproval(name, short string, body func(remote *client.Client, id string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " APPROVAL", Short: short, Example: example("approvals " + name + " $APPROVAL"), Args: cobra.ExactArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			remote, err := serverOf(e)
			if err != nil {
				return err
			}
			return body(remote, args[0])
		}),
	}
}

func serverOf(e service) (*client.Client, error) {
	if remote, ok := e.(*client.Client); ok {
		return remote, nil
	}
	return nil, errors.New("approvals wait on a server; choose one with: terrace profiles use SERVER")
}
