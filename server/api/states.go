package api

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

func stateRoutes() []mountable { return []mountable{ListStateVersions, GetKeptState} }

// StateQuery is the input of [ListStateVersions].
type StateQuery struct {
	ByDeployment
	Node string `query:"node" doc:"A node or an instance."`
}

// KeptState is the input of [GetKeptState].
type KeptState struct {
	Named
	Node    string `path:"node" doc:"A node or an instance."`
	Version int64  `query:"version" doc:"By default, the newest."`
}

// The routes of nodes' kept states.
var (
	ListStateVersions = Route[StateQuery, Page[engine.StateVersion]]{
		Pattern: "GET /state-versions", Role: access.Viewer, Summary: "List the kept versions of nodes' states, without their content",
		serve: func(c Call, in StateQuery) (Page[engine.StateVersion], error) {
			items, err := c.Engine.StateVersions(in.DeploymentID, in.Node)
			return paged(c, in, items, err)
		},
	}
	GetKeptState = Route[KeptState, []byte]{
		Pattern: "GET /deployments/{id}/states/{node}", Role: access.Operator, Summary: "Get a kept state, secrets included", Produces: "application/json",
		serve: func(c Call, in KeptState) ([]byte, error) { return c.Engine.KeptState(in.ID, in.Node, in.Version) },
	}
)
