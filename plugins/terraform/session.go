package terraform

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/kept"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// session is one module instance in one execution.
type session struct {
	*runner
	// running guards the rest, against a dependent that borrows the instance's files.
	running sync.Mutex
	dir     workdir.Dir
	// work is the initialised directory, which consecutive operations share.
	work *work
	// layout is what is on disk, even if initialising it failed.
	layout *workdir.Layout
	// kept are the providers that run for what is on disk.
	kept *kept.Providers
	// sensitive is set once the instance has handled a secret, which its generated files may then hold.
	sensitive bool
	// lent is the id of the generated files that were last put on disk for a dependent.
	lent string

	// The rest belongs to the operation that is running, or ran last.
	op     *plugins.Operation
	record *record.Record
	result plugins.Result
	// readOnly forbids any change to the state's place.
	readOnly bool
}

func (s *session) run(ctx context.Context, op *plugins.Operation, task func(*session, context.Context) error) (plugins.Result, error) {
	s.running.Lock()
	defer s.running.Unlock()
	s.op, s.result, s.readOnly = op, plugins.Result{}, false
	err := s.recover(ctx)
	if err == nil {
		err = task(s, ctx)
	}
	s.sensitive = s.sensitive || op.Instance.Runtime.HasSensitive()
	if failure := (*cli.Error)(nil); errors.As(err, &failure) && failure.InConfiguration() {
		err = plugins.Final(err)
	}
	return s.result, err
}

// recover takes in whatever an interrupted run left, and loads the record.
func (s *session) recover(ctx context.Context) error {
	if err := s.settle(ctx, false); err != nil || s.record.Attempt == nil {
		return err
	}
	s.op.Log(plugins.Warn, "an earlier run ended while Terraform was at work here; its state has been taken in")
	s.record.Abandon(true)
	s.record.Unfinished, s.work = true, nil
	return s.record.Save(s.op.Keeper.Lasting())
}

func (s *session) await(ctx context.Context) error {
	return s.dir.Await(ctx, func(pid string) {
		s.op.Log(plugins.Warn, awaiting(pid))
	})
}

// settle does what a supervisor does at its end, in case it was cut short.
func (s *session) settle(ctx context.Context, exited bool) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	settleErr := s.dir.Settle(func() (plugins.Keeper, error) { return s.op.Keeper.Lasting(), nil }, exited)
	loaded, err := record.Load(s.op.Keeper)
	if err == nil {
		s.record = loaded
	}
	return errors.Join(settleErr, err)
}

// reading runs commands that need the state but do not change it.
func (s *session) reading(ctx context.Context, commands func() error) error {
	w := s.work
	if w.statePath == "" {
		return commands()
	}
	if err := workdir.PutState(w.statePath, w.state.Stored); err != nil {
		return err
	}
	err := commands()
	if awaitErr := s.await(ctx); awaitErr != nil {
		return errors.Join(err, awaitErr)
	}
	return errors.Join(err, os.RemoveAll(w.statePath))
}

// change is what came of a command that may change the state.
type change struct {
	// err is the command's failure, or that of taking in its results.
	err error
	// moved is set if the state changed, and added if it has new objects. Both are if we cannot tell.
	moved, added bool
	// known is set if the new state was read.
	known bool
}

// changing runs a command that may change the state, and takes in what it
// did. The record is saved before the command, and reloaded after it.
func (s *session) changing(ctx context.Context, overwrite bool, command func() error) change {
	w := s.work
	before, listed := w.state, w.state.IsEmpty() || s.listsSecrets()
	w.plan = nil
	if err := s.beginChange(ctx, overwrite); err != nil {
		return change{err: err}
	}
	err := command()
	killed := errors.Is(err, cli.ErrKilled)
	takeErr := s.settle(ctx, !killed)
	if takeErr == nil {
		takeErr = s.readState(context.WithoutCancel(ctx))
	}
	if takeErr != nil {
		s.work = nil
		return change{err: errors.Join(err, takeErr), moved: true, added: true}
	}
	if listed && !overwrite && w.state.Pulled && isNewWriter(w.state) {
		s.record.Listing = w.edition()
	}
	unsaved := killed || err != nil && (w.hasErroredState() || s.doubt() != "")
	moved := unsaved || !bytes.Equal(before.Text, w.state.Text)
	// A mere look at a state that has gone wrong must not make the record accept it.
	if moved {
		s.record.Place = w.place()
	} else if !s.changedElsewhere() {
		s.record.Place.Writing = false
	}
	return change{err: err, known: true, moved: moved, added: unsaved || w.state.Gained(before)}
}

