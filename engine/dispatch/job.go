package dispatch

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// job is the owner's end of a job.
type job struct {
	session *Session
	id      string
	line    *link.Line
	queues  *river.Client[*sql.Tx]
	ticket  int64
	// users counts the calls under way, and uses all that there have been.
	users, uses atomic.Int64

	// taken is closed once the worker's id and name are set.
	taken            chan struct{}
	workerID, worker string
	// ended is closed when nothing more will come. By then, released is the worker's last message, if it got to send it.
	ended    chan struct{}
	released *link.Message

	mu    sync.Mutex // guards calls
	calls map[int]*call
}

// killPatience is far more than a worker needs to kill its children and save their states.
const killPatience = 20 * time.Second

var errHangs = errors.New("it does not answer")

// outwaitKill keeps a worker that hangs from holding a killed run for ever.
func (j *job) outwaitKill() {
	select {
	case <-j.ended:
		return
	case <-j.session.execution.Kill:
	}
	select {
	case <-j.ended:
	case <-time.After(killPatience):
		j.line.Break(errHangs)
	}
}

func (j *job) receive() {
	defer close(j.ended)
	go j.outwaitKill()
	j.line.Receive(func(m link.Message) bool {
		switch m.Kind {
		case link.Taken:
			j.workerID, j.worker = m.Key, m.Text
			close(j.taken)
		case link.Released:
			j.released = &m
		default:
			j.mu.Lock()
			c := j.calls[m.Call]
			j.mu.Unlock()
			c.receive(m)
		}
		return j.released == nil
	})
}

func (j *job) hasEnded() bool {
	select {
	case <-j.ended:
		return true
	default:
		return false
	}
}

func (j *job) begin(ctx context.Context, request Request) *call {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := &call{Request: request, ctx: ctx, line: j.line, number: len(j.calls) + 1, done: make(chan link.Message, 1)}
	j.calls[c.number] = c
	return c
}

func (j *job) run(ctx context.Context, request Request) (plugins.Result, error) {
	asking, stopAsking := context.WithCancel(ctx)
	c := j.begin(asking, request)
	// A question may outlast its operation, and has a person or a hook behind it.
	defer c.answering.Wait()
	defer stopAsking()
	if c.number == 1 {
		c.Operation.Log(plugins.Debug, "running on "+j.worker)
	}
	j.line.Send(link.Message{Kind: link.Run, Call: c.number, Operation: c.describe()})

	cancelled, stop, kill := ctx.Done(), j.session.execution.Stop, j.session.execution.Kill
	for {
		select {
		case <-cancelled:
			// The worker keeps a deadline itself, since reaching one is more than an interrupt.
			if cancelled = nil; errors.Is(ctx.Err(), context.Canceled) {
				j.line.Send(link.Message{Kind: link.Interrupt, Call: c.number})
			}
		case <-stop:
			stop = nil
			j.line.Send(link.Message{Kind: link.Stop})
		case <-kill:
			kill = nil
			j.line.Send(link.Message{Kind: link.Kill})
		case done := <-c.done:
			return c.conclude(done)
		case <-j.ended:
			if len(c.done) == 0 {
				return plugins.Result{}, j.loss()
			}
		}
	}
}

func (j *job) loss() error {
	if j.released != nil {
		return fmt.Errorf("%s stopped before it began the operation", j.worker)
	}
	defer j.drop()
	return &plugins.FinalError{Err: fmt.Errorf("%w: %s was lost (%w); to carry on, run: terrace executions resume -d %s",
		ErrInDoubt, j.worker, context.Cause(j.line.Context), j.session.execution.DeploymentID)}
}

// release does not fail for a worker that is lost only now, when its results are in.
func (j *job) release() error {
	if !j.hasEnded() {
		j.line.Send(link.Message{Kind: link.Release})
	}
	<-j.ended
	j.drop()
	if j.released == nil {
		return nil
	}
	return j.released.Failure.Err(nil)
}

// drop may fail, since a job that has no line is removed a little later.
func (j *job) drop() {
	switch cause, s := context.Cause(j.line.Context), j.session.dispatcher.store; {
	case errors.Is(cause, link.ErrCutOff), errors.Is(cause, store.ErrJobEnded): // it is no longer ours
	case errors.Is(cause, errHangs):
		_ = s.DisownJob(j.id) // the order to kill stays for the worker to find
	default:
		_ = s.DeleteJob(j.id)
	}
	j.line.Close()
}
