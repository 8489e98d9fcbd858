package link

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/terrace/terrace/store"
)

// DefaultQueue serves the nodes that name no queue.
const DefaultQueue = river.QueueDefault

// Ticket is a job as River has it. River's table is not encrypted, so this holds only ids.
type Ticket struct {
	Job string `json:"job"`
	// Session names one attempt at an execution.
	Session      string `json:"session"`
	ExecutionID  string `json:"execution_id"`
	WorkflowID   string `json:"workflow_id"`
	DeploymentID string `json:"deployment_id"`
	BlueprintID  string `json:"blueprint_id"`
	InstanceID   string `json:"instance_id"`
}

// Kind implements [river.JobArgs].
func (Ticket) Kind() string { return "operations" }

// PrepareQueues creates River's tables, or brings them up to date.
func PrepareQueues(s *store.Store) error {
	migrator, err := rivermigrate.New(riverdatabasesql.New(s.DB()), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		// The transaction only keeps two processes from migrating at once.
		err = s.WriteTo("queues", func(*store.Tx) error {
			_, err := migrator.Migrate(context.Background(), rivermigrate.DirectionUp, nil)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot set up the queues: %w", err)
	}
	return nil
}

const queueLocks = "queue "

// Served counts, by queue, the living workers that take jobs from it.
func Served(s *store.Store) (map[string]int, error) {
	holders, err := s.Holders(queueLocks)
	if err != nil {
		return nil, err
	}
	living, err := Living(s)
	counts := map[string]int{}
	for lock := range holders {
		if queue, worker, _ := strings.Cut(strings.TrimPrefix(lock, queueLocks), " "); living[worker] != "" {
			counts[queue]++
		}
	}
	return counts, err
}

// Serve tells owners that this process takes jobs from a queue, until the lock is released or lost.
func (p *Process) Serve(queue string) (*store.Lock, error) {
	return p.store.TryLock(queueLocks+queue+" "+p.ID, "a worker")
}
