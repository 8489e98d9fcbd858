package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

// SetSecret calls [engine.Engine.SetSecret] on the server.
func (c *Client) SetSecret(change engine.SecretChange) error {
	route := api.PatchSecret
	if change.MayCreate {
		route = api.PutSecret
	}
	body := api.SecretValue{Value: change.Value, UpdateIfExists: api.Switch(change.MayUpdate), Hidden: api.Switch(change.Hidden)}
	return perform(c, route, with(change.Key, body))
}

// Secret calls [engine.Engine.Secret] on the server.
func (c *Client) Secret(key string) (engine.Secret, error) { return call(c, api.GetSecret, named(key)) }

// Secrets calls [engine.Engine.Secrets] on the server.
func (c *Client) Secrets() ([]engine.Secret, error) {
	return list(c, api.ListSecrets, api.Everything())
}

// DeleteSecret calls [engine.Engine.DeleteSecret] on the server.
func (c *Client) DeleteSecret(key string) error { return perform(c, api.DeleteSecret, named(key)) }
