package run

import (
	"maps"
	"slices"
	"sync"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// recorder writes a run to the store. Events and changes that no operation has
// yet relied on wait for the next commit, so that many share one disk flush. A
// write that fails stops the run.
type recorder struct {
	run   *Run
	quit  chan struct{}
	ended sync.WaitGroup

	// writing keeps commits in order, and guards storedSecrets.
	writing       sync.Mutex
	storedSecrets int

	mu     sync.Mutex // guards the fields below
	events []store.Event
	dirty  deploy.Set
	// statesMoved is set once any instance has changed its state.
	statesMoved bool
	fatal       error
}

func startRecorder(r *Run) *recorder {
	rec := &recorder{run: r, quit: make(chan struct{}), dirty: deploy.Set{}, storedSecrets: r.secrets.Len()}
	if !r.Preview {
		rec.ended.Go(rec.watch)
	}
	rec.ended.Go(func() {
		select {
		case <-rec.quit:
		case <-r.Lock.Lost():
			rec.fail(store.ErrLockLost)
			r.Signals.Raise(store.ForceCancelling)
		}
	})
	return rec
}

func (rec *recorder) watch() {
	Poll(rec.quit, func() {
		_ = rec.commit(nil) // a failure is kept, and has stopped the run
		rec.run.Signals.Heed(rec.run.Store, rec.run.Execution.ID)
	})
}

func (rec *recorder) addEvent(event store.Event) {
	if rec.run.Preview {
		return
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.events = append(rec.events, event)
}

// update changes an instance now, and stores it with the next commit.
func (rec *recorder) update(i *deploy.Instance, change func(*deploy.Facts)) {
	var moved bool
	i.Update(func(facts *deploy.Facts) {
		before := facts.State
		change(facts)
		moved = facts.State != before
	})
	if rec.run.Options.DryRun {
		return
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.dirty[i], rec.statesMoved = true, rec.statesMoved || moved
}

// commit stores all that is waiting, and then makes change, in one transaction.
func (rec *recorder) commit(change func(*store.Tx) error) error {
	r := rec.run
	if r.Preview {
		return nil
	}
	rec.writing.Lock()
	defer rec.writing.Unlock()
	rec.mu.Lock()
	events, dirty, statesMoved := rec.events, rec.dirty, rec.statesMoved
	rec.events, rec.dirty = nil, deploy.Set{}
	rec.mu.Unlock()
	if change == nil && len(events)+len(dirty) == 0 {
		return nil
	}

	secrets := r.secrets.Len()
	err := r.Store.WriteTo(store.ExecutionScope(r.Execution.ID), func(tx *store.Tx) error {
		if err := r.Lock.Guard(tx); err != nil {
			return err
		}
		if err := rec.writeWaiting(tx, events, dirty, statesMoved); err != nil {
			return err
		}
		if secrets > rec.storedSecrets {
			if err := tx.SetConcealed(r.Deployment.ID, slices.DeleteFunc(r.secrets.Secrets(), r.Borrowed.In)); err != nil {
				return err
			}
		}
		if change == nil {
			return nil
		}
		return change(tx)
	})
	if err != nil {
		rec.fail(err)
		// Space may yet come free, and the next commit can store what this one could not.
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.events = append(events, rec.events...)
		maps.Copy(rec.dirty, dirty)
		return err
	}
	rec.storedSecrets = secrets
	return nil
}

func (rec *recorder) writeWaiting(tx *store.Tx, events []store.Event, dirty deploy.Set, statesMoved bool) error {
	id := rec.run.Execution.ID
	if err := tx.AddEvents(id, events); err != nil {
		return err
	}
	if statesMoved && len(dirty) > 0 {
		if err := tx.PutJournalEntry(id, store.JournalEntry{Step: statesMovedStep, Status: store.StepDone}); err != nil {
			return err
		}
	}
	return rec.run.Deployment.SaveInstances(tx, slices.Collect(maps.Keys(dirty))...)
}

func (rec *recorder) fail(err error) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.fatal == nil {
		rec.fatal = err
	}
	rec.run.Signals.Raise(store.Cancelling)
}

func (rec *recorder) failure() error {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.fatal
}

func (rec *recorder) close(last func(*store.Tx) error) error {
	close(rec.quit)
	rec.ended.Wait()
	return rec.commit(last)
}
