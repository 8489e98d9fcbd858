package api

import (
	"net/http"

	"github.com/terrace/terrace/server/access"
)

func tokenRoutes() []mountable { return []mountable{ListTokens, CreateToken, RevokeToken, ListAudit} }

// AuditQuery is the input of [ListAudit].
type AuditQuery struct {
	Listing
	Last int `query:"last" default:"1000" doc:"Only the latest entries."`
}

func (c Call) tokens() access.Tokens { return access.Tokens{Store: c.Engine.Store()} }

// The routes of tokens, and of what was done with them.
var (
	ListTokens = Route[Listing, Page[access.Token]]{
		Pattern: "GET /tokens", Role: access.Admin, Summary: "List the tokens without their values",
		serve: func(c Call, in Listing) (Page[access.Token], error) {
			items, err := c.tokens().Tokens()
			return paged(c, in, items, err)
		},
	}
	CreateToken = Route[With[access.Grant], access.Token]{
		Pattern: "POST /tokens", Role: access.Admin, Summary: "Make a token, and show it once", Status: http.StatusCreated,
		serve: func(c Call, in With[access.Grant]) (access.Token, error) { return c.tokens().CreateToken(in.Body) },
	}
	RevokeToken = Route[Named, None]{
		Pattern: "DELETE /tokens/{id}", Role: access.Admin, Summary: "Revoke a token by its name",
		serve: func(c Call, in Named) (None, error) { return None{}, c.tokens().RevokeToken(in.ID) },
	}
	ListAudit = Route[AuditQuery, Page[access.AuditEntry]]{
		Pattern: "GET /audit", Role: access.Admin, Summary: "List who asked for which change, oldest first",
		serve: func(c Call, in AuditQuery) (Page[access.AuditEntry], error) {
			items, err := c.tokens().AuditEntries(in.Last)
			return paged(c, in, items, err)
		},
	}
)
