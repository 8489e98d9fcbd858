package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

const maxStateName = 512

// How long a request waits for a deployment. It waits little for a person's run, but outwaits
// what changes of state have started: those of its last apply or, without a lock, of this one.
const (
	runPatience   = time.Second
	lockPatience  = 10 * time.Second
	writePatience = time.Minute
	retryPause    = 50 * time.Millisecond
)

// stateRequest starts the description of a request that has a deployment for a moment.
const stateRequest = "a request for the state of "

// ServedState is a state as Terraform's HTTP backend reaches it: a named one, or a node's.
type ServedState struct {
	state.Served
	engine *Engine
	// Names lists what it goes by: for a node's, the instance's id and, if that says the same, the node's.
	Names []string
	// deployment and instance are nil for a named state.
	deployment *deploy.Deployment
	instance   *deploy.Instance
}

// OwnBackendError says that a node's state is not in the store.
type OwnBackendError struct{ NodeID, Backend string }

func (e *OwnBackendError) Error() string {
	return fmt.Sprintf("node %q has no state here, because its module has a backend of its own (%s); point Terraform at that", e.NodeID, e.Backend)
}

func checkStateName(name string) error {
	odd := func(part string) bool { return part == "" || part == "." || part == ".." }
	if len(name) > maxStateName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || slices.ContainsFunc(strings.Split(name, "/"), odd) {
		return fmt.Errorf("%.80q cannot name a state; use up to %d bytes of text, with single slashes between its parts", name, maxStateName)
	}
	return nil
}

// ServedState finds a state by its name, which for a node's is deployments/DEPLOYMENT/NODE. A named one need not exist.
func (e *Engine) ServedState(name string) (*ServedState, error) {
	if err := checkStateName(name); err != nil {
		return nil, err
	}
	path, isNode := strings.CutPrefix(name, state.NodePrefix)
	if !isNode {
		return &ServedState{Served: state.Named(e.store, name), engine: e, Names: []string{name}}, nil
	}
	id, node, found := strings.Cut(path, "/")
	if !found {
		return nil, fmt.Errorf("%q names no node; use %sDEPLOYMENT/NODE, or a name that starts otherwise", name, state.NodePrefix)
	}
	d, err := e.load(id)
	if err != nil {
		return nil, err
	}
	i, err := soleInstance(d, node)
	if err == nil && i.Current().Traits.FollowTask == "" {
		err = fmt.Errorf("node %q is a %s, which has no Terraform state", node, i.Current().Node.Type)
	}
	if err != nil {
		return nil, &Fault{Message: err.Error(), Code: CodeNotFound}
	}
	s := &ServedState{Served: state.OfNode(e.store, state.Owner{DeploymentID: id, NodeID: i.NodeID, InstanceID: i.ID}), engine: e}
	s.deployment, s.instance = d, i
	s.Names = []string{s.Name}
	if _, err := soleInstance(d, i.NodeID); err == nil {
		s.Names = append(s.Names, state.NodePrefix+id+"/"+i.NodeID)
	}
	return s, nil
}

// checkHere refuses a node whose state is elsewhere, which Terraform would otherwise take for empty.
func (s *ServedState) checkHere() error {
	if s.instance == nil {
		return nil
	}
	view := s.instance.Current()
	backend, err := view.Traits.OwnBackend(
		state.NewKeeper(s.engine.store, s.Owner), view.Definition.Revision.TreeOf(view.Node.Origin), view.Node.Properties.Static())
	if err == nil && backend != "" {
		err = &OwnBackendError{s.Owner.NodeID, backend}
	}
	return err
}

// Read returns the state, which is empty if there is none. It needs no lock.
func (s *ServedState) Read() ([]byte, error) {
	if err := s.checkHere(); err != nil {
		return nil, err
	}
	return s.Served.Read()
}

// Write keeps a new version, unless a run or another Terraform has the lock.
func (s *ServedState) Write(ctx context.Context, w state.Write) error {
	// A lock that is held keeps runs off the node already, while they may go on elsewhere in its deployment.
	if err := s.WriteLocked(w); !errors.Is(err, state.ErrNotLocked) {
		return err
	}
	return s.betweenRuns(ctx, writePatience, func() error { return s.Served.Write(w) })
}

// Lock takes the lock, which keeps runs off the node until [ServedState.Unlock], whatever process ends meanwhile.
func (s *ServedState) Lock(ctx context.Context, info store.LockInfo) error {
	if err := s.Relock(info); !errors.Is(err, state.ErrNotLocked) {
		return err
	}
	return s.betweenRuns(ctx, lockPatience, func() error { return s.Served.Lock(info) })
}

// Unlock releases the lock of an id, or any for "". That there is none is no
// error, unless the unlock is forced and it is a run that has the node.
func (s *ServedState) Unlock(ctx context.Context, id string, forced bool) error {
	switch err := s.Served.Unlock(id); {
	case !errors.Is(err, state.ErrNotLocked):
		return err
	case forced:
		return s.betweenRuns(ctx, 0, func() error { return nil })
	}
	return nil
}

// betweenRuns makes a change while no run has the state's deployment, nor any Terraform that outlived one.
// It waits for no longer than patience.
func (s *ServedState) betweenRuns(ctx context.Context, patience time.Duration, change func() error) error {
	if s.instance == nil {
		return change()
	}
	e, id := s.engine, s.Owner.DeploymentID
	for began := time.Now(); ; {
		err := e.exclusively(id, stateRequest+s.Owner.NodeID, func() error {
			// A run that has just ended may have removed the node, or moved its state.
			current, err := e.ServedState(s.Name)
			if err != nil {
				return err
			}
			if err := e.recoverWorkNow(id, current.deployment.Instances); err != nil {
				return &Fault{Message: err.Error(), Code: CodeBusy}
			}
			if err := current.checkHere(); err != nil {
				return err
			}
			return change()
		})
		busy, isBusy := errors.AsType[*BusyError](err)
		if !isBusy {
			return err
		}
		holds := func(activity string) bool { return strings.HasPrefix(busy.Holder, activity) }
		ours := slices.ContainsFunc([]string{stateRequest, followWorkflow, workflow.ExecuteResource}, holds)
		if waited := time.Since(began); waited > patience || waited > runPatience && !ours {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// refuseLockedStates keeps a deployment as it is while someone's Terraform works on one of its nodes.
func (e *Engine) refuseLockedStates(deploymentID string) error {
	locks, err := e.store.StateLocks(deploymentID)
	if len(locks) > 0 {
		return &state.LockedError{Lock: locks[0]}
	}
	return err
}

// passLocks is a run's [run.Config.Admit]. It refuses, or waits, while an instance's state is locked.
func (t *turn) passLocks(r *run.Run, instances deploy.Set) error {
	locked := func() error {
		locks, err := t.engine.store.StateLocks(r.Deployment.ID)
		if at := slices.IndexFunc(locks, func(l store.StateLock) bool { return instances[r.Deployment.Instance(l.InstanceID)] }); at >= 0 {
			return &state.LockedError{Lock: locks[at]}
		}
		return err
	}
	err := locked()
	if held, isLocked := errors.AsType[*state.LockedError](err); isLocked && t.control.Queue {
		r.Announce("waiting, since %s", held.Holding())
		run.Await(r.Signals.Stop, func() bool {
			err = locked()
			return !is[*state.LockedError](err)
		})
		if r.Signals.Stop.Err() != nil {
			return run.ErrCancelled
		}
	}
	if err != nil {
		return err
	}
	return t.follow(r)
}
