package store

import (
	"database/sql"
	"fmt"
	"time"
)

// Tally counts the instances of a deployment that have the same state and drift status.
type Tally struct {
	DeploymentID, State, DriftStatus string
	Instances                        int
	// CheckedAt is the latest of their drift checks.
	CheckedAt time.Time
}

// Tallies counts a deployment's instances, or all for "". It decrypts nothing.
func (s *Store) Tallies(deploymentID string) ([]Tally, error) {
	scan := func(rows *sql.Rows, t *Tally) error {
		return rows.Scan(&t.DeploymentID, &t.State, &t.DriftStatus, &t.Instances, timeColumn{&t.CheckedAt})
	}
	return all(s.readers, scan, `
		SELECT deployment_id, state, drift_status, count(*), max(checked_at) FROM instances
		WHERE `+matching("deployment_id", deploymentID)+` GROUP BY deployment_id, state, drift_status`, deploymentID)
}

const notRoutine = `schedule_id <> '` + WatchID + `'`

// CurrentExecutions lists, oldest first, the executions that have not ended and the
// latest that has, of one deployment or of each for "". It leaves out the checks of drift watches.
func (s *Store) CurrentExecutions(deploymentID string) ([]Execution, error) {
	return all(s.readers, s.scanExecution, selectExecutions+` WHERE number IN (
			SELECT (SELECT x.number FROM executions x
				WHERE x.deployment_id = d.id AND x.ended_at IS NOT NULL AND `+notRoutine+` ORDER BY x.number DESC LIMIT 1)
			FROM deployments d WHERE `+matching("d.id", deploymentID)+`
			UNION ALL SELECT number FROM executions WHERE ended_at IS NULL AND `+notRoutine+` AND `+matching("deployment_id", deploymentID)+`
		) ORDER BY number`, deploymentID)
}

// Recent chooses a page of a deployment's executions, or of all for "".
type Recent struct {
	DeploymentID string
	// Routine includes the checks of drift watches.
	Routine     bool
	Skip, Limit int
}

// RecentExecutions lists executions, newest first.
func (s *Store) RecentExecutions(r Recent) ([]Execution, error) {
	chosen := matching("deployment_id", r.DeploymentID)
	if !r.Routine {
		chosen += ` AND ` + notRoutine
	}
	return all(s.readers, s.scanExecution, selectExecutions+` WHERE `+chosen+` ORDER BY number DESC LIMIT $2 OFFSET $3`, r.DeploymentID, r.Limit, r.Skip)
}

// Steps returns, in order and without their messages, an execution's first events that are not logs.
func (s *Store) Steps(executionID string, limit int) ([]Event, error) {
	scan := func(rows *sql.Rows, e *Event) error {
		return rows.Scan(&e.ID, timeColumn{&e.Time}, &e.Kind, &e.NodeID, &e.InstanceID, &e.Operation)
	}
	return all(s.readers, scan, `
		SELECT id, time, kind, node_id, instance_id, operation FROM events
		WHERE execution_id = $1 AND kind <> '' ORDER BY id LIMIT $2`, executionID, limit)
}

// Pulse returns a text that changes when a deployment, or any for "", is made, changed or deleted,
// when one of its executions begins, moves or ends, and when any question comes or goes. It decrypts nothing.
func (s *Store) Pulse(deploymentID string) (string, error) {
	own := matching("deployment_id", deploymentID)
	scan := func(rows *sql.Rows, pulse *string) error {
		var name string
		var mark sql.NullInt64
		err := rows.Scan(&name, &mark)
		*pulse = fmt.Sprint(name, mark.Int64)
		return err
	}
	parts, err := all(s.readers, scan, `
		SELECT 'deployments', count(*) + coalesce(max(updated_at), 0) FROM deployments WHERE `+matching("id", deploymentID)+`
		UNION ALL SELECT 'executions', max(number) FROM executions WHERE `+own+`
		UNION ALL SELECT 'states', max(id) FROM states WHERE `+own+`
		UNION ALL SELECT 'named', max(id) FROM named_states WHERE $1 = ''
		UNION ALL SELECT 'locks', count(*) + coalesce(max(created_at), 0) FROM state_locks WHERE `+own+`
		UNION ALL SELECT 'previews', max(updated_at) FROM previews WHERE deployment_id = $1
		UNION ALL SELECT 'approvals', count(*) + coalesce(max(created_at), 0) FROM approvals WHERE status = 'pending'
		UNION ALL SELECT id || status, (SELECT max(id) FROM events WHERE execution_id = executions.id)
			FROM executions WHERE ended_at IS NULL AND `+own+`
		ORDER BY 1`, deploymentID)
	return fmt.Sprint(parts), err
}
