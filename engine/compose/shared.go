package compose

import (
	"github.com/terrace/terrace/engine"
)

const sharedCausePrefix = "shared resource "

func (c *call) sharedCause() string { return sharedCausePrefix + c.Instance.ID }

func (c *call) connect() error {
	if err := c.Instance.Unresolved; err != nil {
		return err
	}
	shared, err := c.engine.Deployment(c.config("deployment", "id").Text())
	if err != nil {
		return err
	}
	if err := c.engine.Depend(c.execution.DeploymentID, c.sharedCause(), shared.ID); err != nil {
		return err
	}
	c.attach(shared.ID)
	return c.refresh()
}

func (c *call) disconnect() error { return c.engine.Depend(c.execution.DeploymentID, c.sharedCause()) }

// executeShared runs on the target's side of a relationship to a shared resource.
func (c *call) executeShared() error {
	name := c.Inputs.Get("workflow_id").Text()
	if name == "" || c.other() == "" {
		return nil
	}
	invocation := engine.Invocation{Workflow: name, Parameters: given(c.Inputs.Get("parameters")), AllowCustom: true, Owner: c.execution.DeploymentID}
	if _, err := c.invoke(invocation); err != nil {
		return err
	}
	return c.refresh()
}
