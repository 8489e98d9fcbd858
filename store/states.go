package store

import (
	"database/sql"
	"strconv"
	"time"
)

// StateVersion describes one kept Terraform state.
type StateVersion struct {
	ID                               int64
	DeploymentID, NodeID, InstanceID string
	Lineage                          string
	Serial                           int64
	// Resources counts the managed objects in it.
	Resources int
	// Checkpoint marks a state taken in mid-command.
	Checkpoint bool
	CreatedAt  time.Time
	CreatedBy  string
}

const selectStates = `
	SELECT id, deployment_id, node_id, instance_id, lineage, serial, resources, checkpoint, created_at, created_by FROM states`

func scanState(rows *sql.Rows, v *StateVersion) error {
	return rows.Scan(&v.ID, &v.DeploymentID, &v.NodeID, &v.InstanceID, &v.Lineage, &v.Serial, &v.Resources,
		&v.Checkpoint, timeColumn{&v.CreatedAt}, &v.CreatedBy)
}

// StateVersions lists the states kept for a deployment, or all for "", oldest first.
func (s *Store) StateVersions(deploymentID string) ([]StateVersion, error) {
	return all(s.readers, scanState, selectStates+` WHERE `+matching("deployment_id", deploymentID)+` ORDER BY id`, deploymentID)
}

// StateData returns the content of one version.
func (s *Store) StateData(id int64) ([]byte, error) { return s.stateData(s.readers, id) }

func (s *Store) stateData(db querier, id int64) ([]byte, error) {
	return one(db, &NotFoundError{"state version", strconv.FormatInt(id, 10)}, s.scanSealedBytes,
		`SELECT sealed_data FROM states WHERE id = $1`, id)
}

// NewestState returns the content of an instance's newest state, or nil.
func (s *Store) NewestState(instanceID string) ([]byte, error) {
	return firstOrZero(s.readers, s.scanSealedBytes, `SELECT sealed_data FROM states WHERE instance_id = $1 ORDER BY id DESC LIMIT 1`, instanceID)
}

// NewestState returns an instance's newest state, with nil content if there is none.
func (t *Tx) NewestState(instanceID string) (StateVersion, []byte, error) {
	found, err := all(t.sql, scanState, selectStates+` WHERE instance_id = $1 ORDER BY id DESC LIMIT 1`, instanceID)
	if len(found) == 0 {
		return StateVersion{}, nil, err
	}
	data, err := t.store.stateData(t.sql, found[0].ID)
	return found[0], data, err
}

// AddState makes a state its instance's newest.
func (t *Tx) AddState(v StateVersion, data []byte) error {
	return t.exec(`
		INSERT INTO states (deployment_id, node_id, instance_id, lineage, serial, resources, checkpoint, created_at, created_by, sealed_data)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		v.DeploymentID, v.NodeID, v.InstanceID, v.Lineage, v.Serial, v.Resources, v.Checkpoint, now(), t.store.author, sealed(t.store, &data))
}

// DeleteState removes one version.
func (t *Tx) DeleteState(id int64) error { return t.exec(`DELETE FROM states WHERE id = $1`, id) }

// FollowRenames files a deployment's states under the node ids that their instances now have.
func (t *Tx) FollowRenames(deploymentID string) error {
	return t.exec(`
		UPDATE states SET node_id = i.node_id FROM instances i
		WHERE states.deployment_id = $1 AND i.id = states.instance_id AND i.node_id <> states.node_id`, deploymentID)
}
