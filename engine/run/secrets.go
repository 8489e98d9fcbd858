package run

import (
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// secrets is the store's secrets as plugins reach them.
type secrets struct {
	run *Run
	// pass sees each one that is read or written.
	pass func(value.Value) value.Value
}

func (s secrets) Secret(key string) (value.Value, bool, error) {
	secret, err := s.run.Store.Secret(key)
	if store.IsNotFound(err) {
		return value.Null(), false, nil
	}
	return s.pass(secret.Value), err == nil, err
}

func (s secrets) SetSecret(key string, secret value.Value) error {
	if err := deploy.CheckID("secret", key); err != nil {
		return err
	}
	secret = s.pass(secret.Sensitive())
	return s.run.Store.Write(func(tx *store.Tx) error { return tx.PutSecret(store.Secret{Key: key, Value: secret}) })
}

func (s secrets) DeleteSecret(key string) error {
	return s.run.Store.Write(func(tx *store.Tx) error { return tx.DeleteSecret(key) })
}
