package engine

import (
	"encoding/json"
	"time"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
)

// Ownership holds the fields that Cloudify gives every resource. There is one tenant.
type Ownership struct {
	Visibility string `json:"visibility"`
	TenantName string `json:"tenant_name"`
	CreatedBy  string `json:"created_by"`
}

func ownedBy(author string) Ownership {
	return Ownership{Visibility: "tenant", TenantName: deploy.Tenant, CreatedBy: author}
}

// These let a server and its client name what the engine's methods take and return.
type (
	// Given is what a user passed as inputs or parameters.
	Given = blueprint.Given
	// Diagnostics are the problems of a blueprint.
	Diagnostics = blueprint.Diagnostics
)

// Time is a moment in UTC, to the millisecond. The zero Time is null in JSON.
type Time time.Time

// String returns the moment as JSON has it, or "" for none.
func (t Time) String() string {
	if time.Time(t).IsZero() {
		return ""
	}
	return time.Time(t).UTC().Format("2006-01-02T15:04:05.000Z")
}

// MarshalJSON implements [json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) { return Optional(t.String()).MarshalJSON() }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Time) UnmarshalJSON(data []byte) error { return (*time.Time)(t).UnmarshalJSON(data) }

// Optional is text that is null in JSON when empty.
type Optional string

// MarshalJSON implements [json.Marshaler].
func (o Optional) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(o))
}

// Visibility says whether a caller sees secrets.
type Visibility bool

// The visibilities.
const (
	Masked   Visibility = false
	Revealed Visibility = true
)

// viewer returns what prepares a deployment's values for the caller.
func (e *Engine) viewer(deploymentID string, visibility Visibility) (func(value.Value) value.Value, error) {
	if visibility == Revealed {
		return value.Value.Revealed, nil
	}
	if !e.wary {
		secrets, err := e.catalog.Concealed(deploymentID)
		return secrets.Masked, err
	}
	d, err := e.load(deploymentID)
	if err != nil {
		return nil, err
	}
	secrets, err := e.concealed(d)
	return secrets.Masked, err
}

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for at, item := range items {
		converted[at] = one(item)
	}
	return converted
}

func (e *Engine) masker(deploymentID string) (func(string) string, error) {
	secrets, err := e.knownSecrets(deploymentID)
	return secrets.Text, err
}
