package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// recoverWork has the plugins deal with whatever a dead run left in a
// deployment's work directory. The caller keeps all runs away from it.
func (e *Engine) recoverWork(ctx context.Context, deploymentID string, instances []*deploy.Instance, warn func(string)) error {
	owners := make(map[string]state.Owner, len(instances))
	for _, i := range instances {
		owners[i.Slot] = state.Owner{DeploymentID: deploymentID, NodeID: i.NodeID, InstanceID: i.ID}
	}
	recovery := plugins.Recovery{
		Dir: filepath.Join(e.config.WorkDir, deploymentID),
		Keeper: func(name string) plugins.Keeper {
			if owner, known := owners[name]; known {
				return state.NewKeeper(e.store, owner)
			}
			return nil
		},
		Warn: func(name, message string) { warn(cmp.Or(owners[name].NodeID, name) + ": " + message) },
	}
	for _, plugin := range e.config.Plugins {
		if plugin.Recover == nil {
			continue
		}
		if err := plugin.Recover(ctx, recovery); err != nil {
			return err
		}
	}
	return nil
}

// recoverWorkNow is recoverWork for a command that is refused instead of waiting.
func (e *Engine) recoverWorkNow(deploymentID string, instances []*deploy.Instance) error {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	var awaited string
	err := e.recoverWork(impatient, deploymentID, instances, func(message string) { awaited = message })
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
			if err != nil {
				return err
			}
		}
		if err := e.locks.Remove(name); err != nil {
			return err
		}
	}
	return nil
}
