package store

import (
	"database/sql"

	"github.com/terrace/terrace/blueprint/value"
)

// ChangeStage is how far a [StateChange] has come.
type ChangeStage string

// The stages.
const (
	// ChangeWritten is a change that the node's runtime properties do not show yet.
	ChangeWritten ChangeStage = "written"
	// ChangeStuck is one that they failed to follow, and that waits for the deployment's next run.
	ChangeStuck ChangeStage = "stuck"
	// ChangeFollowed is one that only waits for its workflow.
	ChangeFollowed ChangeStage = "followed"
)

// StateChange is a run of writes that someone's own Terraform has made to a node's state.
type StateChange struct {
	ID                       int64
	DeploymentID, InstanceID string
	Stage                    ChangeStage
	// Outputs holds those from before the first write, or null if they were
	// encrypted. Once the change is followed, it lists the names of those that differ.
	Outputs   value.Value
	CreatedBy string
}

// StateChanges lists the changes to a deployment's states, or to all for "", oldest first, less those whose state is still locked.
func (s *Store) StateChanges(deploymentID string) ([]StateChange, error) {
	scan := func(rows *sql.Rows, c *StateChange) error {
		return rows.Scan(&c.ID, &c.DeploymentID, &c.InstanceID, &c.Stage, sealed(s, &c.Outputs), &c.CreatedBy)
	}
	return all(s.readers, scan, `
		SELECT id, deployment_id, instance_id, stage, sealed_outputs, created_by FROM state_changes c
		WHERE `+matching("deployment_id", deploymentID)+`
		AND NOT EXISTS (SELECT 1 FROM state_locks l WHERE l.instance_id = c.instance_id) ORDER BY id`, deploymentID)
}

// AddStateChange notes a write. If the instance has a change that is not followed yet, the write joins that.
func (t *Tx) AddStateChange(c StateChange) error {
	joined, err := all(t.sql, column[int], `
		UPDATE state_changes SET stage = 'written', created_by = $1 WHERE instance_id = $2 AND stage <> 'followed' RETURNING 1`,
		t.store.author, c.InstanceID)
	if err != nil || len(joined) > 0 {
		return err
	}
	return t.exec(`
		INSERT INTO state_changes (deployment_id, instance_id, stage, created_by, sealed_outputs) VALUES ($1, $2, 'written', $3, $4)`,
		c.DeploymentID, c.InstanceID, t.store.author, sealed(t.store, &c.Outputs))
}

// UpdateStateChange stores a change's stage and outputs.
func (t *Tx) UpdateStateChange(c StateChange) error {
	return t.exec(`UPDATE state_changes SET stage = $1, sealed_outputs = $2 WHERE id = $3`, string(c.Stage), sealed(t.store, &c.Outputs), c.ID)
}

// DeleteStateChange removes a change that needs nothing more.
func (t *Tx) DeleteStateChange(id int64) error {
	return t.exec(`DELETE FROM state_changes WHERE id = $1`, id)
}

// SetStateChangeAside makes a change that is not followed yet a stuck one.
func (t *Tx) SetStateChangeAside(id int64) error {
	return t.exec(`UPDATE state_changes SET stage = 'stuck' WHERE id = $1 AND stage = 'written'`, id)
}
