package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

func (c *Client) SetSecret(change engine.SecretChange) error {
	route := api.PatchSecret
	if change.MayCreate {
		route = api.PutSecret
	}
	body := api.SecretValue{Value: change.Value, UpdateIfExists: api.Switch(change.MayUpdate), Hidden: api.Switch(change.Hidden)}
	return perform(c, route, with(change.Key, body))
}

func (c *Client) Secret(key string) (engine.Secret, error) { return call(c, api.GetSecret, named(key)) }

func (c *Client) Secrets() ([]engine.Secret, error) {
	return list(c, api.ListSecrets, api.Everything())
}

func (c *Client) DeleteSecret(key string) error { return perform(c, api.DeleteSecret, named(key)) }
