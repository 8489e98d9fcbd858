package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// job is the worker's end of a job.
type job struct {
	*Worker
	ticket link.Ticket
	line   *link.Line
	site   *site
	// ctx ends when the job's operations must wind up.
	ctx context.Context
	// interrupts holds those of the calls, by number. Only serve uses it.
	interrupts map[int]context.CancelFunc

	entering sync.Mutex // guards used, and is held while waiting for the session
	used     map[string]plugins.Runner

	mu sync.Mutex // guards the fields below
	// level is the strongest signal that the owner has given.
	level store.Status
	// session is set with both locks held.
	session *session
	// answers holds, by a question's number, where its answer goes.
	answers []chan link.Message
}

func (w *Worker) work(ticket link.Ticket) error {
	process := w.process.Load()
	line, err := process.Take(ticket.Job)
	if errors.Is(err, store.ErrJobEnded) {
		return nil
	} else if err != nil {
		return err // nothing has run, and the owner offers it again
	}
	ctx, interrupt := context.WithCancel(w.Signals.Interrupt)
	defer interrupt()
	defer context.AfterFunc(process.Context, interrupt)()
	defer context.AfterFunc(line.Context, func() {
		// As when a local run is killed, a command may finish without its owner.
		if !errors.Is(context.Cause(line.Context), link.ErrOtherGone) {
			interrupt()
		}
	})()
	j := &job{
		Worker: w, ticket: ticket, line: line, site: w.site(ticket.DeploymentID), ctx: ctx,
		interrupts: map[int]context.CancelFunc{}, used: map[string]plugins.Runner{},
	}
	j.serve()
	line.Send(link.Message{Kind: link.Released, Failure: link.Describe(j.release())})
	if line.Close(); errors.Is(context.Cause(line.Context), link.ErrOtherGone) {
		return w.Store.DeleteJob(ticket.Job)
	}
	return nil
}

// serve returns when no call is running and no more may start.
func (j *job) serve() {
	messages, finished, quit := make(chan link.Message), make(chan struct{}), make(chan struct{})
	defer close(quit)
	go func() {
		defer close(messages)
		j.line.Receive(func(m link.Message) bool {
			select {
			case messages <- m:
				return m.Kind != link.Release
			case <-quit:
				return false
			}
		})
	}()
	incoming, interrupted := messages, j.ctx.Done()
	for running, open := 0, true; open || running > 0; {
		select {
		case m, more := <-incoming:
			switch {
			case !more:
				incoming, open = nil, false
			case m.Kind != link.Run:
				j.heed(m)
			case open && j.line.Context.Err() == nil:
				running++
				j.start(m, finished)
			}
		case <-finished:
			running--
		case <-interrupted:
			interrupted, open = nil, false
		}
	}
}

func (j *job) start(m link.Message, finished chan<- struct{}) {
	ctx, interrupt := context.WithCancel(j.ctx)
	j.interrupts[m.Call] = interrupt
	go func() {
		defer interrupt()
		j.line.Send((&call{job: j, number: m.Call, Operation: m.Operation}).run(ctx))
		finished <- struct{}{}
	}()
}

func (j *job) heed(m link.Message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch m.Kind {
	case link.Interrupt:
		if interrupt := j.interrupts[m.Call]; interrupt != nil {
			interrupt()
		}
	case link.Stop, link.Kill:
		if m.Kind == link.Kill {
			j.level = store.KillCancelling
		} else if j.level == "" {
			j.level = store.Cancelling
		}
		if j.session != nil {
			j.session.signals.Raise(j.level)
		}
	case link.Answer:
		j.answers[m.Question] <- m
	}
}

// runner enters the site with the first operation, which thus gets the warnings and errors of that.
func (j *job) runner(ctx context.Context, plugin string, warn func(string)) (plugins.Runner, error) {
	j.entering.Lock()
	defer j.entering.Unlock()
	if j.session == nil {
		entered, err := j.site.enter(ctx, j.ticket, warn)
		if err != nil {
			return nil, err
		}
		j.mu.Lock()
		j.session = entered
		entered.signals.Raise(j.level)
		j.mu.Unlock()
	}
	runner, err := j.site.runner(plugin)
	if err != nil {
		return nil, &plugins.FinalError{Err: err}
	}
	j.used[plugin] = runner
	return runner, nil
}

func (j *job) release() (err error) {
	for _, runner := range j.used {
		err = errors.Join(err, runner.Release(j.ticket.InstanceID))
	}
	if j.session != nil {
		j.site.leave(j.line.Context.Err() == nil)
	}
	return err
}

// ask waits for the owner's answer, until ctx ends or the line breaks.
func (j *job) ask(ctx context.Context, question link.Message) (link.Message, error) {
	answer := make(chan link.Message, 1)
	j.mu.Lock()
	question.Question, j.answers = len(j.answers), append(j.answers, answer)
	j.mu.Unlock()
	j.line.Send(question)
	select {
	case m := <-answer:
		return m, m.Failure.Err(nil)
	case <-ctx.Done():
		return link.Message{}, ctx.Err()
	case <-j.line.Context.Done():
		return link.Message{}, &plugins.FinalError{Err: fmt.Errorf("the owner of the execution is out of reach: %w", context.Cause(j.line.Context))}
	}
}
