package store

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

// Instance is one node instance.
type Instance struct {
	ID, DeploymentID, NodeID, HostID string
	// Slot names the instance's work directory.
	Slot               string
	State              string
	Protected, Pending bool
	// Wanted describes the instance under the deployment's definition, and Applied
	// under AppliedDefinitionID. Either may be empty.
	Wanted, Applied     []byte
	AppliedDefinitionID int64
	Runtime, System     value.Value
	// DriftStatus and CheckedAt repeat what System says of the last drift check. Only [Store.Tallies] reads them.
	DriftStatus string
	CheckedAt   time.Time
	// Version grows with each write.
	Version int64
	// CreatedBy is who created the deployment.
	CreatedBy string
	// Live follows [Tx.SetRecord]; [Tx.PutInstance] leaves it alone.
	Live bool
	// Shared follows [Tx.ClaimStateLocation]: the state lives where others can change it.
	Shared bool
}

// PutInstance creates or updates an instance.
func (t *Tx) PutInstance(i Instance) error {
	definition := sql.NullInt64{Int64: i.AppliedDefinitionID, Valid: i.AppliedDefinitionID != 0}
	result, err := t.sql.Exec(`
		INSERT INTO instances (id, deployment_id, node_id, host_id, slot, state, protected, pending,
			wanted, applied_definition_id, sealed_applied, sealed_runtime, sealed_system, drift_status, checked_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
		ON CONFLICT (id) DO UPDATE SET version = instances.version + 1,
			node_id = $3, host_id = $4, slot = $5, state = $6, protected = $7, pending = $8,
			wanted = $9, applied_definition_id = $10, sealed_applied = $11, sealed_runtime = $12, sealed_system = $13,
			drift_status = $14, checked_at = $15
		WHERE instances.deployment_id = $2`,
		i.ID, i.DeploymentID, i.NodeID, i.HostID, i.Slot, i.State, i.Protected, i.Pending,
		i.Wanted, definition, sealed(t.store, &i.Applied), sealed(t.store, &i.Runtime), sealed(t.store, &i.System),
		i.DriftStatus, optionalTime(i.CheckedAt))
	if err != nil {
		return err
	}
	if written, err := result.RowsAffected(); err != nil || written > 0 {
		return err
	}
	return fmt.Errorf("the random id %s is taken in another deployment; run the command again", i.ID)
}

// DeleteInstance removes an instance. Its states stay.
func (t *Tx) DeleteInstance(id string) error {
	return t.exec(`DELETE FROM instances WHERE id = $1`, id)
}

const instanceSummary = `SELECT id, deployment_id, node_id, host_id, state, live, version,
	(SELECT created_by FROM deployments WHERE id = deployment_id)`

const selectInstances = instanceSummary + `, state_location IS NOT NULL, slot, protected, pending, wanted,
	coalesce(applied_definition_id, 0), sealed_applied, sealed_runtime, sealed_system FROM instances`

func (s *Store) scanInstance(rows *sql.Rows, i *Instance) error {
	return rows.Scan(&i.ID, &i.DeploymentID, &i.NodeID, &i.HostID, &i.State, &i.Live, &i.Version, &i.CreatedBy, &i.Shared, &i.Slot, &i.Protected, &i.Pending,
		&i.Wanted, &i.AppliedDefinitionID, sealed(s, &i.Applied), sealed(s, &i.Runtime), sealed(s, &i.System))
}

// Instance returns one instance.
func (s *Store) Instance(id string) (Instance, error) {
	return one(s.readers, &NotFoundError{"node instance", id}, s.scanInstance, selectInstances+` WHERE id = $1`, id)
}

// Instances returns a deployment's instances.
func (s *Store) Instances(deploymentID string) ([]Instance, error) {
	return all(s.readers, s.scanInstance, selectInstances+` WHERE deployment_id = $1 ORDER BY node_id, id`, deploymentID)
}

// InstanceSummaries lists a deployment's instances, or all for "", by node. It
// fills in only their ids and states, and so decrypts nothing.
func (s *Store) InstanceSummaries(deploymentID string) ([]Instance, error) {
	scan := func(rows *sql.Rows, i *Instance) error {
		return rows.Scan(&i.ID, &i.DeploymentID, &i.NodeID, &i.HostID, &i.State, &i.Live, &i.Version, &i.CreatedBy)
	}
	return all(s.readers, scan,
		instanceSummary+` FROM instances WHERE `+matching("deployment_id", deploymentID)+` ORDER BY node_id, id`, deploymentID)
}

// InstanceSlots lists a deployment's instances with only their ids, nodes and slots, and decrypts nothing.
func (s *Store) InstanceSlots(deploymentID string) ([]Instance, error) {
	scan := func(rows *sql.Rows, i *Instance) error { return rows.Scan(&i.ID, &i.NodeID, &i.Slot) }
	return all(s.readers, scan, `SELECT id, node_id, slot FROM instances WHERE deployment_id = $1 ORDER BY id`, deploymentID)
}
