package engine

import (
	"context"
	"time"

	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// queue waits for the deployment's lock, behind the executions that were queued first.
func (t *turn) queue(holder, behind string) (*lock.Lock, error) {
	e, id, stop := t.engine, t.execution.DeploymentID, t.control.Signals.Stop
	t.announceWait(behind)
	if _, err := e.store.Deployment(id); err == nil && !t.preview && t.execution.StartedAt.IsZero() {
		if err := t.record(func(*store.Tx) error { return nil }); err != nil {
			return nil, err
		}
		defer t.heedCancel()()
		if queued := t.control.Observer.Queued; queued != nil {
			queued(t.execution)
		}
		if t.ahead() != "" {
			run.Await(stop, func() bool { return t.ahead() == "" })
		}
	}
	defer t.displaceChecks()()
	held, err := e.locks.Wait(stop, deploymentLock(id), holder)
	if err != nil && stop.Err() != nil {
		err = run.ErrCancelled
	}
	return held, err
}

func (t *turn) announceWait(behind string) {
	if observe := t.control.Observer.Event; observe != nil {
		observe(store.Event{Time: time.Now(), Kind: run.WorkflowStage, Message: "waiting for " + behind})
	}
}

// ahead returns the id of a live execution that waits in front of this one, or "".
func (t *turn) ahead() string {
	ids, _ := t.engine.store.QueuedBefore(t.execution.DeploymentID, t.execution.ID) // the lock alone keeps runs apart
	for _, id := range ids {
		if alive, _ := t.engine.locks.Held(presenceLock(id)); alive {
			return id
		}
	}
	return ""
}

// heedCancel lets another process cancel the execution while it is queued.
func (t *turn) heedCancel() (stop func()) {
	return keepLooking(func(context.Context) { t.control.Signals.Heed(t.engine.store, t.execution.ID) })
}

// keepLooking polls in the background. Stop ends look's context, and waits for it.
func keepLooking(look func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		run.Poll(ctx.Done(), func() { look(ctx) })
	}()
	return func() {
		cancel()
		<-ended
	}
}
