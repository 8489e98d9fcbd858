package store

import (
	"database/sql"
	"time"
)

// NodeClaim says that a machine may have a newer state of an instance than the store.
type NodeClaim struct {
	InstanceID, DeploymentID, NodeID string
	// Token names the command that made the claim.
	Token string
	// Place tells a person on which machine, and where, that command ran.
	Place     string
	CreatedAt time.Time
}

const selectNodeClaims = `SELECT instance_id, deployment_id, node_id, token, place, created_at FROM node_claims`

func scanNodeClaim(rows *sql.Rows, c *NodeClaim) error {
	return rows.Scan(&c.InstanceID, &c.DeploymentID, &c.NodeID, &c.Token, &c.Place, timeColumn{&c.CreatedAt})
}

// NodeClaims lists the claims on a deployment's instances, or on one of them if that is named.
func (s *Store) NodeClaims(deploymentID, instanceID string) ([]NodeClaim, error) {
	return all(s.readers, scanNodeClaim,
		selectNodeClaims+` WHERE `+matching("instance_id", instanceID)+` AND deployment_id = $2 ORDER BY instance_id`, instanceID, deploymentID)
}

// NodeClaim returns the claim on an instance, or the zero NodeClaim.
func (t *Tx) NodeClaim(instanceID string) (NodeClaim, error) {
	found, err := all(t.sql, scanNodeClaim, selectNodeClaims+` WHERE instance_id = $1`, instanceID)
	if len(found) == 0 {
		return NodeClaim{}, err
	}
	return found[0], nil
}

// AddNodeClaim claims an instance that has no claim.
func (t *Tx) AddNodeClaim(c NodeClaim) error {
	return t.exec(`INSERT INTO node_claims (instance_id, deployment_id, node_id, token, place, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		c.InstanceID, c.DeploymentID, c.NodeID, c.Token, c.Place, now())
}

// DeleteNodeClaim removes a claim, if it still stands.
func (t *Tx) DeleteNodeClaim(instanceID, token string) error {
	return t.exec(`DELETE FROM node_claims WHERE instance_id = $1 AND token = $2`, instanceID, token)
}
