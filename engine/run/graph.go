package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/dispatch"
	"github.com/terrace/terrace/engine/schedule"
	"github.com/terrace/terrace/plugins"
)

// Task is one instance's run of consecutive operations.
type Task struct {
	Instance *deploy.Instance
	// Needs holds the indexes of the tasks that must succeed first.
	Needs []int
	// Work is nil for a task that only passes the order on.
	Work func(*Sequence) error
}

// ErrDeferred is how a task holds back its dependents without failing
// the graph: the workflow will come back to them.
var ErrDeferred = errors.New("deferred")

// IncompleteError says that some instances did not get through a graph. The
// report tells why.
type IncompleteError struct {
	// Failed and Declined list node ids.
	Failed, Declined []string
	// doubt is set if an operation was lost with its worker.
	doubt error
}

func (e *IncompleteError) Unwrap() error { return e.doubt }

func (e *IncompleteError) Error() string {
	var parts []string
	if len(e.Failed) > 0 {
		parts = append(parts, Enumerate(e.Failed)+" failed")
	}
	if len(e.Declined) > 0 {
		parts = append(parts, "the changes to "+Enumerate(e.Declined)+" were declined")
	}
	return strings.Join(parts, ", and ")
}

// Enumerate lists names for a message, each once, and only the first few of many.
func Enumerate(names []string) string {
	const most = 8
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Graph runs tasks, and has stored all that they did when it returns. A failure
// blocks only the tasks that need it. The phase tells this graph's operations
// from the same ones elsewhere in the workflow.
func (r *Run) Graph(phase string, tasks []Task) error {
	if err := r.admit(tasks); err != nil {
		return err
	}
	errs := make([]error, len(tasks))
	scheduled := make([]schedule.Task, len(tasks))
	for at, task := range tasks {
		scheduled[at].Needs = task.Needs
		if task.Work == nil {
			continue
		}
		r.Note(task.Instance, func(*NodeReport) {})
		r.progress(task.Instance, Waiting)
		scheduled[at].Run = func() error {
			errs[at] = r.runTask(phase, task)
			return errs[at]
		}
		scheduled[at].Blocked = func(cause int) { r.block(task.Instance, tasks[cause].Instance, errs[cause]) }
	}
	outcomes, err := schedule.Run(r.Signals.Stop, scheduled, r.width)
	if err != nil {
		return err
	}
	if err := r.recorder.commit(nil); err != nil {
		return err
	}

	var incomplete IncompleteError
	var cancelled bool
	for at, task := range tasks {
		switch err := errs[at]; {
		case outcomes[at] == schedule.NotStarted && task.Work != nil:
			r.Skip(task.Instance, "the run was cancelled")
			cancelled = true
		case errors.Is(err, ErrCancelled):
			cancelled = true
		case errors.Is(err, ErrDeclined):
			incomplete.Declined = append(incomplete.Declined, task.Instance.NodeID)
		case err != nil && !errors.Is(err, ErrDeferred):
			incomplete.Failed = append(incomplete.Failed, task.Instance.NodeID)
			if errors.Is(err, dispatch.ErrInDoubt) {
				incomplete.doubt = dispatch.ErrInDoubt
			}
		}
	}
	switch {
	case cancelled:
		return ErrCancelled
	case len(incomplete.Failed)+len(incomplete.Declined) > 0:
		return &incomplete
	}
	return nil
}

func (r *Run) admit(tasks []Task) error {
	if r.Admit == nil || r.aside {
		return nil
	}
	working := deploy.Set{}
	for _, task := range tasks {
		if task.Work != nil {
			working[task.Instance] = true
		}
	}
	err := r.Admit(r, working)
	for _, task := range tasks {
		if err != nil && task.Work != nil {
			r.Skip(task.Instance, "the run did not get that far")
		}
	}
	return err
}

func (r *Run) runTask(phase string, task Task) error {
	i, began := task.Instance, time.Now()
	r.progress(i, Running)
	s := &Sequence{Run: r, Instance: i, phase: phase}
	if r.remote != nil {
		s.errand = r.remote.Errand(i.NodeID, i.ID)
	}
	err := Contain(func() error { return task.Work(s) })
	if s.errand != nil {
		err = errors.Join(err, s.errand.Release())
	}
	for _, runner := range s.used {
		err = errors.Join(err, runner.Release(i.ID))
	}
	activity := Blocked
	r.Note(i, func(report *NodeReport) {
		report.Seconds += time.Since(began).Seconds()
		switch {
		case err == nil:
			activity = Done
		case errors.Is(err, ErrDeferred):
			activity = Waiting
		case errors.Is(err, ErrDeclined):
			report.Status, report.Reason = Skipped, "its changes were declined"
		case errors.Is(err, ErrCancelled):
			report.Status, report.Reason = Skipped, "the run was cancelled"
		default:
			activity, report.Status, report.Reason = Failed, Error, err.Error()
		}
	})
	r.progress(i, activity)
	return err
}

func (r *Run) block(i, cause *deploy.Instance, err error) {
	switch {
	case errors.Is(err, ErrDeferred) || i == cause:
		return
	case errors.Is(err, ErrDeclined):
		r.Skip(i, "blocked by "+cause.NodeID+", which was declined")
	case errors.Is(err, ErrCancelled):
		r.Skip(i, "the run was cancelled")
	default:
		r.Skip(i, "blocked by "+cause.NodeID+", which failed")
	}
	r.progress(i, Blocked)
}

// Sequence is a task at work. Only [Sequence.Together] uses it from several goroutines.
type Sequence struct {
	Run      *Run
	Instance *deploy.Instance
	phase    string
	// errand is nil if the run has no dispatcher.
	errand *dispatch.Errand
	// used is guarded by the run's lock.
	used map[string]plugins.Runner
	// prepared is set once before_plan has run, and applied once the call at hand has had changes approved.
	prepared, applied bool
}

// Update changes the instance. The change is stored before any later operation starts.
func (s *Sequence) Update(change func(*deploy.Facts)) { s.Run.Update(s.Instance, change) }

// Update changes an instance. The change is stored before any later operation starts.
func (r *Run) Update(i *deploy.Instance, change func(*deploy.Facts)) { r.recorder.update(i, change) }
