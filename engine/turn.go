package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

// Control is a caller's hold on a run.
type Control struct {
	Options  run.Options
	Observer run.Observer
	Signals  *run.Signals
	// Queue waits for another run on the deployment instead of being refused.
	Queue bool
	// Batch, if set, is shared by the runs of one command on several deployments.
	Batch *Batch
	// Owner, if set, is the id of another deployment's execution, of which the run is a part.
	Owner string
	// ExecutionID, if set, is the id that the run gets, or has had since it was queued.
	ExecutionID string

	// occasion marks the run as a schedule's, and admit is then done in the transaction that adds its execution.
	occasion store.Occasion
	admit    func(*store.Tx, store.Execution) error
	// check is the execution of the watch's check that the run is, or is part of.
	check string
	// readings counts the readings of states that the run is, or is part of.
	readings int
}

// request is what an execution was asked to do; at most one of its pointers is set. It is a stored format.
type request struct {
	Options  run.Options           `json:"options"`
	Workflow *workflow.Request     `json:"workflow,omitempty"`
	Converge *workflow.Convergence `json:"converge,omitempty"`
	Drift    *workflow.DriftCheck  `json:"drift,omitempty"`
}

// turn is the right to work on one deployment.
type turn struct {
	engine    *Engine
	control   Control
	execution store.Execution
	// recorded is set once the store has the execution, which presence then vouches for.
	recorded bool
	presence *lock.Lock
	// held is the deployment's lock.
	held *lock.Lock
	// checking is the [checkLock] of a turn that gives way to others.
	checking *lock.Lock
	// gate is the [readingLock], which a reading keeps for as long as it has the deployment.
	gate *lock.Lock
	// preview makes the run one of which nothing is stored.
	preview bool
	// followed lists the state changes that the run has dealt with.
	followed []int64
}

// BusyError says that another run has the deployment.
type BusyError struct{ DeploymentID, Holder string }

func (e *BusyError) Error() string {
	remedy := "try again when it has ended"
	if strings.Contains(e.Holder, executionInHolder) {
		remedy = "wait for it with --queue, or stop it with: terrace executions cancel -d " + e.DeploymentID
	}
	return fmt.Sprintf("deployment %q is busy with %s; %s", e.DeploymentID, e.Holder, remedy)
}

// executionInHolder is absent from the description of a holder that cannot be cancelled, such as a plan.
const executionInHolder = ", execution "

func deploymentLock(id string) string { return "deployment-" + id }

func presenceLock(executionID string) string { return "execution-" + executionID }

// exclusively changes a deployment without running anything.
func (e *Engine) exclusively(deploymentID, activity string, change func() error) error {
	t := e.newTurn(deploymentID, activity, Control{Signals: run.NewSignals()})
	t.preview = true
	_, err := t.take(func() (*run.Report, error) { return nil, change() })
	return err
}

func (e *Engine) newTurn(deploymentID, workflowID string, control Control) *turn {
	t := &turn{engine: e, control: control, execution: store.Execution{
		ID: cmp.Or(control.ExecutionID, uuid.NewString()), DeploymentID: deploymentID, WorkflowID: workflowID, DryRun: control.Options.DryRun,
		Occasion: control.occasion,
	}}
	if control.ExecutionID != "" {
		if queued, err := e.store.Execution(control.ExecutionID); err == nil {
			t.execution = queued
		}
	}
	return t
}

// take does work while holding the deployment's lock.
func (t *turn) take(work func() (*run.Report, error)) (report *run.Report, err error) {
	if err := deploy.CheckID("deployment", t.execution.DeploymentID); err != nil {
		return nil, err
	}
	var release func()
	t.control.Signals, release = t.control.Signals.Child()
	defer release()
	if t.held, err = t.lock(); err == nil {
		err = run.Contain(func() (err error) {
			report, err = work()
			return err
		})
	}
	if t.recorded && report == nil && err != nil {
		t.abandon(err)
	}
	if t.presence != nil {
		_ = t.engine.locks.Remove(presenceLock(t.execution.ID)) // a stray empty file does no harm
		_ = t.presence.Release()
	}
	if t.held != nil {
		_ = t.held.Release() // the lock goes with the process in any case
	}
	if t.checking != nil {
		_ = t.checking.Release()
	}
	t.leaveGate()
	return report, err
}

