package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/api"
)

func (c *Client) Status() (engine.Status, error) { return call(c, api.GetStatus, api.None{}) }

// Identity returns who the server takes the client for.
func (c *Client) Identity() (access.Identity, error) { return call(c, api.GetUser, api.None{}) }

func (c *Client) CreateToken(grant access.Grant) (access.Token, error) {
	return call(c, api.CreateToken, api.With[access.Grant]{Body: grant})
}

func (c *Client) Tokens() ([]access.Token, error) { return list(c, api.ListTokens, api.Everything()) }

func (c *Client) RevokeToken(name string) error { return perform(c, api.RevokeToken, named(name)) }

func (c *Client) AuditEntries(last int) ([]access.AuditEntry, error) {
	return list(c, api.ListAudit, api.AuditQuery{Listing: api.Everything(), Last: last})
}
