package store

import (
	"database/sql"
	"time"
)

// Event is one line of an execution's history: a step of the workflow, or a log message.
type Event struct {
	ID   int64
	Time time.Time
	// Kind, such as "task_started", is empty for a log message, which has a Level instead.
	Kind, Level                   string
	NodeID, InstanceID, Operation string
	Message                       string
}

// AddEvents appends to an execution's history.
func (t *Tx) AddEvents(executionID string, events []Event) error {
	if len(events) == 0 {
		return nil
	}
	// A reader that follows the ids would miss a lower one that is committed later.
	if err := t.exclude("events of " + executionID); err != nil {
		return err
	}
	for _, e := range events {
		message := []byte(e.Message)
		err := t.exec(`
			INSERT INTO events (execution_id, time, kind, level, node_id, instance_id, operation, sealed_message)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			executionID, e.Time.UnixMilli(), e.Kind, e.Level, e.NodeID, e.InstanceID, e.Operation, sealed(t.store, &message))
		if err != nil {
			return err
		}
	}
	return nil
}

const selectEvents = `SELECT id, time, kind, level, node_id, instance_id, operation, sealed_message FROM events`

func (s *Store) scanEvent(rows *sql.Rows, e *Event) error {
	var message []byte
	err := rows.Scan(&e.ID, timeColumn{&e.Time}, &e.Kind, &e.Level, &e.NodeID, &e.InstanceID, &e.Operation, sealed(s, &message))
	e.Message = string(message)
	return err
}

// Events returns, in order, an execution's first events whose ids are above after.
func (s *Store) Events(executionID string, after int64, limit int) ([]Event, error) {
	return all(s.readers, s.scanEvent, selectEvents+` WHERE execution_id = $1 AND id > $2 ORDER BY id LIMIT $3`, executionID, after, limit)
}

// EventsBefore returns, newest first, an execution's events whose ids are below before, of one node or of all for "".
func (s *Store) EventsBefore(executionID, nodeID string, before int64, limit int) ([]Event, error) {
	return all(s.readers, s.scanEvent, selectEvents+`
		WHERE `+matching("node_id", nodeID)+` AND execution_id = $2 AND id < $3 ORDER BY id DESC LIMIT $4`, nodeID, executionID, before, limit)
}