// abandon ends an execution that never came to run. Should that fail, it is found dead later.
func (t *turn) abandon(cause error) {
	status := store.Failed
	if errors.Is(cause, run.ErrCancelled) {
		status = store.Cancelled
	}
	failure := "it could not start"
	// Nobody is there to be shown why a scheduled run did not.
	if mask, err := t.engine.masker(t.execution.DeploymentID); err == nil && t.execution.ScheduleID != "" {
		failure += ": " + mask(cause.Error())
	}
	_ = t.engine.store.Write(func(tx *store.Tx) error { return tx.EndExecution(t.execution.ID, status, failure) })
}

func (t *turn) lock() (*lock.Lock, error) {
	id := t.execution.DeploymentID
	holder := t.execution.WorkflowID
	if !t.preview {
		holder += executionInHolder + t.execution.ID
	}
	if t.control.Queue {
		if err := t.admit(); err != nil {
			return nil, err
		}
		if ahead := t.ahead(); ahead != "" {
			return t.queue(holder, "the queued execution "+ahead)
		}
	}
	held, err := t.try(holder)
	busy, isBusy := errors.AsType[*lock.HeldError](err)
	switch {
	case !isBusy:
		return held, err
	case !t.control.Queue:
		return nil, &BusyError{id, busy.Holder}
	}
	return t.queue(holder, busy.Holder)
}

// record makes sure that the store has the execution, and makes a change with that.
func (t *turn) record(change func(*store.Tx) error) (err error) {
	if t.presence == nil {
		// Only someone looking for dead executions can hold it, and only for a moment.
		if t.presence, err = t.engine.locks.Wait(context.Background(), presenceLock(t.execution.ID), "its engine"); err != nil {
			return err
		}
	}
	err = t.engine.store.Write(func(tx *store.Tx) error {
		if err := t.held.Guard(tx); err != nil {
			return err
		}
		if !t.recorded && t.execution.CreatedAt.IsZero() {
			if err := tx.AddExecution(t.execution); err != nil {
				return err
			}
		}
		return change(tx)
	})
	t.recorded = t.recorded || err == nil
	return err
}

// run executes body on a deployment that, unless this is a preview, is stored.
func (t *turn) run(d *deploy.Deployment, asked request, body func(*run.Run) error) (*run.Report, error) {
	e := t.engine
	doubts, err := e.doubtsOf(d.ID, t.execution.ID)
	if err != nil {
		return nil, err
	}
	if err := t.refuseRepeats(d, asked); err != nil {
		return nil, err
	}
	asked.Options, t.execution.BlueprintID = t.control.Options, d.BlueprintID
	if t.execution.Request, err = json.Marshal(asked); err != nil {
		return nil, err
	}
	if !t.preview {
		if err := t.record(func(tx *store.Tx) error { return tx.StartExecution(t.execution) }); err != nil {
			return nil, err
		}
	}
	e.running.Store(t.execution.ID, underWay{e, d, t.control.Owner})
	defer e.running.Delete(t.execution.ID)
	d.Providers = e.providersOf(d.ID, t.control)
	r, err := run.Start(run.Config{
		Store: e.store, Plugins: e.config.Plugins, Borrowed: e.catalog.Borrowed, WorkDir: e.config.WorkDir,
		Dispatcher: e.dispatcher, DispatchAll: e.config.Dispatch && e.dispatcher != nil,
		Deployment: d, Execution: t.execution, Preview: t.preview,
		Options: t.control.Options, Observer: t.control.Observer, Signals: t.control.Signals, Lock: t.held, Admit: t.passLocks,
	})
	if err != nil {
		return nil, err
	}
	if e.config.Serving && !t.preview {
		e.borrowEarly(d)
	}
	if doubts != "" {
		r.Warn(doubts)
	}
	missing, err := e.recoverWork(r.Signals.Stop, d.ID, d.Instances, r.Warn)
	for _, claim := range missing {
		r.Warn(claim.NodeID + ": its newest state may still be in " + claim.Place)
	}
	if errors.Is(err, context.Canceled) {
		err = fmt.Errorf("%w: %w", run.ErrCancelled, err)
	}
	if err == nil {
		err = t.prepare(r)
	}
	if err == nil {
		err = run.Contain(func() error { return body(r) })
	}
	return r.Finish(err)
}

// perform runs a request, for the first time or again.
func (t *turn) perform(r *run.Run, asked request) error {
	switch {
	case asked.Converge != nil:
		r.AskAboutPlans = t.execution.WorkflowID == applyWorkflow
		return workflow.Converge(r, *asked.Converge)
	case asked.Drift != nil:
		return workflow.Drift(r, *asked.Drift)
	}
	asked.Workflow.UninstallChildren = func() error { return t.uninstallChildren(r, *asked.Workflow) }
	return workflow.Run(r, *asked.Workflow)
}
