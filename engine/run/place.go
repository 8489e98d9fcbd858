package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/dispatch"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
)

// In a run that dispatches everything and has no parallelism set, the workers'
// slots are the limit, except for what stays with the owner.
const (
	unbounded      = 1 << 20
	ownParallelism = 256
)

// subject is the instance that a call acts on.
func (s *Sequence) subject(c Call) *deploy.Instance {
	if c.Link != nil && c.OnTarget {
		return s.Run.Deployment.Instance(c.Link.TargetID)
	}
	return s.Instance
}

// prepare decides where a call runs, and waits until it can start there. It
// comes before the journal, so that work which only waited is never in doubt.
func (s *Sequence) prepare(c *Call) error {
	r, subject := s.Run, s.subject(*c)
	plugin, known := r.Plugins.Find(c.Operation.Plugin)
	queue := subject.Current().Node.WorkerQueue
	switch local := !known || plugin.Local != nil && plugin.Local(c.Operation.Task); {
	case local && queue != "":
		s.log(*c, plugins.Warn, fmt.Sprintf("this runs here and not on the node's worker_queue %q, since no worker can do it", queue))
	case local:
	case r.DispatchAll:
		c.queue = cmp.Or(queue, dispatch.DefaultQueue)
	case queue != "" && r.Dispatcher == nil:
		return fmt.Errorf("its worker_queue is %q, but workers need a store in PostgreSQL; set TERRACE_STORE, or remove worker_queue to run it here", queue)
	default:
		c.queue = queue
	}
	if r.Dispatcher == nil {
		return nil
	}
	err := s.refuseClaimed(*c, subject)
	if err == nil {
		err = s.errand.Reserve(c.queue)
	}
	if errors.Is(err, dispatch.ErrStopped) || errors.Is(err, context.Canceled) || err == nil && c.queue != "" && !c.hook && r.stopped() {
		return ErrCancelled
	}
	return err
}

// refuseClaimed keeps all but a mere look from a node whose newest state is on some other machine.
func (s *Sequence) refuseClaimed(c Call, subject *deploy.Instance) error {
	if !subject.Current().Traits.HasState || c.looks || c.hook || c.Check && c.preview == nil {
		return nil
	}
	r := s.Run
	claims, err := state.AwaitClaims(r.Signals.Stop, r.Store, r.Deployment.ID, subject.ID, r.Warn)
	if len(claims) > 0 {
		return &state.ClaimedError{NodeClaim: claims[0]}
	}
	return err
}

// runnerFor returns what carries out an attempt, here or on a worker.
func (s *Sequence) runnerFor(h *handover) (plugins.RunFunc, error) {
	c, r := h.call, s.Run
	if c.queue == "" {
		runner, err := s.runner(c.Operation.Plugin)
		if err != nil {
			return nil, err
		}
		return runner.Run, nil
	}
	request := dispatch.Request{
		Plugin: c.Operation.Plugin, Operation: h.operation,
		Owner: h.owner, Preview: c.preview != nil, Author: r.Store.Author(), Borrowed: r.Borrowed,
	}
	// Describing a target can take a run of its own, for which a worker must not wait.
	if plugin, _ := r.Plugins.Find(request.Plugin); plugin.ReadsTargets {
		request.Targets = h.operation.Targets()
	}
	request.NoSecrets = r.secrets.Len() == 0
	return func(ctx context.Context, _ *plugins.Operation) (plugins.Result, error) {
		result, err := s.errand.Run(ctx, c.queue, request)
		if errors.Is(err, dispatch.ErrStopped) {
			err = ErrCancelled
		}
		return result, err
	}, nil
}
