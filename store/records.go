package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
)

// Record is what a plugin remembers of an instance.
type Record struct {
	Data json.RawMessage `json:"data"`
	// Trees lists the trees that Data refers to.
	Trees []string `json:"trees"`
	// Live is set while real resources may exist.
	Live bool `json:"live"`
}

func (s *Store) scanRecord(rows *sql.Rows, r *Record) error { return rows.Scan(sealed(s, r)) }

// Record returns an instance's record, or the zero Record.
func (s *Store) Record(instanceID string) (Record, error) {
	return one(s.readers, &NotFoundError{"node instance", instanceID}, s.scanRecord,
		`SELECT sealed_record FROM instances WHERE id = $1`, instanceID)
}

// SetRecord stores an instance's record. One with no data is removed.
func (t *Tx) SetRecord(instanceID string, r Record) error {
	if len(r.Data) == 0 {
		return t.exec(`UPDATE instances SET sealed_record = NULL, live = FALSE WHERE id = $1`, instanceID)
	}
	return t.exec(`UPDATE instances SET sealed_record = $1, live = $2 WHERE id = $3`, sealed(t.store, &r), r.Live, instanceID)
}

// CheckStateLocation fails if another instance has claimed a state location.
func (t *Tx) CheckStateLocation(instanceID, location string) error {
	scan := func(rows *sql.Rows, i *Instance) error { return rows.Scan(&i.NodeID, &i.DeploymentID) }
	holders, err := all(t.sql, scan, `SELECT node_id, deployment_id FROM instances WHERE state_location = $1 AND id <> $2`,
		t.store.privateName(location), instanceID)
	if err != nil || len(holders) == 0 {
		return err
	}
	return fmt.Errorf("node %q of deployment %q already keeps its state there; give each node a location of its own "+
		"or, if the module has moved within terrace.yaml or out of a component, first run: terrace apply -d %[2]s --prune", holders[0].NodeID, holders[0].DeploymentID)
}

// IsClaimed reports whether an instance is known to have claimed a state location.
func (s *Store) IsClaimed(location string) bool {
	holder, _ := firstOrZero(s.readers, column[string], `SELECT id FROM instances WHERE state_location = $1`, s.privateName(location))
	return holder != ""
}

// ClaimStateLocation reserves a state location for an instance; "" gives its claim up.
func (t *Tx) ClaimStateLocation(instanceID, location string) error {
	if location != "" {
		if err := t.exclude("state at " + t.store.privateName(location)); err != nil {
			return err
		}
	}
	if err := t.CheckStateLocation(instanceID, location); err != nil {
		return err
	}
	name := sql.NullString{String: t.store.privateName(location), Valid: location != ""}
	return t.exec(`UPDATE instances SET state_location = $1 WHERE id = $2`, name, instanceID)
}
