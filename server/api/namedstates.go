package api

import (
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

func namedStateRoutes() []mountable {
	return []mountable{ListNamedStates, GetNamedState, RestoreNamedState, ListStateLocks, DeleteStateLock}
}

// NamedStateQuery is the input of [ListNamedStates].
type NamedStateQuery struct {
	Listing
	Name string `query:"name" doc:"List this state's versions, instead of each state's newest."`
}

// NamedStateVersion names a kept version. The name is no part of the path, because it may have slashes.
type NamedStateVersion struct {
	Name    string `query:"name"`
	Version int64  `query:"version" doc:"By default, the newest."`
}

// StateLockChoice is the input of [DeleteStateLock].
type StateLockChoice struct {
	Name string `query:"name" doc:"What follows /state/ in the state's address."`
	ID   string `query:"id" doc:"Release the lock only if it has this id."`
}

// The routes of the states and locks of the state backend.
var (
	ListNamedStates = Route[NamedStateQuery, Page[engine.NamedState]]{
		Pattern: "GET /named-states", Role: access.Viewer, Summary: "List the states that belong to no node, without their content",
		serve: func(c Call, in NamedStateQuery) (Page[engine.NamedState], error) {
			items, err := c.Engine.NamedStates(in.Name)
			return paged(c, in, items, err)
		},
	}
	GetNamedState = Route[NamedStateVersion, []byte]{
		Pattern: "GET /named-states/content", Role: access.Operator, Summary: "Get a version of a named state, secrets included",
		Produces: "application/json",
		serve: func(c Call, in NamedStateVersion) ([]byte, error) {
			return c.Engine.NamedStateData(in.Name, in.Version)
		},
	}
	RestoreNamedState = Route[NamedStateVersion, None]{
		Pattern: "POST /named-states/restore", Role: access.Operator, Summary: "Make a kept version a named state's newest again",
		serve: func(c Call, in NamedStateVersion) (None, error) {
			return None{}, c.Engine.RestoreNamedState(in.Name, in.Version)
		},
	}
	ListStateLocks = Route[ByDeployment, Page[engine.StateLock]]{
		Pattern: "GET /state-locks", Role: access.Viewer, Summary: "List the locks that Terraform has on states",
		serve: func(c Call, in ByDeployment) (Page[engine.StateLock], error) {
			items, err := c.Engine.StateLocks(in.DeploymentID)
			return paged(c, in, items, err)
		},
	}
	DeleteStateLock = Route[StateLockChoice, None]{
		Pattern: "DELETE /state-locks", Role: access.Operator, Summary: "Take a state's lock away from its Terraform",
		serve: func(c Call, in StateLockChoice) (None, error) { return None{}, c.Engine.UnlockState(in.Name, in.ID) },
	}
)
