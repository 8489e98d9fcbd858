package store

import (
	"database/sql"
	"encoding/json"
)

// AddNotice keeps a message for a webhook until [Tx.DeleteNotice].
func (t *Tx) AddNotice(deploymentID string, message json.RawMessage) error {
	return t.exec(`INSERT INTO notices (deployment_id, sealed_message) VALUES ($1, $2)`, deploymentID, sealed(t.store, &message))
}

// Notices lists the ids of the oldest few messages.
func (s *Store) Notices(limit int) ([]int64, error) {
	return all(s.readers, column[int64], `SELECT id FROM notices ORDER BY id LIMIT $1`, limit)
}

// Notice returns one message.
func (s *Store) Notice(id int64) (json.RawMessage, error) {
	scan := func(rows *sql.Rows, message *json.RawMessage) error { return rows.Scan(sealed(s, message)) }
	return one(s.readers, &NotFoundError{Kind: "notice"}, scan, `SELECT sealed_message FROM notices WHERE id = $1`, id)
}

// DeleteNotice removes a message, if it is still there.
func (t *Tx) DeleteNotice(id int64) error { return t.exec(`DELETE FROM notices WHERE id = $1`, id) }
