// Package runs carries out orders on behalf of a server.
//
// A run belongs to the server, not to whoever asked for it. Once its execution
// is stored, so is a promise to see it through; a server that finds a promise
// whose keeper has died or stopped takes the run up again, as a resume would.
package runs

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Request is an order with the choices for its run.
type Request struct {
	Order engine.Order
	// With Options.Interactive, the run's questions wait as approvals.
	Options run.Options
	Queue   bool
	// Unattended refuses what would need a question, as a command without a terminal does.
	Unattended bool
	// Repository is what the caller's checkout declares.
	Repository engine.Repository
	// Observer must not block. Its Ask is offered each question, which others may answer first.
	Observer run.Observer
}

// DefaultPatience lets a question wait overnight.
const DefaultPatience = 24 * time.Hour

// Manager holds a server's runs.
type Manager struct {
	// Patience is how long a question waits. Meanwhile its plan ages, and its deployment is neither run nor watched.
	Patience time.Duration

	engine *engine.Engine
	log    *slog.Logger
	// signals reach every run, as the server stops.
	signals *run.Signals
	under   sync.WaitGroup

	mu     sync.Mutex // guards the fields below, and adding to under
	active map[*Run]bool
	onEnd  []func(*Run, engine.Outcome)
}

// New returns a manager with no runs.
func New(e *engine.Engine, log *slog.Logger) *Manager {
	return &Manager{Patience: DefaultPatience, engine: e, log: log, signals: run.NewSignals(), active: map[*Run]bool{}}
}

// OnEnd has a function told of every outcome, after the deployment is free again. It must not block.
// It is not told of a run that a server will take up again.
func (m *Manager) OnEnd(tell func(*Run, engine.Outcome)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onEnd = append(m.onEnd, tell)
}

// Active counts the runs that are under way or queued.
func (m *Manager) Active() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.active)
}

// executions returns those that the active runs have come to.
func (m *Manager) executions() (all []store.Execution) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for r := range m.active {
		all = append(all, r.Executions()...)
	}
	return all
}

// Run is one request under way.
type Run struct {
	Request
	// Who asked for it.
	Who string

	manager      *Manager
	signals      *run.Signals
	begun, ended chan struct{}
	begin        sync.Once
	outcomes     []engine.Outcome

	mu sync.Mutex // guards the fields below
	// executions holds one for each deployment that the run has come to.
	executions []store.Execution
	// cancelled is set once a person has asked the run to end.
	cancelled bool
}

var (
	errStopping  = &engine.Fault{Code: engine.CodeUnavailable, Message: "the server is stopping; try again when it is back"}
	errSuspended = &engine.Fault{Code: engine.CodeUnavailable, Message: "the server is stopping, and carries the run on when it is back"}
)

// Start begins a run, and returns at once.
func (m *Manager) Start(who string, request Request) *Run {
	return m.start(who, request, func(control engine.Control) []engine.Outcome {
		e := m.engine.For(engine.Caller{Name: who, Repository: request.Repository})
		return e.Perform(control.Signals.Interrupt, request.Order, control)
	})
}

func (m *Manager) start(who string, request Request, perform func(engine.Control) []engine.Outcome) *Run {
	r := &Run{Request: request, Who: who, manager: m, begun: make(chan struct{}), ended: make(chan struct{})}
	signals, release := m.signals.Child()
	r.signals = signals
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.signals.Stop.Err() != nil {
		release()
		r.finish([]engine.Outcome{{Err: errStopping}})
		return r
	}
	m.active[r] = true
	m.under.Go(func() {
		defer release()
		var outcomes []engine.Outcome
		if err := run.Contain(func() error { outcomes = perform(r.control()); return nil }); err != nil {
			m.log.Error("a run has failed", "by", who, "error", err)
			outcomes = []engine.Outcome{{Err: err}}
		}
		r.conclude(outcomes)
		r.finish(outcomes)
	})
	return r
}

func (r *Run) control() engine.Control {
	observer := r.Observer
	observer.Queued = r.take
	observer.Begin = func(x store.Execution) {
		if r.take(x); r.Observer.Begin != nil {
			r.Observer.Begin(x)
		}
	}
	if observer.Ask = r.ask; r.Unattended {
		observer.Ask = nil
	}
	return engine.Control{Options: r.Options, Observer: observer, Signals: r.signals, Queue: r.Queue}
}

