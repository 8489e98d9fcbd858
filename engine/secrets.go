package engine

import (
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// Secret is a named secret.
type Secret struct {
	Key string `json:"key"`
	// Value is nil in a list.
	Value         *value.Value `json:"value,omitempty"`
	IsHiddenValue bool         `json:"is_hidden_value"`
	CreatedAt     Time         `json:"created_at"`
	UpdatedAt     Time         `json:"updated_at"`
	Ownership
}

func secretFrom(s store.Secret) Secret {
	return Secret{Key: s.Key, IsHiddenValue: s.Hidden, CreatedAt: Time(s.CreatedAt), UpdatedAt: Time(s.UpdatedAt), Ownership: ownedBy(s.CreatedBy)}
}

// SecretChange sets a secret.
type SecretChange struct {
	Key    string
	Value  value.Value
	Hidden bool
	// MayCreate and MayUpdate say which of the two the caller means.
	MayCreate, MayUpdate bool
}

// SetSecret creates or updates a secret.
func (e *Engine) SetSecret(change SecretChange) error {
	if err := deploy.CheckID("secret", change.Key); err != nil {
		return err
	}
	return e.store.Write(func(tx *store.Tx) error {
		_, err := e.store.Secret(change.Key)
		switch {
		case err == nil && !change.MayUpdate:
			return &ExistsError{"secret", change.Key, "pass --update-if-exists to replace it"}
		case err != nil && (!store.IsNotFound(err) || !change.MayCreate):
			return err
		}
		return tx.PutSecret(store.Secret{Key: change.Key, Value: change.Value, Hidden: change.Hidden})
	})
}

// Secret returns a secret with its value in clear, since that is what is asked for.
func (e *Engine) Secret(key string) (Secret, error) {
	stored, err := e.store.Secret(key)
	secret := secretFrom(stored)
	secret.Value = new(stored.Value.Revealed())
	return secret, err
}

// Secrets lists the secrets without their values.
func (e *Engine) Secrets() ([]Secret, error) {
	stored, err := e.store.Secrets()
	return convert(stored, secretFrom), err
}

// DeleteSecret removes a secret.
func (e *Engine) DeleteSecret(key string) error {
	if _, err := e.store.Secret(key); err != nil {
		return err
	}
	return e.store.Write(func(tx *store.Tx) error { return tx.DeleteSecret(key) })
}
