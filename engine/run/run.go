// Package run carries out one execution: it runs graphs of operations through
// plugins, and records each result before anything that depends on it starts.
//
// Workflows decide what to run; this package decides nothing but retries and
// whether a plan may be applied. In a dry run the same workflow code runs, while
// operations are only listed and nothing is stored but events.
package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/dispatch"
	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// DefaultParallelism is far above the number of cores, because modules mostly wait on a cloud.
// Modules wait for memory themselves. Twice as many could use up a pg backend's default of 100 connections.
const DefaultParallelism = 32

// Options are a user's choices for one run.
type Options struct {
	// Parallelism bounds the instances at work at once; 0 means the default.
	Parallelism int  `json:"parallelism,omitempty"`
	DryRun      bool `json:"dry_run,omitempty"`
	// Retries and RetryInterval serve operations that set none of their own.
	Retries       int            `json:"retries,omitempty"`
	RetryInterval *time.Duration `json:"retry_interval,omitempty"`
	// Interactive lets the run put questions to [Observer.Ask].
	Interactive bool `json:"interactive,omitempty"`
	// ResetOperations lets what an earlier run left in doubt be done again.
	ResetOperations bool `json:"reset_operations,omitempty"`
	// Attributes adds each change's attributes to the report.
	Attributes    bool `json:"attributes,omitempty"`
	ShowSensitive bool `json:"-"`
	// Summarise fills in [Report.Expectation].
	Summarise bool `json:"-"`
	// Expected, if not nil, holds every resource action that may be applied.
	Expected []Expectation `json:"expected,omitempty"`
	// NoScripts refuses every change by a script, for a parent whose expected plan has none here.
	NoScripts bool `json:"-"`
}

// Observer watches a run. Any field may be nil. Event and Progress are never called concurrently.
type Observer struct {
	// Queued is told of an execution that is stored and waits for its turn.
	Queued func(store.Execution)
	// Begin is told of the execution before anything happens in it.
	Begin    func(store.Execution)
	Event    func(store.Event)
	Progress func(Progress)
	// Review must pass each plan with changes, after the run's own guards have.
	Review func(ctx context.Context, nodeID string, plan *plugins.Plan) error
	// Foreseen is given each plan that a preview or a drift check makes.
	Foreseen func(nodeID string, plan *plugins.Plan)
	// Ask puts one question at a time to a person, and gives up when ctx ends.
	Ask func(ctx context.Context, question Question) (bool, error)
}

// Config is all that a run needs.
type Config struct {
	Store      *store.Store
	Plugins    deploy.Plugins
	Borrowed   *borrow.Secrets
	Deployment *deploy.Deployment
	Execution  store.Execution
	// Preview makes a dry run in which the nodes that can plan for themselves do,
	// and of which nothing at all is stored.
	Preview  bool
	WorkDir  string
	Options  Options
	Observer Observer
	Signals  *Signals
	// Dispatcher is nil unless the store is shared. It gets the nodes that have a worker_queue, or with DispatchAll every one.
	Dispatcher  *dispatch.Dispatcher
	DispatchAll bool
	// Lock, if set, is the deployment's. Without it the run is interrupted, and records nothing more.
	Lock *lock.Lock
	// Admit, if set, may refuse or hold back a graph, given the instances that have work in it.
	// It is not asked about those of [Run.Aside].
	Admit func(*Run, deploy.Set) error
}

// Run is one execution under way.
type Run struct {
	Config
	// AskAboutPlans has each plan with changes approved, if the run is interactive.
	AskAboutPlans bool

	// aside is set during [Run.Aside].
	aside bool

	secrets  *conceal.Set
	recorder *recorder
	// earlier is the journal of the attempts that this one resumes.
	earlier map[string]store.JournalEntry
	asking  chan struct{}
	// slots bounds operations, of which one task can run several at once.
	slots chan struct{}
	// width bounds tasks.
	width int
	// remote is nil if there is no dispatcher.
	remote *dispatch.Session

	mu      sync.Mutex // guards the fields below, and calls of Event and Progress
	runners map[string]plugins.Runner
	reports map[*deploy.Instance]*NodeReport
	// reported keeps the order in which reports were begun.
	reported []*deploy.Instance
}

// ErrCancelled is the error of a run that was ended early.
var ErrCancelled = errors.New("cancelled")

