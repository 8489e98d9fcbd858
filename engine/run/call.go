package run

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/dispatch"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Call is one operation to run on a sequence's instance.
type Call struct {
	View *deploy.View
	// Operation may be nil or unmapped; then only Then happens.
	Operation *blueprint.Operation
	// Link is set for a relationship operation, and OnTarget for its target's side.
	Link     *deploy.Link
	OnTarget bool
	// Inputs lie over the operation's own. With EvaluateInputs, they may call functions too.
	Inputs         value.Value
	EvaluateInputs bool

	// Removal marks part of an uninstall.
	Removal bool
	// Converging marks part of an apply or an update, which alone may lift a protection.
	Converging bool
	// Check marks an operation that changes nothing: it is not retried, and a resume repeats it.
	Check bool
	// IgnoreFailure logs a failure, without a retry, and goes on.
	IgnoreFailure bool
	// UntilTrue repeats the operation until it returns something.
	UntilTrue bool
	// SkipUnchanged, Repair, Prune and PreferProperties are those of [plugins.Operation].
	SkipUnchanged, Repair, Prune, PreferProperties bool
	// Then is stored together with the operation's success.
	Then func(*deploy.Facts)

	preview *plugins.Preview
	// looks marks a [Sequence.Look], and hook a hook.
	looks, hook bool
	// queue is that of the workers that run the call, or "" if it runs here.
	queue string
}

// passesDown reports whether the call brings the nodes that its own holds up to date.
func (c Call) passesDown() bool {
	return c.View.PassesUpdatesDown() && c.Link == nil && deploy.ShortName(c.Operation.Name) == "update"
}

// step names the call in the journal, and to a person if it is left in doubt.
func (s *Sequence) step(c Call) string {
	step := s.Instance.ID + " " + c.Operation.Name
	if c.Link != nil {
		side := "source"
		if c.OnTarget {
			side = "target"
		}
		step += fmt.Sprintf(" (%s side of %s)", side, c.Link.Key())
	}
	return step + " in " + s.phase
}

// Repeats reports whether an attempt that this one resumes began the call and did not complete it.
func (s *Sequence) Repeats(c Call) bool {
	if !deploy.Mapped(c.Operation) {
		return false
	}
	entry, began := s.Run.earlier[s.step(c)]
	return began && entry.Status != store.StepDone
}

// Finished reports whether an attempt that this one resumes completed the call.
func (s *Sequence) Finished(c Call) bool {
	return deploy.Mapped(c.Operation) && s.Run.earlier[s.step(c)].Status == store.StepDone
}

// Call runs an operation, with its retries, and stores what it did.
func (s *Sequence) Call(c Call) (result plugins.Result, err error) {
	r := s.Run
	switch {
	case !deploy.Mapped(c.Operation):
	case !c.Check && s.Finished(c):
	case r.stopped():
		return result, ErrCancelled
	case r.Options.DryRun && c.preview == nil:
		err = s.rehearse(c)
	default:
		return s.perform(c)
	}
	if err == nil && c.Then != nil {
		s.Update(c.Then)
	}
	return result, err
}

