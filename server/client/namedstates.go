package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

// NamedStates is [engine.Engine.NamedStates].
func (c *Client) NamedStates(name string) ([]engine.NamedState, error) {
	return list(c, api.ListNamedStates, api.NamedStateQuery{Listing: api.Everything(), Name: name})
}

// NamedStateData is [engine.Engine.NamedStateData].
func (c *Client) NamedStateData(name string, version int64) ([]byte, error) {
	return call(c, api.GetNamedState, api.NamedStateVersion{Name: name, Version: version})
}

// RestoreNamedState is [engine.Engine.RestoreNamedState].
func (c *Client) RestoreNamedState(name string, version int64) error {
	return perform(c, api.RestoreNamedState, api.NamedStateVersion{Name: name, Version: version})
}

// StateLocks is [engine.Engine.StateLocks].
func (c *Client) StateLocks(deploymentID string) ([]engine.StateLock, error) {
	return list(c, api.ListStateLocks, api.ByDeployment{Listing: api.Everything(), DeploymentID: deploymentID})
}

// UnlockState is [engine.Engine.UnlockState].
func (c *Client) UnlockState(name, lockID string) error {
	return perform(c, api.DeleteStateLock, api.StateLockChoice{Name: name, ID: lockID})
}
