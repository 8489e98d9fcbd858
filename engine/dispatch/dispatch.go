// Package dispatch has workers run the operations of the executions that this process owns.
//
// The owner keeps the scheduler, the journal, the guards and the questions. A
// worker gets only what a plugin would, so nothing else differs from a local run.
// An operation whose worker is lost ends in [ErrInDoubt], and is never sent again.
package dispatch

import (
	"context"
	"crypto/rand"
	"database/sql"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivertype"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// DefaultQueue serves the nodes that name no queue.
const DefaultQueue = link.DefaultQueue

// ErrInDoubt marks an operation of which nobody knows how far it got.
var ErrInDoubt = link.ErrInDoubt

// Dispatcher hands operations to the workers of a shared store. It costs nothing until the first.
type Dispatcher struct {
	store *store.Store

	mu      sync.Mutex // guards the fields below
	queues  *river.Client[*sql.Tx]
	process *link.Process
}

// New returns the dispatcher of a shared store.
func New(s *store.Store) *Dispatcher { return &Dispatcher{store: s} }

// join makes this process an owner, anew if it has been cut off.
func (d *Dispatcher) join() (_ *link.Process, _ *river.Client[*sql.Tx], err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queues == nil {
		if err := link.PrepareQueues(d.store); err != nil {
			return nil, nil, err
		}
		config := &river.Config{
			MaxAttempts: 1, Hooks: []rivertype.Hook{river.HookInsertBeginFunc(makeDue)}, Logger: slog.New(slog.DiscardHandler),
			// Within the cooldown, River would tell no worker of a second job.
			FetchCooldown: river.FetchCooldownMin,
		}
		if d.queues, err = river.NewClient(riverdatabasesql.New(d.store.DB()), config); err != nil {
			return nil, nil, err
		}
	}
	if d.process == nil || d.process.Context.Err() != nil {
		d.process, err = link.Join(d.store, "an owner of executions", func(string) {})
	}
	return d.process, d.queues, err
}

// makeDue keeps clocks out of the queue, whose jobs then go in the order of their ids.
// River would date a job by this machine's clock, and hold it back until the database's had caught up.
func makeDue(_ context.Context, job *rivertype.JobInsertParams) error {
	job.ScheduledAt = new(time.Unix(0, 0))
	return nil
}

// Close follows the last session's.
func (d *Dispatcher) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.process != nil {
		d.process.Leave()
	}
}

// Session is one attempt at an execution.
type Session struct {
	dispatcher *Dispatcher
	id         string
	execution  plugins.Execution
	warn       func(string)

	mu     sync.Mutex // guards the fields below
	queues map[string]*queue
	// workers holds the ids of those that have taken a job.
	workers map[string]bool
}

// Begin starts a session. The caller holds the deployment's lock until it is closed.
func (d *Dispatcher) Begin(execution plugins.Execution, warn func(string)) *Session {
	return &Session{dispatcher: d, id: rand.Text(), execution: execution, warn: warn, queues: map[string]*queue{}, workers: map[string]bool{}}
}

// Close lets the workers end what they kept for the execution. Its errands have been released.
func (s *Session) Close() {
	if len(s.workers) == 0 {
		return
	}
	// A worker that is not told ends it after a while.
	if process, _, err := s.dispatcher.join(); err == nil {
		_ = process.EndSession(s.id, slices.Collect(maps.Keys(s.workers)))
	}
}
