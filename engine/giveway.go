package engine

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

// interruptGrace is how long an interrupted check has before it is killed. Terraform would wait for a provider's request to end.
const interruptGrace = 2 * time.Second

// checkLock is held by a watch's check, in the name of its execution, for as long as it has or
// tries the deployment's own lock. So whoever holds this one can be kept out only by a person.
func checkLock(deploymentID string) string { return "check-" + deploymentID }

// routineCheck is a watch's turn, which it leaves out if the deployment is wanted for anything else.
func (e *Engine) routineCheck(watch timetable.Entry, control Control) (*run.Report, error) {
	control.Options.Attributes = true
	t := e.newTurn(watch.DeploymentID, driftWorkflow, control)
	t.control.check = t.execution.ID
	report, err := t.take(func() (*run.Report, error) {
		if t.ahead() != "" {
			return nil, &BusyError{}
		}
		// No state can be locked while the deployment is held.
		if err := e.refuseLockedStates(watch.DeploymentID); err != nil {
			return nil, err
		}
		if err := t.admit(); err != nil {
			return nil, err
		}
		return t.checkUntilWanted(watch.Repair)
	})
	switch {
	case t.recorded:
	case is[*BusyError](err):
		return nil, e.passOver(watch, wasBusy)
	case is[*state.LockedError](err):
		return nil, e.passOver(watch, "someone's Terraform had locked one of its states")
	}
	return report, err
}

func (t *turn) checkUntilWanted(repair bool) (*run.Report, error) {
	d, err := t.engine.load(t.execution.DeploymentID)
	if err != nil {
		return nil, err
	}
	// What a run has left in doubt is for a person to settle.
	_, inDoubt, err := t.engine.cutShort(d.ID)
	if err != nil {
		return nil, err
	}
	// Any cancel interrupts a check, which only reads. An apply under way is let finish, and no other begins.
	signals, repairing := t.control.Signals, new(sync.Mutex)
	defer context.AfterFunc(signals.Stop, func() {
		repairing.Lock()
		defer repairing.Unlock()
		signals.Raise(store.ForceCancelling)
		time.AfterFunc(interruptGrace, func() { signals.Raise(store.KillCancelling) })
	})()
	asked := request{Drift: &workflow.DriftCheck{Repair: repair && !inDoubt, Repairing: repairing}}
	return t.run(d, asked, func(r *run.Run) error { return t.perform(r, asked) })
}

// try takes the deployment's lock unless it is in use. Neither a watch's check nor a reading counts as a use.
func (t *turn) try(holder string) (*lock.Lock, error) {
	e, id := t.engine, t.execution.DeploymentID
	if t.control.readings == 0 {
		defer t.leaveGate()
	}
	// The gate comes before the check's lock, here as below, so that no two wait for each other.
	if t.control.readings > 0 || t.control.check != "" {
		if err := t.passGate(); err != nil {
			return nil, err
		}
	}
	if t.control.check != "" {
		var err error
		if t.checking, err = e.locks.Try(checkLock(id), t.control.check); err != nil {
			return nil, err
		}
	}
	held, err := e.locks.Try(deploymentLock(id), holder)
	if !is[*lock.HeldError](err) || t.control.check != "" || t.control.Queue {
		return held, err
	}
	if err := t.passGate(); err != nil {
		return nil, err
	}
	release, err := e.displaceCheck(t.control.Signals.Stop, id, t.control.Observer.Event)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.locks.Try(deploymentLock(id), holder)
}

// displaceCheck ends the check that has a deployment, if any has, and keeps checks away until release. Observe may be nil.
func (e *Engine) displaceCheck(ctx context.Context, deploymentID string, observe func(store.Event)) (release func(), err error) {
	for {
		held, err := e.locks.Try(checkLock(deploymentID), "nobody")
		check, isHeld := errors.AsType[*lock.HeldError](err)
		if !isHeld {
			return func() { _ = held.Release() }, err // the lock goes with the process in any case
		}
		executionID, _, _ := strings.Cut(check.Holder, " ")
		if status, _ := e.store.ExecutionStatus(executionID); status == store.Queued || status == store.Started {
			if observe != nil {
				observe(store.Event{Time: time.Now(), Kind: run.WorkflowStage, Message: "stopping the drift watch's check; a repair's apply ends first"})
			}
			if err := e.store.Write(func(tx *store.Tx) error { return tx.CancelExecution(executionID, store.Cancelling) }); err != nil {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, run.ErrCancelled
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// displaceChecks ends each check that takes the deployment while the turn waits for it.
func (t *turn) displaceChecks() (stop func()) {
	return keepLooking(func(ctx context.Context) {
		// After a failure the turn just waits, and the next look tries again.
		if release, err := t.engine.displaceCheck(ctx, t.execution.DeploymentID, nil); err == nil {
			release()
		}
	})
}
