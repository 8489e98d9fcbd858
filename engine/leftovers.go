package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/store"
)

// recoverWork deals with whatever a dead run left of a deployment, in its work
// directory or on other machines. The caller keeps all runs away from it. It
// returns the claims on the nodes whose states are still missing.
func (e *Engine) recoverWork(ctx context.Context, deploymentID string, instances []*deploy.Instance, warn func(string)) ([]store.NodeClaim, error) {
	leftovers := state.Leftovers{
		Store: e.store, Dir: filepath.Join(e.config.WorkDir, deploymentID), Owners: make(map[string]state.Owner, len(instances)), Warn: warn,
	}
	for _, i := range instances {
		leftovers.Owners[i.Slot] = state.Owner{DeploymentID: deploymentID, NodeID: i.NodeID, InstanceID: i.ID}
	}
	if _, err := leftovers.Recover(ctx, e.config.Plugins); err != nil {
		return nil, err
	}
	return e.awaitElsewhere(ctx, deploymentID, warn)
}

// recoverWorkNow is recoverWork for a command that is refused instead of waiting.
func (e *Engine) recoverWorkNow(deploymentID string, instances []*deploy.Instance) error {
	return impatiently(deploymentID, func(ctx context.Context, warn func(string)) error {
		missing, err := e.recoverWork(ctx, deploymentID, instances, warn)
		if len(missing) > 0 {
			return &state.ClaimedError{NodeClaim: missing[0]}
		}
		return err
	})
}

// impatiently fails where await would wait, with what it would wait for.
func impatiently(deploymentID string, await func(ctx context.Context, warn func(string)) error) error {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	var awaited string
	err := await(impatient, func(message string) { awaited = message })
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("deployment %q is still at work (%s); try again when that has ended", deploymentID, awaited)
	}
	return err
}

// recoverAllWork goes by the locks, which also know of the deployments that were
// only planned. No other process may have the store open.
func (e *Engine) recoverAllWork() error {
	names, err := e.locks.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if id, ok := strings.CutPrefix(name, deploymentLock("")); ok {
			d, err := e.catalog.Load(id)
			if store.IsNotFound(err) {
				d, err = e.catalog.New(id), nil
			}
			if err == nil {
				err = e.recoverWorkNow(id, d.Instances)
			}
			if err != nil && !is[*state.ClaimedError](err) {
				return err
			}
		}
		if err := e.locks.Remove(name); err != nil {
			return err
		}
	}
	return nil
}