// Together runs relationship operations at once, as far as the parallelism allows, and returns each one's error.
func (s *Sequence) Together(calls []Call) []error {
	var group errgroup.Group
	if group.SetLimit(cap(s.Run.slots)); s.Run.Options.DryRun {
		group.SetLimit(1) // so that they are listed in order
	}
	errs := make([]error, len(calls))
	for at, c := range calls {
		group.Go(func() error {
			errs[at] = Contain(func() error {
				_, err := s.Call(c)
				return err
			})
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return errs
}

func (s *Sequence) perform(c Call) (plugins.Result, error) {
	r := s.Run
	if err := s.prepare(&c); err != nil {
		if !Withheld(err) {
			s.emit(c, store.Event{Kind: TaskFailed, Message: "failed: " + err.Error()})
		}
		return plugins.Result{}, err
	}
	entry := store.JournalEntry{Step: s.step(c), Status: store.StepRunning, Note: c.Operation.Plugin}
	if !c.Check {
		if err := r.note(entry); err != nil {
			return plugins.Result{}, err
		}
	}
	result, err := s.withHooks(c)
	if _, unwritable := errors.AsType[*store.WriteError](err); unwritable {
		r.recorder.fail(err)
	}
	if _, guarded := errors.AsType[*GuardError](err); err != nil && c.IgnoreFailure && !guarded && !Withheld(err) {
		r.Note(s.Instance, func(report *NodeReport) {
			report.Notes = append(report.Notes, fmt.Sprintf("ignored a failure of %s: %v", deploy.ShortName(c.Operation.Name), err))
		})
		err = nil
	}
	switch {
	case err == nil:
		entry.Status = store.StepDone
		if c.Then != nil {
			s.Update(c.Then)
		}
	case errors.Is(err, dispatch.ErrInDoubt) && !c.Check:
	case r.Signals.Kill.Err() == nil || c.preview != nil: // what was killed stays in doubt, unless it only planned
		entry.Status = store.StepFailed
	}
	if noteErr := r.note(entry); err == nil {
		err = noteErr
	}
	return result, err
}

// Withheld reports whether an error means that a person stopped the work, or that
// its worker was lost. It was not seen to fail, so nothing may be done in its place.
func Withheld(err error) bool {
	return errors.Is(err, ErrCancelled) || errors.Is(err, ErrDeclined) || errors.Is(err, dispatch.ErrInDoubt)
}

// attempt runs the operation once, and keeps what it changed whether or not it succeeds.
// The plans that it has approved join granted, which bounds the attempts after it.
func (s *Sequence) attempt(c Call, number int, granted *[]*plugins.Plan) (plugins.Result, error) {
	// A hook runs inside another operation, and shares its slot.
	if !c.hook {
		if c.queue == "" || s.Run.width != unbounded {
			s.Run.slots <- struct{}{}
			defer func() { <-s.Run.slots }()
		}
		if s.Run.Signals.Stop.Err() != nil {
			return plugins.Result{}, ErrCancelled
		}
	}
	handed, err := s.handOver(c, number, granted)
	if err != nil {
		return plugins.Result{}, plugins.Final(err)
	}
	runner, err := s.runnerFor(handed)
	if err != nil {
		return plugins.Result{}, plugins.Final(err)
	}
	ctx := s.Run.Signals.Interrupt
	if limit := c.Operation.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	result, err := runner.Run(ctx, handed.operation)
	if takeErr := handed.takeBack(result, err == nil); takeErr != nil {
		err = errors.Join(err, takeErr)
	}
	switch {
	case err == nil:
	case s.Run.Signals.Interrupt.Err() != nil:
		err = fmt.Errorf("%w: %w", ErrCancelled, err)
	case ctx.Err() != nil:
		err = fmt.Errorf("timed out after %s: %w", c.Operation.Timeout, err)
		if !c.Operation.TimeoutRecoverable {
			err = plugins.Final(err)
		}
	}
	return result, err
}

func (s *Sequence) runner(plugin string) (plugins.Runner, error) {
	runner, err := s.Run.runner(plugin)
	if err == nil {
		s.Run.mu.Lock()
		defer s.Run.mu.Unlock()
		if s.used == nil {
			s.used = map[string]plugins.Runner{}
		}
		s.used[plugin] = runner
	}
	return runner, err
}

func (s *Sequence) log(c Call, level plugins.Level, message string) {
	s.emit(c, store.Event{Level: string(level), Message: message})
}

func (s *Sequence) emit(c Call, event store.Event) {
	event.NodeID, event.InstanceID, event.Operation = s.Instance.NodeID, s.Instance.ID, c.Operation.Name
	s.Run.emit(event)
}
