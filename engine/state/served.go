package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Errors of [Served.Write].
var (
	ErrStale = plugins.ErrStaleState
	// ErrInUse refuses to delete the state of a node that has resources.
	ErrInUse = errors.New("the state still holds resources")
)

// NodePrefix starts the name of every node's state: deployments/DEPLOYMENT/NODE.
const NodePrefix = "deployments/"

// Served is a state that Terraform reaches over HTTP: a named one, or a node's.
type Served struct {
	store *store.Store
	// Name is the one of its names that it is locked under.
	Name string
	// Owner is zero for a named state.
	Owner Owner
}

// Named returns the state of a name.
func Named(s *store.Store, name string) Served { return Served{store: s, Name: name} }

// OfNode returns an instance's own state.
func OfNode(s *store.Store, owner Owner) Served {
	return Served{s, NodePrefix + owner.DeploymentID + "/" + owner.InstanceID, owner}
}

// IsNode reports whether the state is a node's.
func (s Served) IsNode() bool { return s.Owner != Owner{} }

// Read returns the state, which is empty if there is none.
func (s Served) Read() ([]byte, error) {
	if s.IsNode() {
		return s.store.NewestState(s.Owner.InstanceID)
	}
	return s.store.NewestNamedState(s.Name)
}

// Write replaces or deletes a state.
type Write struct {
	Data []byte
	// Delete takes the place of Data. A node's state is only emptied.
	Delete bool
	// LockID names the lock that the writer has, if any.
	LockID string
	// Force accepts an older serial or another lineage, and deletes a node's state that has resources.
	Force bool
}

// ErrNotLocked is how [Served.WriteLocked] says that nobody has the lock.
var ErrNotLocked = errors.New("the state is not locked")

// Write keeps a new version, unless someone else has the lock.
func (s Served) Write(w Write) error { return s.write(w, nil) }

// WriteLocked is Write for the holder of the lock alone.
func (s Served) WriteLocked(w Write) error { return s.write(w, ErrNotLocked) }

func (s Served) write(w Write, ifFree error) (err error) {
	var next store.StateVersion
	if !w.Delete {
		if next, err = describe(w.Data); err != nil {
			return err
		}
	}
	return s.store.Write(func(tx *store.Tx) error {
		held, err := s.lockOf(tx, w.LockID)
		if err != nil {
			return err
		}
		if held == nil && ifFree != nil {
			return ifFree
		}
		w := w // the transaction may run again
		w.Force = w.Force || held != nil && replacesOnPurpose(held.Info)
		if s.IsNode() {
			return s.writeNode(tx, w, next)
		}
		return s.writeNamed(tx, w, next)
	})
}

// replacesOnPurpose knows the commands that check lineage and serial, or ask,
// themselves. They tell a server nothing of -force.
func replacesOnPurpose(lock store.LockInfo) bool {
	return lock.Operation == "state-push" || lock.Operation == "migration destination state"
}

func (s Served) writeNamed(tx *store.Tx, w Write, next store.StateVersion) error {
	old, err := tx.NewestNamedState(s.Name)
	if err != nil || bytes.Equal(old, w.Data) {
		return err
	}
	if len(old) > 0 && !w.Delete && !w.Force {
		newest, err := describe(old)
		if err = errors.Join(err, advances(next, newest)); err != nil {
			return err
		}
	}
	return tx.AddNamedState(store.NamedState{Name: s.Name, Lineage: next.Lineage, Serial: next.Serial, Resources: next.Resources}, w.Data)
}

func (s Served) writeNode(tx *store.Tx, w Write, next store.StateVersion) error {
	newest, old, err := tx.NewestState(s.Owner.InstanceID)
	switch {
	case err != nil || bytes.Equal(old, w.Data):
		return err
	case w.Delete && !w.Force && (newest.Resources > 0 || Outputs(old).IsNull()):
		return ErrInUse
	case w.Delete:
		next = store.StateVersion{Lineage: newest.Lineage, Serial: newest.Serial + 1}
		lineage, _ := json.Marshal(next.Lineage) // strings always encode
		w.Data = fmt.Appendf(nil, `{"version": 4, "serial": %d, "lineage": %s, "outputs": {}, "resources": []}`, next.Serial, lineage)
	case old != nil && !w.Force:
		if err := advances(next, newest); err != nil {
			return err
		}
	}
	next.DeploymentID, next.NodeID, next.InstanceID = s.Owner.DeploymentID, s.Owner.NodeID, s.Owner.InstanceID
	if err := tx.AddState(next, w.Data); err != nil {
		return err
	}
	return tx.AddStateChange(store.StateChange{DeploymentID: s.Owner.DeploymentID, InstanceID: s.Owner.InstanceID, Outputs: Outputs(old)})
}

// advances also refuses an equal serial. Terraform raises it for each write to
// a server, so that means two writers who started from the same state.
func advances(next, newest store.StateVersion) error {
	if err := follows(next, newest); err != nil || next.Serial > newest.Serial {
		return err
	}
	return fmt.Errorf("%w: someone else has written serial %d already", ErrStale, next.Serial)
}

// Outputs returns a state's outputs as it has them, or null if it is encrypted.
func Outputs(data []byte) value.Value {
	var parts struct {
		Encryption string      `json:"encryption_version"`
		Outputs    value.Value `json:"outputs"`
	}
	if len(data) > 0 && (json.Unmarshal(data, &parts) != nil || parts.Encryption != "") {
		return value.Null()
	}
	return value.Merge(value.Map(), parts.Outputs)
}
