package run

import (
	"context"
	"time"

	"github.com/terrace/terrace/store"
)

// Signals are the three ways to end a run early. Each implies the ones before it.
type Signals struct {
	// Stop ends when nothing new may start.
	Stop context.Context
	// Interrupt ends when running operations should wind up and save their work.
	Interrupt context.Context
	// Kill ends when their processes must be killed.
	Kill context.Context

	stop, interrupt, kill context.CancelFunc
}

// NewSignals returns signals of which none has been raised.
func NewSignals() *Signals {
	s := &Signals{}
	s.Kill, s.kill = context.WithCancel(context.Background())
	s.Interrupt, s.interrupt = context.WithCancel(s.Kill)
	s.Stop, s.stop = context.WithCancel(s.Interrupt)
	return s
}

// Child returns signals that follow s, and can also be raised alone. Call release when done.
func (s *Signals) Child() (child *Signals, release func()) {
	child = NewSignals()
	detach := []func() bool{
		context.AfterFunc(s.Stop, child.stop),
		context.AfterFunc(s.Interrupt, child.interrupt),
		context.AfterFunc(s.Kill, child.kill),
	}
	// AfterFunc is not immediate, and a run must not begin once it has been stopped.
	if s.Stop.Err() != nil {
		child.stop()
	}
	return child, func() {
		for _, undo := range detach {
			undo()
		}
	}
}

// Raise gives the signal that a status of cancelling stands for, and ignores other statuses.
func (s *Signals) Raise(level store.Status) {
	switch level {
	case store.Cancelling:
		s.stop()
	case store.ForceCancelling:
		s.interrupt()
	case store.KillCancelling:
		s.kill()
	}
}

// Heed raises the signal that another process has asked for through the store, if any.
func (s *Signals) Heed(from *store.Store, executionID string) {
	if status, err := from.ExecutionStatus(executionID); err == nil {
		s.Raise(status)
	}
}

// stopped looks in the store itself, so that nothing starts once a cancel has returned.
func (r *Run) stopped() bool {
	if !r.Preview {
		r.Signals.Heed(r.Store, r.Execution.ID)
	}
	return r.Signals.Stop.Err() != nil
}

// Poll calls look a few times a second until quit is closed. Other processes
// have no way to wake this one but the store.
func Poll(quit <-chan struct{}, look func()) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-quit:
			return
		case <-ticker.C:
			look()
		}
	}
}

// Await polls until something has happened, which it reports, or ctx ends.
func Await(ctx context.Context, happened func() bool) (seen bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	Poll(ctx.Done(), func() {
		if seen = seen || happened(); seen {
			cancel()
		}
	})
	return seen
}
