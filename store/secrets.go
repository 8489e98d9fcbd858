package store

import (
	"database/sql"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

// Secret is a named value. Its Value is marked sensitive when read.
type Secret struct {
	Key                  string
	Value                value.Value
	Hidden               bool
	CreatedAt, UpdatedAt time.Time
	CreatedBy            string
}

// PutSecret creates or updates a secret. One that is hidden stays so.
func (t *Tx) PutSecret(s Secret) error {
	return t.exec(`
		INSERT INTO secrets VALUES ($1, $2, $3, $3, $4, $5)
		ON CONFLICT (key) DO UPDATE SET hidden = secrets.hidden OR $2, updated_at = $3, sealed_value = $4`,
		s.Key, s.Hidden, now(), sealed(t.store, &s.Value), t.store.author)
}

// DeleteSecret removes a secret, if there is one.
func (t *Tx) DeleteSecret(key string) error { return t.exec(`DELETE FROM secrets WHERE key = $1`, key) }

const selectSecrets = `SELECT key, hidden, created_at, updated_at, created_by, sealed_value FROM secrets`

func (s *Store) scanSecret(rows *sql.Rows, secret *Secret) error {
	err := rows.Scan(&secret.Key, &secret.Hidden, timeColumn{&secret.CreatedAt}, timeColumn{&secret.UpdatedAt}, &secret.CreatedBy,
		sealed(s, &secret.Value))
	secret.Value = secret.Value.Sensitive()
	return err
}

// Secret returns one secret.
func (s *Store) Secret(key string) (Secret, error) {
	return one(s.readers, &NotFoundError{"secret", key}, s.scanSecret, selectSecrets+` WHERE key = $1`, key)
}

// Secrets lists the secrets by key.
func (s *Store) Secrets() ([]Secret, error) {
	return all(s.readers, s.scanSecret, selectSecrets+` ORDER BY key`)
}
