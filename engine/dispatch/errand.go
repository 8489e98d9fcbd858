package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/terrace/terrace/plugins"
)

// A job that has nothing to do gives its slot up after a while, since its owner
// may be waiting for other work that needs one, such as another deployment's outputs.
// After a failure it stays longer, so that a retry finds the same disk.
const (
	idleLimit  = 10 * time.Second
	retryLimit = 2 * time.Minute
)

// Errand is one instance's run of consecutive operations. It has one job, and
// so one worker, unless a relationship leads to a node of another queue.
type Errand struct {
	session            *Session
	nodeID, instanceID string

	mu    sync.Mutex // guards seats
	seats map[string]*seat
}

// seat holds an errand's job on one queue.
type seat struct {
	// mu is held while a job is hired or released, and as a call begins.
	mu  sync.Mutex
	job *job
	// errs are those of the releases so far.
	errs []error
}

// Errand begins an instance's run of operations, which ends with [Errand.Release].
func (s *Session) Errand(nodeID, instanceID string) *Errand {
	return &Errand{session: s, nodeID: nodeID, instanceID: instanceID, seats: map[string]*seat{}}
}

func (e *Errand) seat(queue string) (own *seat, others []*seat) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.seats[queue] == nil {
		e.seats[queue] = new(seat)
	}
	for name, s := range e.seats {
		if name != queue {
			others = append(others, s)
		}
	}
	return e.seats[queue], others
}

// Reserve waits until a worker of a queue is ready for the next operation. So as
// not to hold one slot while it waits for another, it first gives up those of
// other queues, and for the queue "" that is all it does.
func (e *Errand) Reserve(queue string) error {
	own, others := e.seat(queue)
	for _, other := range others {
		other.vacateIfIdle()
	}
	if queue == "" {
		return nil
	}
	j, err := e.occupy(own, queue)
	if err == nil {
		own.rest(j, idleLimit)
	}
	return err
}

// Run has a worker of a queue run an operation, as [plugins.Runner.Run] would.
func (e *Errand) Run(ctx context.Context, queue string, request Request) (plugins.Result, error) {
	own, _ := e.seat(queue)
	j, err := e.occupy(own, queue)
	if err != nil {
		return plugins.Result{}, &plugins.FinalError{Err: err}
	}
	result, err := j.run(ctx, request)
	if err != nil {
		own.rest(j, retryLimit)
	} else {
		own.rest(j, idleLimit)
	}
	return result, err
}

// occupy returns a seat's job, which stays there until [seat.rest].
func (e *Errand) occupy(s *seat, queue string) (_ *job, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.job != nil && s.job.hasEnded() {
		s.vacate()
	}
	if s.job == nil {
		if s.job, err = e.hire(queue); err != nil {
			return nil, err
		}
	}
	s.job.users.Add(1)
	s.job.uses.Add(1)
	return s.job, nil
}

func (s *seat) rest(j *job, limit time.Duration) {
	uses := j.uses.Load()
	j.users.Add(-1)
	time.AfterFunc(limit, func() {
		if j.uses.Load() == uses && !j.hasEnded() {
			s.vacateIfIdle()
		}
	})
}

func (s *seat) vacateIfIdle() {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if s.job != nil && s.job.users.Load() == 0 {
		s.vacate()
	}
}

func (s *seat) vacate() { s.job, s.errs = nil, append(s.errs, s.job.release()) }

// Release is [plugins.Runner.Release] on each worker, and frees their slots. No operation is running.
func (e *Errand) Release() (err error) {
	for _, s := range e.seats {
		s.mu.Lock()
		if s.job != nil {
			s.vacate()
		}
		err = errors.Join(err, errors.Join(s.errs...))
		s.mu.Unlock()
	}
	return err
}
