package api

import (
	"errors"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

func secretRoutes() []mountable {
	return []mountable{ListSecrets, GetSecret, PutSecret, PatchSecret, DeleteSecret}
}

// SecretValue sets a secret.
type SecretValue struct {
	Value          value.Value `json:"value"`
	UpdateIfExists Switch      `json:"update_if_exists,omitempty"`
	Hidden         Switch      `json:"is_hidden_value,omitempty"`
}

// The routes of secrets.
var (
	ListSecrets = Route[Listing, Page[engine.Secret]]{
		Pattern: "GET /secrets", Role: access.Viewer, Summary: "List the secrets without their values",
		serve: func(c Call, in Listing) (Page[engine.Secret], error) {
			items, err := c.Engine.Secrets()
			return paged(c, in, items, err)
		},
	}
	GetSecret = Route[Named, engine.Secret]{
		Pattern: "GET /secrets/{id}", Role: access.Operator, Summary: "Get a secret with its value",
		serve: func(c Call, in Named) (engine.Secret, error) { return c.Engine.Secret(in.ID) },
	}
	PutSecret = Route[NamedWith[SecretValue], engine.Secret]{
		Pattern: "PUT /secrets/{id}", Role: access.Operator, Summary: "Create a secret",
		serve: func(c Call, in NamedWith[SecretValue]) (engine.Secret, error) {
			return setSecret(c, in, engine.SecretChange{MayCreate: true, MayUpdate: bool(in.Body.UpdateIfExists)})
		},
	}
	PatchSecret = Route[NamedWith[SecretValue], engine.Secret]{
		Pattern: "PATCH /secrets/{id}", Role: access.Operator, Summary: "Change a secret's value",
		serve: func(c Call, in NamedWith[SecretValue]) (engine.Secret, error) {
			return setSecret(c, in, engine.SecretChange{MayUpdate: true})
		},
	}
	DeleteSecret = Route[Named, None]{
		Pattern: "DELETE /secrets/{id}", Role: access.Operator, Summary: "Delete a secret",
		serve: func(c Call, in Named) (None, error) { return None{}, c.Engine.DeleteSecret(in.ID) },
	}
)

func setSecret(c Call, in NamedWith[SecretValue], change engine.SecretChange) (engine.Secret, error) {
	if in.Body.Value.IsNull() {
		return engine.Secret{}, errors.New("value is missing")
	}
	change.Key, change.Value, change.Hidden = in.ID, in.Body.Value, bool(in.Body.Hidden)
	if err := c.Engine.SetSecret(change); err != nil {
		return engine.Secret{}, err
	}
	stored, err := c.Engine.Secret(in.ID)
	stored.Value = nil
	return stored, err
}
