// Package access decides who is asking, and what they may do.
//
// Every route of the server is added through a [Mux], which lets nothing through
// without a token unless the route says so. Only a token's hash is stored, and it
// is looked up for each request, so that a revocation holds at once on every server.
package access

import (
	"context"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine"
)

// Role is what a token may do, and what a route asks for.
type Role string

// The roles. Each of admin, operator and viewer includes those after it.
const (
	Admin    Role = "admin"
	Operator Role = "operator"
	Viewer   Role = "viewer"
	// State reaches the state backend alone. A route that asks for it also admits operators.
	State Role = "state"
	// Public marks a route that needs no token.
	Public Role = "public"
)

// Roles returns those that a token can have.
func Roles() []Role { return []Role{Viewer, Operator, Admin, State} }

// Identity is the holder of a token.
type Identity struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// States lists what the role [State] reaches: names, or prefixes that end in "*".
	States []string `json:"states"`
}

// Has reports whether the identity may use a route that asks for a role.
func (i Identity) Has(role Role) bool {
	switch i.Role {
	case Admin:
		return true
	case Operator:
		return role != Admin
	}
	return role == Public || role == i.Role
}

// Reaches reports whether the identity may read and write the state at /state/NAME.
func (i Identity) Reaches(name string) bool {
	return i.Has(Operator) || i.Role == State && slices.ContainsFunc(i.States, func(allowed string) bool {
		prefix, open := strings.CutSuffix(allowed, "*")
		return name == allowed || open && strings.HasPrefix(name, prefix)
	})
}

// Caller returns the identity as the engine is to treat it.
func (i Identity) Caller() engine.Caller { return engine.Caller{Name: i.Name, Wary: !i.Has(Operator)} }

type identityKey struct{}

// From returns who makes a request. On a public route that is nobody.
func From(ctx context.Context) Identity {
	identity, _ := ctx.Value(identityKey{}).(Identity)
	return identity
}
