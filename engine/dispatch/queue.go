package dispatch

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/store"
)

const (
	// mostWaiting bounds one execution's untaken jobs on a queue. Executions then
	// take turns at the workers, and a large one costs the store no more than a small one.
	mostWaiting = 32
	// workerPatience lets the workers of a queue restart.
	workerPatience = 30 * time.Second
	checkInterval  = 2 * time.Second
)

// ErrStopped says that the run was stopped before a worker came.
var ErrStopped = errors.New("stopped while waiting for a worker")

// errDropped says that a job never reached the worker that River gave it to.
var errDropped = errors.New("the job was dropped")

// queue is a session's view of one queue.
type queue struct {
	name    string
	waiting chan struct{}

	mu sync.Mutex // guards the fields below
	// checked is when we last looked for workers, and deserted since when there has been none.
	checked, deserted time.Time
}

func (s *Session) queue(name string) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[name] == nil {
		s.queues[name] = &queue{name: name, waiting: make(chan struct{}, mostWaiting)}
	}
	return s.queues[name]
}

func unserved(queue string) error {
	return fmt.Errorf("no worker serves the queue %q; start one with: terrace worker --queue %s", queue, queue)
}

// check warns of a queue that has no worker, and fails if that lasts.
func (s *Session) check(q *queue) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.checked) >= checkInterval/2 {
		q.checked = time.Now()
		switch served, err := link.Served(s.dispatcher.store); {
		case err != nil:
			return err
		case served[q.name] > 0:
			q.deserted = time.Time{}
		case q.deserted.IsZero():
			q.deserted = q.checked
			s.warn(fmt.Sprintf("waiting up to %s: %s", workerPatience, unserved(q.name)))
		}
	}
	if !q.deserted.IsZero() && time.Since(q.deserted) > workerPatience {
		return unserved(q.name)
	}
	return nil
}

// hire returns a job that a worker has taken. Nothing has run in it, so one that is lost on the way is offered again.
func (e *Errand) hire(queueName string) (*job, error) {
	s := e.session
	q := s.queue(queueName)
	select {
	case q.waiting <- struct{}{}:
		defer func() { <-q.waiting }()
	case <-s.execution.Stop:
		return nil, ErrStopped
	}
	for {
		if err := s.check(q); err != nil {
			return nil, err
		}
		j, err := e.offer(q)
		if err != nil {
			return nil, fmt.Errorf("cannot hand the work to the queue %q: %w", q.name, err)
		}
		if err = j.awaitWorker(q); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.workers[j.workerID] = true
			return j, nil
		}
		if j.drop(); !errors.Is(err, errDropped) {
			return nil, err
		}
	}
}

func (e *Errand) offer(q *queue) (*job, error) {
	s, x := e.session, e.session.execution
	process, queues, err := s.dispatcher.join()
	if err != nil {
		return nil, err
	}
	j := &job{session: s, id: rand.Text(), queues: queues, taken: make(chan struct{}), ended: make(chan struct{}), calls: map[int]*call{}}
	ticket := link.Ticket{
		Job: j.id, Session: s.id, InstanceID: e.instanceID,
		ExecutionID: x.ID, WorkflowID: x.WorkflowID, DeploymentID: x.DeploymentID, BlueprintID: x.BlueprintID,
	}
	j.line, j.ticket, err = process.Offer(store.Job{ID: j.id, DeploymentID: x.DeploymentID, NodeID: e.nodeID, Queue: q.name}, func(tx *sql.Tx) (int64, error) {
		inserted, err := queues.InsertTx(context.Background(), tx, ticket, &river.InsertOpts{Queue: q.name})
		if err != nil {
			return 0, err
		}
		return inserted.Job.ID, nil
	})
	if err == nil {
		go j.receive()
	}
	return j, err
}

func (j *job) awaitWorker(q *queue) error {
	for fetched := 0; fetched < 3; {
		select {
		case <-j.taken:
			return nil
		case <-j.ended:
			if cause := context.Cause(j.line.Context); errors.Is(cause, link.ErrCutOff) {
				return cause
			}
			return errDropped
		case <-j.session.execution.Stop:
			return ErrStopped
		case <-time.After(checkInterval):
		}
		if err := j.session.check(q); err != nil {
			return err
		}
		// River offers a job once, even if the worker died as it got it.
		row, err := j.queues.JobGet(j.line.Context, j.ticket)
		if errors.Is(err, river.ErrNotFound) || err == nil && row.State != rivertype.JobStateAvailable {
			fetched++
		}
	}
	return errDropped
}
