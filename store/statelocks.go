package store

import (
	"database/sql"
	"time"
)

// LockInfo is how Terraform describes a lock, with the keys of its own JSON.
type LockInfo struct {
	ID, Operation, Info, Who, Version string
	Created                           time.Time
	Path                              string
}

// StateLock is a lock that Terraform has taken over HTTP.
type StateLock struct {
	Name string
	// DeploymentID, NodeID and InstanceID are empty unless the state is a node's.
	DeploymentID, NodeID, InstanceID string
	Info                             LockInfo
	CreatedAt                        time.Time
	CreatedBy                        string
}

const selectStateLocks = `
	SELECT l.name, l.deployment_id, coalesce(i.node_id, ''), coalesce(i.id, ''), l.sealed_info, l.created_at, l.created_by
	FROM state_locks l LEFT JOIN instances i ON i.id = l.instance_id`

func (s *Store) scanStateLock(rows *sql.Rows, l *StateLock) error {
	return rows.Scan(&l.Name, &l.DeploymentID, &l.NodeID, &l.InstanceID, sealed(s, &l.Info), timeColumn{&l.CreatedAt}, &l.CreatedBy)
}

// StateLocks lists the locks on a deployment's states, or on all states for "".
func (s *Store) StateLocks(deploymentID string) ([]StateLock, error) {
	return all(s.readers, s.scanStateLock, selectStateLocks+` WHERE `+matching("l.deployment_id", deploymentID)+` ORDER BY l.name`, deploymentID)
}

// StateLock returns the lock on a state, or nil.
func (t *Tx) StateLock(name string) (*StateLock, error) {
	found, err := all(t.sql, t.store.scanStateLock, selectStateLocks+` WHERE l.name = $1`, name)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// AddStateLock locks a state that is free.
func (t *Tx) AddStateLock(l StateLock) error {
	return t.exec(`
		INSERT INTO state_locks (name, deployment_id, instance_id, created_at, created_by, sealed_info) VALUES ($1, $2, $3, $4, $5, $6)`,
		l.Name, l.DeploymentID, sql.NullString{String: l.InstanceID, Valid: l.InstanceID != ""}, now(), t.store.author, sealed(t.store, &l.Info))
}

// DeleteStateLock frees a state.
func (t *Tx) DeleteStateLock(name string) error {
	return t.exec(`DELETE FROM state_locks WHERE name = $1`, name)
}