// Start prepares a run. The caller holds the deployment's lock until [Run.Finish].
func Start(config Config) (*Run, error) {
	r := &Run{
		Config:  config,
		earlier: map[string]store.JournalEntry{},
		asking:  make(chan struct{}, 1),
		runners: map[string]plugins.Runner{},
		reports: map[*deploy.Instance]*NodeReport{},
	}
	r.Options.DryRun = r.Options.DryRun || r.Preview
	r.setBounds()
	if r.Dispatcher != nil {
		r.remote = r.Dispatcher.Begin(r.describeExecution(), r.Warn)
	}
	var err error
	if r.secrets, err = r.Deployment.Concealed(); err != nil {
		return nil, err
	}
	journal, err := r.Store.Journal(r.Execution.ID)
	if err != nil {
		return nil, err
	}
	for _, entry := range journal {
		r.earlier[entry.Step] = entry
	}
	r.recorder = startRecorder(r)
	if begin := r.Observer.Begin; begin != nil {
		begin(r.Execution)
	}
	r.emit(store.Event{Kind: WorkflowStarted, Message: "starting " + r.Execution.WorkflowID})
	return r, nil
}

func (r *Run) setBounds() {
	switch r.width = r.Options.Parallelism; {
	case r.width > 0:
		r.slots = make(chan struct{}, r.width)
	case r.DispatchAll:
		r.width, r.slots = unbounded, make(chan struct{}, ownParallelism)
	default:
		r.width, r.slots = DefaultParallelism, make(chan struct{}, DefaultParallelism)
	}
}

// Finish closes the plugins, stores how the run ended and reports on it. The
// error is the workflow's, joined with whatever else went wrong, and masked.
func (r *Run) Finish(outcome error) (*Report, error) {
	errs := []error{outcome}
	for _, runner := range r.runners {
		errs = append(errs, runner.Close())
	}
	if r.remote != nil {
		r.remote.Close()
	}
	if fatal := r.recorder.failure(); fatal != nil && !errors.Is(outcome, fatal) {
		if errors.Is(outcome, ErrCancelled) {
			errs[0] = nil // it was the failure that stopped the run, and no person
		}
		errs = append(errs, fatal)
	}
	err := errors.Join(errs...)
	report := r.report()

	status, kind := store.Completed, WorkflowSucceeded
	switch {
	case err != nil && r.Signals.Stop.Err() != nil && r.recorder.failure() == nil:
		status, kind = store.Cancelled, WorkflowCancelled
	case err != nil:
		status, kind = store.Failed, WorkflowFailed
	}
	report.Status = status
	r.emit(store.Event{Kind: kind, Message: fmt.Sprintf("%s %s", r.Execution.WorkflowID, status)})
	var failure string
	if err != nil {
		err = maskedError{r.text(err.Error()), err}
		failure = r.secrets.Text(err.Error() + report.ErrorDetails())
	}
	closeErr := r.recorder.close(func(tx *store.Tx) error { return tx.EndExecution(r.Execution.ID, status, failure) })
	if err == nil && closeErr != nil {
		report.Status, err = store.Failed, closeErr
	}
	return report, err
}

type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }

func (e maskedError) Unwrap() error { return e.err }

// SaveDeployment stores the deployment's definition and set of instances.
func (r *Run) SaveDeployment() error {
	if r.Options.DryRun {
		return nil
	}
	return r.recorder.commit(r.saveDeployment)
}

func (r *Run) runner(name string) (plugins.Runner, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if runner, ok := r.runners[name]; ok {
		return runner, nil
	}
	plugin, ok := r.Plugins.Find(name)
	if !ok {
		return nil, fmt.Errorf("it needs the plugin %q, which terrace does not have", name)
	}
	r.runners[name] = plugin.Begin(r.describeExecution())
	return r.runners[name], nil
}

func (r *Run) describeExecution() plugins.Execution {
	return plugins.Execution{
		ID: r.Execution.ID, WorkflowID: r.Execution.WorkflowID,
		DeploymentID: r.Deployment.ID, BlueprintID: r.Deployment.BlueprintID,
		Dir: filepath.Join(r.WorkDir, r.Deployment.ID), Stop: r.Signals.Stop.Done(), Kill: r.Signals.Kill.Done(),
		ResetOperations: r.Options.ResetOperations,
	}
}

// text and Show prepare what the caller gets. What is stored is always masked.
func (r *Run) text(text string) string {
	if r.Options.ShowSensitive {
		return text
	}
	return r.secrets.Text(text)
}

// Show returns a value as the run's user may see it.
func (r *Run) Show(v value.Value) value.Value {
	if r.Options.ShowSensitive {
		return v.Revealed()
	}
	return r.secrets.Masked(v)
}
