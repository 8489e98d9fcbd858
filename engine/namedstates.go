package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/store"
)

// NamedState describes one kept version of a state that belongs to no node.
type NamedState struct {
	Name      string `json:"name"`
	Version   int64  `json:"version"`
	Serial    int64  `json:"serial"`
	Lineage   string `json:"lineage"`
	Resources int    `json:"resources"`
	// Deleted marks the version that stands for a deletion.
	Deleted   bool   `json:"deleted"`
	CreatedAt Time   `json:"created_at"`
	CreatedBy string `json:"created_by"`
}

// NamedStates lists a name's versions, oldest first, or for "" the newest of each name.
func (e *Engine) NamedStates(name string) (_ []NamedState, err error) {
	var stored []store.NamedState
	if name == "" {
		stored, err = e.store.NamedStates()
	} else if err = checkNamedState(name); err == nil {
		if stored, err = e.store.NamedStateVersions(name); err == nil && len(stored) == 0 {
			err = &store.NotFoundError{Kind: "state", ID: name}
		}
	}
	return convert(stored, func(v store.NamedState) NamedState {
		return NamedState{v.Name, v.ID, v.Serial, v.Lineage, v.Resources, v.Lineage == "", Time(v.CreatedAt), v.CreatedBy}
	}), err
}

func checkNamedState(name string) error {
	if strings.HasPrefix(name, state.NodePrefix) {
		return fmt.Errorf("%q is a node's state; use terrace state list, pull, push or restore with -d", name)
	}
	return checkStateName(name)
}

// NamedStateData returns one of a name's versions, or its newest for version 0.
func (e *Engine) NamedStateData(name string, version int64) ([]byte, error) {
	if err := checkNamedState(name); err != nil {
		return nil, err
	}
	versions, err := e.NamedStates(name)
	if err != nil {
		return nil, err
	}
	version = cmp.Or(version, versions[len(versions)-1].Version)
	data, err := e.store.NamedStateData(name, version)
	if err == nil && len(data) == 0 {
		err = &Fault{Code: CodeNotFound, Message: fmt.Sprintf(
			"version %d of the state %q is its deletion; find an earlier one with: terrace state named list %s", version, name, name)}
	}
	return data, err
}

// RestoreNamedState makes a kept version the newest again, unless the state is locked.
func (e *Engine) RestoreNamedState(name string, version int64) error {
	data, err := e.NamedStateData(name, version)
	if err != nil {
		return err
	}
	return state.Named(e.store, name).Write(state.Write{Data: data, Force: true})
}

// StateLock is a lock that someone's own Terraform has on a state.
type StateLock struct {
	Name         string   `json:"name"`
	DeploymentID Optional `json:"deployment_id"`
	NodeID       Optional `json:"node_id"`
	// ID, Who and Operation are as Terraform gave them.
	ID        string `json:"id"`
	Who       string `json:"who"`
	Operation string `json:"operation"`
	CreatedAt Time   `json:"created_at"`
	CreatedBy string `json:"created_by"`
}

// StateLocks lists the locks on a deployment's states, or on all states for "".
func (e *Engine) StateLocks(deploymentID string) ([]StateLock, error) {
	locks, err := e.store.StateLocks(deploymentID)
	if err == nil && len(locks) == 0 {
		err = e.checkDeploymentFilter(deploymentID)
	}
	return convert(locks, func(l store.StateLock) StateLock {
		return StateLock{l.Name, Optional(l.DeploymentID), Optional(l.NodeID), l.Info.ID, l.Info.Who, l.Info.Operation, Time(l.CreatedAt), l.CreatedBy}
	}), err
}

// UnlockState takes a state's lock away from its Terraform: the lock of an id, or any for "".
func (e *Engine) UnlockState(name, lockID string) error {
	s, err := e.ServedState(name)
	if err != nil {
		return err
	}
	if err = s.Served.Unlock(lockID); errors.Is(err, state.ErrNotLocked) {
		err = &Fault{Code: CodeNotFound, Message: fmt.Sprintf("no Terraform has locked the state %q; see: terrace state locks", name)}
	}
	return err
}
