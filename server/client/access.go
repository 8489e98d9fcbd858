package client

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/api"
)

// Status calls [engine.Engine.Status] on the server.
func (c *Client) Status() (engine.Status, error) { return call(c, api.GetStatus, api.None{}) }

// Identity returns who the server takes the client for.
func (c *Client) Identity() (access.Identity, error) { return call(c, api.GetUser, api.None{}) }

// CreateToken calls [access.Tokens.CreateToken] on the server.
func (c *Client) CreateToken(grant access.Grant) (access.Token, error) {
	return call(c, api.CreateToken, api.With[access.Grant]{Body: grant})
}

// Tokens calls [access.Tokens.Tokens] on the server.
func (c *Client) Tokens() ([]access.Token, error) { return list(c, api.ListTokens, api.Everything()) }

// RevokeToken calls [access.Tokens.RevokeToken] on the server.
func (c *Client) RevokeToken(name string) error { return perform(c, api.RevokeToken, named(name)) }

// AuditEntries calls [access.Tokens.AuditEntries] on the server.
func (c *Client) AuditEntries(last int) ([]access.AuditEntry, error) {
	return list(c, api.ListAudit, api.AuditQuery{Listing: api.Everything(), Last: last})
}
