package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/store"
)

// Firing is an occurrence of a schedule whose time has come.
type Firing struct {
	Order   Order
	Options run.Options
	// Author is who made the schedule.
	Author string
	// entry has been moved past the occurrence, but not yet stored.
	entry timetable.Entry
	// refusal is why the schedule's order cannot be made as the deployment now is.
	refusal error
}

// DueWatches returns the firings among the first few watches that are due. With an error, it still returns the rest.
func (e *Engine) DueWatches(now time.Time, limit int) ([]Firing, error) {
	entries, err := timetable.Read(e.store.DueSchedules(true, now, limit))
	if err != nil {
		return nil, err
	}
	return e.firings(now, entries, nil, limit)
}

// DueSchedules is [Engine.DueWatches] for the other schedules. It fires one for each deployment that is not running a schedule
// already, until most are. The rest wait in the store, where they hold nothing, and so keep no other run waiting.
func (e *Engine) DueSchedules(now time.Time, running []string, most int) ([]Firing, error) {
	// All are looked at: one left for a later round might by then be too late.
	entries, err := timetable.Read(e.store.DueSchedules(false, now, math.MaxInt32))
	if err != nil {
		return nil, err
	}
	return e.firings(now, entries, slices.Clone(running), most)
}

// firings passes over an occurrence that is too late or would overlap another.
func (e *Engine) firings(now time.Time, entries []timetable.Entry, running []string, most int) (firings []Firing, err error) {
	for _, due := range entries {
		hasRoom := len(running) < most && !slices.Contains(running, due.DeploymentID)
		if !hasRoom && due.IsWaiting() {
			continue
		}
		entry := due
		_, timely := entry.Advance(now)
		obstacle, failure := e.obstacle(entry)
		if !timely {
			obstacle = "no server was there in time"
		}
		switch {
		case failure != nil:
		case obstacle != "":
			failure = e.passOver(entry, obstacle)
		case !hasRoom:
			due.Waiting, due.Note = due.NextAt, fmt.Sprintf("%s waits for other scheduled runs to end", Time(entry.Spent))
			failure = e.store.Write(due.Save)
		default:
			firings, running = append(firings, e.firingOf(entry)), append(running, entry.DeploymentID)
		}
		if failure != nil && !errors.Is(failure, store.ErrScheduleChanged) {
			err = errors.Join(err, fmt.Errorf("schedule %s of %s: %w", entry.ID, entry.DeploymentID, failure))
		}
	}
	return firings, err
}

func (e *Engine) passOver(entry timetable.Entry, reason string) error {
	entry.Note = fmt.Sprintf("passed over %s: %s", Time(entry.Spent), reason)
	entry.RetrySoon(time.Now())
	return e.store.Write(entry.Save)
}

func (e *Engine) firingOf(entry timetable.Entry) Firing {
	f := Firing{entry: entry, Author: entry.CreatedBy, Options: run.Options{DryRun: entry.DryRun}}
	if entry.IsWatch() {
		f.Order = Order{Action: ActionDrift, Target: Target{DeploymentID: entry.DeploymentID}}
	} else {
		f.Order, f.refusal = e.For(Caller{Name: f.Author}).scheduledOrder(entry)
	}
	return f
}

// obstacle says why a schedule must leave an occurrence out, if it must.
func (e *Engine) obstacle(entry timetable.Entry) (string, error) {
	const overlap = "its previous run had not ended"
	if _, err := e.store.Promise(entry.ExecutionID); !store.IsNotFound(err) {
		return overlap, err
	}
	if err := e.buryDead(entry.DeploymentID); err != nil {
		return "", err
	}
	active, err := e.store.ActiveExecutions(entry.DeploymentID)
	switch {
	case err != nil:
		return "", err
	case slices.ContainsFunc(active, func(x store.Execution) bool { return x.ID == entry.ExecutionID }):
		return overlap, nil
	case entry.IsWatch() && len(active) > 0:
		return wasBusy, nil
	}
	// How the previous run ended may yet stop the schedule.
	awaits, err := e.store.AwaitsNotice(entry.ExecutionID)
	if awaits {
		err = store.ErrScheduleChanged
	}
	return "", err
}

const wasBusy = "the deployment was busy"

// Fire runs a firing. One transaction moves the schedule on, adds the execution and keeps a promise of it, so that an
// occurrence is neither lost nor run twice. The outcome is empty if another server came first, or a watch found no turn.
func (e *Engine) Fire(f Firing, promise func(*store.Tx, store.Execution) error, control Control) (ended Outcome) {
	e, entry := e.For(Caller{Name: f.Author}), f.entry
	control.Queue, control.occasion = !entry.IsWatch(), store.Occasion{ScheduleID: entry.ID, ScheduledFor: entry.Spent}
	control.admit = func(tx *store.Tx, x store.Execution) error {
		entry.ExecutionID, entry.Note = x.ID, ""
		if err := entry.Save(tx); err != nil || x.Routine() {
			return err
		}
		return promise(tx, x)
	}
	switch {
	case entry.IsWatch():
		ended.Report, ended.Err = e.routineCheck(entry, control)
	case f.refusal != nil:
		ended.Report, ended.Err = e.newTurn(entry.DeploymentID, entry.Workflow, control).take(func() (*run.Report, error) { return nil, f.refusal })
	default:
		ended = e.performOn(control.Signals.Interrupt, f.Order.Target, f.Order, control)
	}
	if ended.Report == nil && errors.Is(ended.Err, store.ErrScheduleChanged) {
		return Outcome{}
	}
	return ended
}

// admit records a scheduled run's execution, unless its occurrence has been taken.
func (t *turn) admit() error {
	if t.control.admit == nil {
		return nil
	}
	err := t.record(func(tx *store.Tx) error { return t.control.admit(tx, t.execution) })
	if queued := t.control.Observer.Queued; err == nil && queued != nil {
		queued(t.execution)
	}
	return err
}
