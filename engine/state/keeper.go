package state

import (
	"encoding/json"
	"fmt"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Owner is the instance that a [Keeper] serves.
type Owner struct {
	DeploymentID, NodeID, InstanceID string
}

// Keeper is an instance's storage, as [plugins.Keeper] describes it.
type Keeper struct {
	plugins.Blobs
	store *store.Store
	owner Owner
	// job, if set, must still be in the store at each write. token is set in a [Keeper.Custody].
	job, token string
}

// NewKeeper returns the keeper of an instance.
func NewKeeper(s *store.Store, owner Owner) *Keeper { return &Keeper{Blobs: s, store: s, owner: owner} }

// ForJob returns a worker's keeper, which writes nothing once its job has been given up for lost.
func (k *Keeper) ForJob(id string) *Keeper {
	fenced := *k
	fenced.job = id
	return &fenced
}

type address struct {
	Place  store.Place
	Owner  Owner
	Author string
}

// Address implements [plugins.Keeper].
func (k *Keeper) Address() string {
	text, _ := json.Marshal(address{k.store.Place(), k.owner, k.store.Author()}) // strings always encode
	return string(text)
}

// Open opens, for the rest of the process's life, the keeper that gave an address.
func Open(text string) (plugins.Keeper, error) {
	var a address
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		return nil, fmt.Errorf("malformed store address: %w", err)
	}
	a.Place.Existing, a.Place.Guest = true, true
	s, err := a.Place.Open()
	if err != nil {
		return nil, err
	}
	return NewKeeper(s.As(a.Author), a.Owner), nil
}

// Record implements [plugins.Keeper]. An instance that exists only in a preview has none.
func (k *Keeper) Record() (plugins.Record, error) {
	record, err := k.store.Record(k.owner.InstanceID)
	if store.IsNotFound(err) {
		err = nil
	}
	return plugins.Record(record), err
}

func (k *Keeper) write(change func(*store.Tx) error) error {
	return k.store.WriteTo(store.InstanceScope(k.owner.InstanceID), func(tx *store.Tx) error {
		if k.job != "" {
			if err := tx.CheckJob(k.job); err != nil {
				return err
			}
		}
		return change(tx)
	})
}

// SetRecord implements [plugins.Keeper].
func (k *Keeper) SetRecord(record plugins.Record) error {
	return k.write(func(tx *store.Tx) error { return tx.SetRecord(k.owner.InstanceID, store.Record(record)) })
}

// State implements [plugins.Keeper].
func (k *Keeper) State() ([]byte, error) { return k.store.NewestState(k.owner.InstanceID) }

// SaveState implements [plugins.Keeper].
func (k *Keeper) SaveState(data []byte, mode plugins.SaveMode) error {
	version, err := describe(data)
	if err != nil {
		return err
	}
	version.DeploymentID, version.NodeID, version.InstanceID = k.owner.DeploymentID, k.owner.NodeID, k.owner.InstanceID
	version.Checkpoint = mode == plugins.Checkpoint
	return k.write(func(tx *store.Tx) error {
		if err := k.admit(tx, data); err != nil {
			return err
		}
		return save(tx, version, data, mode)
	})
}

// Claim implements [plugins.Keeper].
func (k *Keeper) Claim(location string) error {
	return k.write(func(tx *store.Tx) error { return tx.ClaimStateLocation(k.owner.InstanceID, location) })
}

// Lasting implements [plugins.Keeper].
func (k *Keeper) Lasting() plugins.Keeper { return k }

// ForPreview returns a keeper that reads as k does, and changes nothing of the instance.
func (k *Keeper) ForPreview() plugins.Keeper { return previewKeeper{k} }

type previewKeeper struct{ *Keeper }

func (previewKeeper) SetRecord(plugins.Record) error { return nil }

func (previewKeeper) SaveState([]byte, plugins.SaveMode) error { return nil }

func (k previewKeeper) Claim(location string) error {
	return k.write(func(tx *store.Tx) error { return tx.CheckStateLocation(k.owner.InstanceID, location) })
}