// take makes an execution the server's own.
func (r *Run) take(x store.Execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.executions, func(known store.Execution) bool { return known.ID == x.ID }) {
		r.executions = append(r.executions, x)
		// A watch's check is not worth taking up again: the next will come.
		if !r.cancelled && r.Order.Changes() && !x.Routine() {
			r.write("keep the promise of a run", r.promise(x))
		}
		r.manager.log.Info("run taken on", "execution", x.ID, "deployment", x.DeploymentID, "workflow", x.WorkflowID, "by", r.Who)
	}
	r.begin.Do(func() { close(r.begun) })
}

// write only logs a failure: the run itself fails if the store stays unwritable.
func (r *Run) write(purpose string, change func(*store.Tx) error) {
	if err := r.manager.engine.Store().As(r.Who).Write(change); err != nil {
		r.manager.log.Error("cannot "+purpose, "error", err)
	}
}

// suspended reports whether it was the server's own stopping that ended the run.
func (r *Run) suspended(ended engine.Outcome) bool {
	cancelled := errors.Is(ended.Err, run.ErrCancelled) || ended.Report != nil && ended.Report.Status == store.Cancelled
	return cancelled && r.manager.signals.Stop.Err() != nil
}

func (r *Run) conclude(outcomes []engine.Outcome) {
	m := r.manager
	suspended := slices.ContainsFunc(outcomes, r.suspended)
	if r.Order.Changes() {
		r.write("store how a run ended", func(tx *store.Tx) error { return r.keep(tx, outcomes, suspended) })
	}
	m.mu.Lock()
	delete(m.active, r)
	listeners := m.onEnd
	m.mu.Unlock()
	for at, ended := range outcomes {
		if r.suspended(ended) {
			if outcomes[at].Err = errStopping; r.Order.Changes() && len(r.Executions()) > 0 {
				outcomes[at].Err = errSuspended
			}
			continue
		}
		for _, tell := range listeners {
			tell(r, ended)
		}
	}
}

func (r *Run) keep(tx *store.Tx, outcomes []engine.Outcome, suspended bool) error {
	for _, x := range r.Executions() {
		if !suspended {
			if err := tx.DeletePromise(x.ID); err != nil {
				return err
			}
		}
	}
	for _, ended := range outcomes {
		// Others may read the report, so one with secrets in clear is not kept.
		if ended.Report == nil || ended.Report.ExecutionID == "" || r.Options.ShowSensitive {
			continue
		}
		report, err := json.Marshal(ended)
		if err == nil {
			err = tx.PutReport(ended.Report.ExecutionID, report)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) finish(outcomes []engine.Outcome) {
	r.outcomes = outcomes
	close(r.ended)
	r.begin.Do(func() { close(r.begun) })
}

// Executions returns those that the run has come to so far. A preview's is not stored.
func (r *Run) Executions() []store.Execution {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.executions)
}

// Begun waits until the run is queued or has started, and returns its execution's id,
// or why it was refused. It returns neither for a run that found nothing to do.
func (r *Run) Begun() (executionID string, err error) {
	<-r.begun
	if executions := r.Executions(); len(executions) > 0 {
		return executions[0].ID, nil
	}
	return "", r.Wait()[0].Err
}

// Ended is closed when the run has.
func (r *Run) Ended() <-chan struct{} { return r.ended }

// Wait returns the run's outcomes, one for each deployment, when it has ended.
func (r *Run) Wait() []engine.Outcome {
	<-r.ended
	return r.outcomes
}

// Cancel ends the run, at a level of cancelling, for a person. It works on previews too.
func (r *Run) Cancel(level store.Status) {
	r.mu.Lock()
	r.cancelled = true
	r.mu.Unlock()
	r.signals.Raise(level)
	for _, x := range r.Executions() {
		r.write("record a cancel", func(tx *store.Tx) error { return tx.CancelExecution(x.ID, level) })
	}
}

// Stop refuses new runs, and raises a level of cancelling in those under way. They will be taken up again.
func (m *Manager) Stop(level store.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.signals.Raise(level)
}

// Stopping returns why no run can start, or nil.
func (m *Manager) Stopping() error {
	if m.signals.Stop.Err() != nil {
		return errStopping
	}
	return nil
}

// Wait returns when, after [Manager.Stop], the last run has ended.
func (m *Manager) Wait() { m.under.Wait() }
