package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/store"
)

// Abandoned is a promised execution whose server has died or stopped, and which this process alone now holds.
type Abandoned struct {
	store.Promise
	engine    *Engine
	execution store.Execution
	held      *lock.Lock
}

func takeoverLock(executionID string) string { return "takeover-" + executionID }

// FindAbandoned returns nil if the execution is in good hands or needs nothing more. Release what it returns.
func (e *Engine) FindAbandoned(executionID string) (_ *Abandoned, err error) {
	if alive, err := e.locks.Held(presenceLock(executionID)); alive || err != nil {
		return nil, err
	}
	a := &Abandoned{engine: e, Promise: store.Promise{ExecutionID: executionID}}
	if a.held, err = e.locks.Try(takeoverLock(executionID), "a takeover"); is[*lock.HeldError](err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if unfinished, err := a.examine(); !unfinished || err != nil {
		a.Release()
		return nil, err
	}
	return a, nil
}

func (a *Abandoned) examine() (unfinished bool, err error) {
	s, id := a.engine.store, a.ExecutionID
	// A person may have resumed it since the first look.
	if alive, err := a.engine.locks.Held(presenceLock(id)); alive || err != nil {
		return false, err
	}
	promise, err := s.Promise(id)
	if err == nil {
		a.Promise = promise
		a.execution, err = s.Execution(id)
	}
	if store.IsNotFound(err) {
		return false, nil
	}
	// A cancel by a person removes the promise, so this one was a server's as it stopped.
	x := a.execution
	if err != nil || x.Status.Active() || x.Status == store.Cancelled || strings.HasPrefix(x.Error, diedText) {
		return err == nil, err
	}
	return false, s.Write(func(tx *store.Tx) error { return tx.DeletePromise(id) })
}

// Release lets others look at the execution again.
func (a *Abandoned) Release() {
	_ = a.engine.locks.Remove(takeoverLock(a.ExecutionID)) // a stray empty file does no harm
	_ = a.held.Release()                                   // the lock goes with the process in any case
}

// GiveUp ends the execution as failed, with what it left in doubt.
func (a *Abandoned) GiveUp() error {
	forget := func(tx *store.Tx) error { return tx.DeletePromise(a.ExecutionID) }
	return errors.Join(a.engine.bury(a.execution), a.engine.store.Write(forget))
}

// CarryOn resumes the execution as a person would, and so repeats no script that was in flight.
// If it never began, it carries out its order, which may be nil if that cannot be done again.
func (a *Abandoned) CarryOn(ctx context.Context, order *Order, control Control) Outcome {
	e := a.engine.For(Caller{Name: a.CreatedBy})
	control.Queue = true
	afresh := a.execution.StartedAt.IsZero() && order != nil
	if err := a.ready(afresh); err != nil {
		return Outcome{Err: err}
	}
	if afresh {
		control.ExecutionID = a.ExecutionID
		return e.Perform(ctx, *order, control)[0]
	}
	ended := e.Perform(ctx, Order{Action: ActionResume, Resume: Resume{Choice: Choice{ExecutionID: a.ExecutionID}}}, control)[0]
	if ended.Err != nil && ended.Report == nil {
		ended.Err = fmt.Errorf("execution %s was not taken up again: %w", a.ExecutionID, ended.Err)
	}
	// A resume runs the workflow alone, and leaves the deployment to be deleted.
	if ended.Err == nil && order != nil && order.Action == ActionUninstall {
		control.Options.Interactive = false
		ended.Err = e.Perform(ctx, *order, control)[0].Err
	}
	return ended
}

// ready puts the execution where a run or a resume can take it, unless it has been cancelled since it was found.
func (a *Abandoned) ready(afresh bool) error {
	s := a.engine.store
	// A server that was stopped in good order was not brought down by the run.
	if a.execution.Status != store.Cancelled {
		a.Takeovers++
	}
	err := s.Write(func(tx *store.Tx) error {
		if err := tx.SetTakeovers(a.ExecutionID, a.Takeovers); err != nil || !afresh {
			return err
		}
		return tx.RequeueExecution(a.ExecutionID)
	})
	if err == nil && !afresh {
		err = a.engine.bury(a.execution)
	}
	if err == nil {
		_, err = s.Promise(a.ExecutionID)
	}
	return err
}
