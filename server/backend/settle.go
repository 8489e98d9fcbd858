package backend

import (
	"context"
	"sync"
	"time"

	"github.com/terrace/terrace/engine"
)

const (
	// settlePatience bounds how long Terraform is kept waiting for its node to follow.
	settlePatience = 20 * time.Second
	// retryInterval is the pause while a change waits for a busy deployment.
	retryInterval = time.Second
)

// settler lets requests begin work that belongs to a sweep, and ends with it.
type settler struct {
	mu sync.Mutex // guards the fields below, and adding to working
	// sweeping is nil unless a sweep runs.
	sweeping context.Context
	wake     chan struct{}
	working  sync.WaitGroup
}

// settleSoon usually returns once the node has followed, so that whatever comes after terraform apply sees its outputs.
func (x exchange) settleSoon() {
	if !x.state.IsNode() {
		return
	}
	select {
	case <-x.begin(x.state.Owner.DeploymentID):
	case <-x.r.Context().Done():
	case <-time.After(settlePatience):
	}
}

func (b *backend) begin(deploymentID string) (ended chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ended, ctx := make(chan struct{}), b.sweeping
	if ctx == nil {
		close(ended) // the change is in the store, for the next sweep
		return ended
	}
	b.working.Go(func() {
		b.settle(ctx, deploymentID)
		close(ended)
		select {
		case b.wake <- struct{}{}:
		default:
		}
	})
	return ended
}

func (b *backend) settle(ctx context.Context, deploymentID string) {
	e, release, err := b.borrow()
	if err == nil {
		defer release()
		err = e.SettleStates(ctx, deploymentID, func(caller string, order engine.Order) error { return b.start(ctx, caller, order) })
	}
	if err != nil && ctx.Err() == nil {
		b.log.Error("cannot follow a change of state", "deployment", deploymentID, "error", err)
	}
}

// sweep takes up, until ctx ends, the changes that no request has seen through:
// those of a busy deployment or a dead server. It looks at least once in an interval.
func (b *backend) sweep(ctx context.Context, interval time.Duration) {
	b.mu.Lock()
	b.sweeping, b.wake = ctx, make(chan struct{}, 1)
	b.mu.Unlock()
	for ctx.Err() == nil {
		pause := interval
		for _, id := range b.unsettled() {
			b.settle(ctx, id)
			pause = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-b.wake:
		case <-time.After(pause):
		}
	}
	b.mu.Lock()
	b.sweeping = nil
	b.mu.Unlock()
	b.working.Wait()
}

func (b *backend) unsettled() (ids []string) {
	e, release, err := b.borrow()
	if err == nil {
		defer release()
		ids, err = e.UnsettledDeployments(b.deploymentID)
	}
	if err != nil {
		b.log.Error("cannot look for changes of state", "error", err)
	}
	return ids
}
