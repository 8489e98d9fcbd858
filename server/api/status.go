package api

import (
	"encoding/json"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

func statusRoutes() []mountable { return []mountable{GetStatus, GetUser, GetOpenAPI} }

// The routes that tell of the server itself.
var (
	GetStatus = Route[None, engine.Status]{
		Pattern: "GET /status", Role: access.Viewer, Summary: "Get the state of the server's parts",
		serve: func(c Call, _ None) (engine.Status, error) {
			status, err := c.Engine.Status()
			status.Add("server", "version "+c.Version, c.Runs.Stopping())
			return status, err
		},
	}
	GetUser = Route[None, access.Identity]{
		Pattern: "GET /user", Role: access.Viewer, Summary: "Get the name and the role of the caller's token",
		serve: func(c Call, _ None) (access.Identity, error) { return c.Who, nil },
	}
	GetOpenAPI = Route[None, json.RawMessage]{
		Pattern: "GET /openapi.json", Role: access.Viewer, Summary: "Get this document",
		serve: func(c Call, _ None) (json.RawMessage, error) { return json.Marshal(c.huma.OpenAPI()) },
	}
)