func (s *session) beginChange(ctx context.Context, overwrite bool) error {
	w := s.work
	if err := s.takeOver(ctx); err != nil {
		return err
	}
	if !s.record.Place.HasObjects || s.record.Applied == nil && s.record.Partial == nil {
		s.record.Place = w.place()
	}
	s.record.Place.Writing = s.record.Place.Writing || !s.changedElsewhere()
	if err := s.record.Save(s.op.Keeper); err != nil {
		return err
	}
	if w.statePath != "" {
		if err := workdir.PutState(w.statePath, w.state.Stored); err != nil {
			return err
		}
	}
	return s.dir.Begin(workdir.Pending{Layout: s.layout, State: w.statePath, Before: sha256.Sum256(w.state.Stored), Overwrite: overwrite})
}

// attempt returns the snapshot of what is laid out, with the files generated so far.
func (s *session) attempt() (*record.Snapshot, error) {
	snapshot := s.work.Snapshot
	snapshot.Backend = s.work.note
	var err error
	snapshot.Generated, err = s.layout.Keep(s.op.Keeper)
	return &snapshot, err
}

// attempting runs a command that may add resources, having recorded what with.
// If whole, its success makes that the applied configuration.
func (s *session) attempting(ctx context.Context, whole, overwrite bool, command func() error) error {
	var err error
	if s.record.Attempt, err = s.attempt(); err != nil {
		return err
	}
	c := s.changing(ctx, overwrite, command)
	switch {
	case s.dir.Unsettled():
		return c.err // the attempt stays, for the run that settles it
	case whole && c.err == nil:
		s.record.Succeed(s.record.Attempt)
		s.record.Place = s.work.place()
	default:
		s.record.Abandon(c.added)
		s.record.Unfinished = s.record.Unfinished || whole || c.moved
	}
	return s.conclude(ctx, c)
}

// conclude saves the record and publishes the state, even after a failure.
func (s *session) conclude(ctx context.Context, c change) error {
	if s.dir.Unsettled() {
		return c.err
	}
	err := s.record.Save(s.op.Keeper)
	if err == nil && c.known && s.record.Current() != nil {
		err = s.publish(context.WithoutCancel(ctx))
	}
	if c.err != nil && c.known {
		if doubt := s.doubt(); doubt != "" {
			c.err = fmt.Errorf("%w\n%s", c.err, doubt)
		}
	}
	return errors.Join(c.err, err)
}

// release leaves only the generated files on disk.
func (s *session) release() error {
	s.stopProviders()
	layout := s.layout
	s.work, s.layout, s.lent = nil, nil, ""
	if _, busy := s.dir.Busy(); layout == nil || busy || s.dir.Unsettled() {
		return nil
	}
	generated, err := s.carried(s.generated(), layout.Source)
	if err != nil {
		return errors.Join(err, s.dir.Remove())
	}
	return layout.Leave(s.op.Keeper, generated)
}

func (s *session) close() error {
	err := s.release()
	if _, busy := s.dir.Busy(); s.sensitive && !busy && !s.dir.Unsettled() {
		err = errors.Join(err, s.dir.Remove())
	}
	return err
}

// generated returns the files that earlier runs generated.
func (s *session) generated() record.Generated {
	if current := s.record.Current(); current != nil {
		return current.Generated
	}
	return record.Generated{}
}

func (s *session) carried(generated record.Generated, over record.Source) (source.Tree, error) {
	return workdir.Carried(s.tree, generated, over)
}

func (s *session) tree(id string) (source.Tree, error) {
	return s.trees.get(id, func() (source.Tree, error) { return source.Load(s.op.Keeper, id) })
}

func (s *session) set(key string, item value.Value) {
	s.op.Instance.Runtime = s.op.Instance.Runtime.With(key, item)
}

// howTo spells the command that runs a workflow on this node.
func (s *session) howTo(workflow string, parameters ...string) string {
	command := fmt.Sprintf("terrace executions start %s -d %s -p 'node_ids=[%s]'", workflow, s.execution.DeploymentID, s.op.Instance.NodeID)
	for _, parameter := range parameters {
		command += " -p " + parameter
	}
	return command
}
