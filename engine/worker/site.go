package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

const (
	// idleLimit ends a session whose owner never said that it was over.
	idleLimit = time.Minute
	// surveyInterval is how soon the directory of a deleted deployment goes.
	surveyInterval = 10 * time.Minute
)

// site is a deployment's work directory. One session at a time uses it, as one run would.
type site struct {
	worker            *Worker
	deploymentID, dir string

	mu      sync.Mutex // guards the fields below, and the directory while there is no session
	session *session
	// tidy is set while the directory is known to hold nothing that the store lacks.
	tidy bool
	// complaint is the last reason why it could not be made so.
	complaint string
}

// session is what the jobs of one attempt at an execution share.
type session struct {
	id        string
	execution plugins.Execution
	signals   *run.Signals
	detach    func() bool
	runners   map[string]plugins.Runner
	jobs      int
	// expiry is when to end it, if it has no jobs.
	expiry time.Time
}

func (w *Worker) site(deploymentID string) *site {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sites[deploymentID] == nil {
		w.sites[deploymentID] = &site{worker: w, deploymentID: deploymentID, dir: filepath.Join(w.WorkDir, deploymentID)}
	}
	return w.sites[deploymentID]
}

func (w *Worker) allSites() []*site {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.sites))
}

// enter adds a job to its session, once the jobs of any other have ended.
func (s *site) enter(ctx context.Context, ticket link.Ticket, warn func(string)) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.session != nil && s.session.id != ticket.Session && s.session.jobs > 0 {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.mu.Unlock()
		time.Sleep(100 * time.Millisecond)
		s.mu.Lock()
	}
	if s.session != nil && s.session.id != ticket.Session {
		s.endSession()
	}
	if s.session == nil {
		if _, err := s.recover(ctx, warn); err != nil {
			return nil, err
		}
		signals := run.NewSignals()
		s.session = &session{id: ticket.Session, signals: signals, runners: map[string]plugins.Runner{}, execution: plugins.Execution{
			ID: ticket.ExecutionID, WorkflowID: ticket.WorkflowID, DeploymentID: s.deploymentID, BlueprintID: ticket.BlueprintID,
			Dir: s.dir, Stop: signals.Stop.Done(), Kill: signals.Kill.Done(),
		}}
		s.session.detach = context.AfterFunc(s.worker.Signals.Kill, func() { signals.Raise(store.KillCancelling) })
	}
	s.session.jobs++
	return s.session, nil
}

// leave undoes enter. After a job that was cut short, the directory is tidied as soon as it is free.
func (s *site) leave(inOrder bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session.jobs--
	if s.session.expiry = time.Now(); inOrder {
		s.session.expiry = s.session.expiry.Add(idleLimit)
	}
}

func (s *site) runner(name string) (plugins.Runner, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session.runners[name] == nil {
		plugin, ok := s.worker.Plugins.Find(name)
		if !ok {
			return nil, fmt.Errorf("it needs the plugin %q, which the worker does not have", name)
		}
		s.session.runners[name] = plugin.Begin(s.session.execution)
	}
	return s.session.runners[name], nil
}

func (s *site) endSession() {
	for _, runner := range s.session.runners {
		if err := runner.Close(); err != nil {
			s.say(err.Error())
		}
	}
	s.session.detach()
	s.session, s.tidy = nil, false
}

func (s *site) say(message string) { s.worker.Say(s.deploymentID + ": " + message) }

func (s *site) recover(ctx context.Context, warn func(string)) (ownerless bool, err error) {
	if s.tidy {
		return false, nil
	}
	instances, err := s.worker.Store.InstanceSlots(s.deploymentID)
	if err != nil {
		return false, err
	}
	leftovers := state.Leftovers{Store: s.worker.Store, Dir: s.dir, Owners: map[string]state.Owner{}, Warn: warn}
	for _, i := range instances {
		leftovers.Owners[i.Slot] = state.Owner{DeploymentID: s.deploymentID, NodeID: i.NodeID, InstanceID: i.ID}
	}
	return leftovers.Recover(ctx, s.worker.Plugins)
}

// tend ends a session that is over, and hands in what the directory still holds. It waits for no survivor.
func (s *site) tend(survey, closing bool) {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if s.session != nil && s.session.jobs == 0 && (closing || time.Now().After(s.session.expiry)) {
		s.endSession()
	}
	if s.tidy = s.tidy && !survey; s.session != nil || s.tidy {
		return
	}
	if s.worker.process.Load().Context.Err() != nil {
		if closing {
			s.say("leaving " + s.dir + " as it is; a state that it holds is handed in when a worker next starts here")
		}
		return
	}
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	ownerless, err := s.recover(impatient, func(string) {})
	if err == nil && !ownerless {
		err = s.removeIfDeleted()
	}
	if s.tidy = err == nil; err != nil && !errors.Is(err, context.Canceled) && err.Error() != s.complaint {
		s.complaint = err.Error()
		s.say(s.complaint)
	}
}

func (s *site) removeIfDeleted() error {
	if _, err := os.Lstat(filepath.Join(s.dir, plugins.RescueDir)); err == nil {
		return nil
	}
	if _, err := s.worker.Store.Deployment(s.deploymentID); !store.IsNotFound(err) {
		return err
	}
	return source.RemoveAll(s.dir)
}

// endSession does not wait, since it is called by the one goroutine that hears all notices.
func (w *Worker) endSession(id string) {
	select {
	case w.over <- id:
	default: // it expires by itself
	}
}

func (s *site) expire(id string) {
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		if s.session != nil && s.session.id == id {
			s.session.expiry = time.Time{}
		}
	}
}

func (w *Worker) keepHouse(quit <-chan struct{}) {
	var surveyed time.Time
	for over, closing := "", false; ; {
		survey := time.Since(surveyed) > surveyInterval
		if survey {
			surveyed = time.Now()
			entries, _ := os.ReadDir(w.WorkDir) // a job would meet the same fault, and report it
			for _, entry := range entries {
				if entry.IsDir() {
					w.site(entry.Name())
				}
			}
		}
		for _, s := range w.allSites() {
			s.expire(over)
			s.tend(survey, closing)
		}
		if closing {
			return
		}
		select {
		case <-quit:
			closing = true
		case over = <-w.over:
		case <-time.After(time.Second):
		}
	}
}
