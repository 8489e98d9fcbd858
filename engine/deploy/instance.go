package deploy

import (
	"slices"
	"sync"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

// State is how far an instance has come in its life.
type State string

// The states, in the order of an install and then of an uninstall.
const (
	Uninitialized State = "uninitialized"
	Initializing  State = "initializing"
	Creating      State = "creating"
	Created       State = "created"
	Configuring   State = "configuring"
	Configured    State = "configured"
	Starting      State = "starting"
	Started       State = "started"
	Stopping      State = "stopping"
	Stopped       State = "stopped"
	Deleting      State = "deleting"
	Deleted       State = "deleted"
)

// Absent reports whether the state says that nothing is installed.
func (s State) Absent() bool { return s == Uninitialized || s == Deleted }

// DriftProperty is the system property that holds the outcome of a drift check, until the next apply.
const DriftProperty = "drift"

// View is an instance as one definition has it. It never changes.
type View struct {
	Definition *Definition
	Node       *blueprint.Node
	Place      blueprint.Instance
	Traits     Traits
}

// Link is one relationship of a view, to one instance.
type Link struct {
	*blueprint.Relationship
	TargetID string
}

// Key identifies a link across definitions.
func (l Link) Key() string { return l.Type + " " + l.TargetID }

// Links returns the view's links in declared order.
func (v *View) Links() []Link {
	links := make([]Link, len(v.Place.Links))
	for at, link := range v.Place.Links {
		links[at] = Link{v.Node.Relationships[link.Relationship], link.Target}
	}
	return links
}

// Facts are the parts of an instance that workflows change.
type Facts struct {
	State           State
	Runtime, System value.Value
	// Applied is what the instance was last installed or updated as, or nil.
	Applied *View
	// Unlinked holds the keys of those of Applied's links that are not established.
	Unlinked []string
	// Upstream is the digest of what a node without state took from modules when applied.
	Upstream string
	// Protected is turned on by any definition that asks, and off only by an apply.
	Protected bool
	// Pending marks an instance that an update has yet to install.
	Pending bool
	// Live is set while a plugin's record says that real resources may exist.
	Live bool
	// Shared is set if the instance's state lives where others can change it.
	Shared bool
	// Unrecorded marks a module that has left the blueprint, and that only someone else applied.
	Unrecorded bool

	// Observed is set once this run has found resources in a state outside the store. It is not stored.
	Observed bool
	// Location says where that state is. It is not stored either.
	Location string
	// Frozen, if set, stands in for the node's properties in this run.
	Frozen *value.Value
	// Former, if set, is the module as of the earlier definition that this run compares with.
	Former *View
}

// Installed reports whether there is anything to uninstall.
func (f Facts) Installed() bool { return f.Live || !f.State.Absent() }

// Linked returns the links that are established.
func (f Facts) Linked() []Link {
	if f.Applied == nil {
		return nil
	}
	return slices.DeleteFunc(f.Applied.Links(), f.IsUnlinked())
}

// IsUnlinked returns a test of whether a link is among Unlinked.
func (f Facts) IsUnlinked() func(Link) bool {
	keys := make(map[string]bool, len(f.Unlinked))
	for _, key := range f.Unlinked {
		keys[key] = true
	}
	return func(link Link) bool { return keys[link.Key()] }
}

// Move makes a view the applied one. The links that it adds are not established yet.
func (f *Facts) Move(to *View) {
	linked := map[string]bool{}
	for _, link := range f.Linked() {
		linked[link.Key()] = true
	}
	f.Applied, f.Unlinked = to, nil
	for _, link := range to.Links() {
		if !linked[link.Key()] {
			f.Unlinked = append(f.Unlinked, link.Key())
		}
	}
}

// SetLinked records that links have been established or undone.
func (f *Facts) SetLinked(links []Link, linked bool) {
	keys := make(map[string]bool, len(links))
	for _, link := range links {
		keys[link.Key()] = true
	}
	f.Unlinked = slices.DeleteFunc(slices.Clone(f.Unlinked), func(key string) bool { return keys[key] })
	if linked {
		return
	}
	for _, link := range links {
		f.Unlinked = append(f.Unlinked, link.Key())
	}
}

// Instance is a node instance. Its fields change only between graphs, and its facts at any time.
type Instance struct {
	ID string
	// NodeID is ahead of the views after a rename, until a blueprint has the new id.
	NodeID string
	// Slot names the instance's work directory, and survives a rename.
	Slot string
	// Wanted is nil once the instance has left the blueprint.
	Wanted *View

	mu    sync.Mutex
	facts Facts
}

// Facts returns the instance's facts as they are now.
func (i *Instance) Facts() Facts {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.facts
}

// Update changes the instance's facts in memory; [Deployment.SaveInstances] stores them.
func (i *Instance) Update(change func(*Facts)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.facts)
}

// Current is the view for all work but removal: the wanted one, if there is one.
func (i *Instance) Current() *View {
	if i.Wanted != nil {
		return i.Wanted
	}
	return i.Facts().Applied
}

// MayBeStale reports whether the instance may have a state of which the store has an old picture, or none.
func (i *Instance) MayBeStale() bool {
	facts := i.Facts()
	return i.Current().Traits.ObserveTask != "" && !facts.Observed && (facts.Shared || !facts.Live || i.HasChild())
}

// AsInstalled is the view for removal: the applied one, if there is one.
func (i *Instance) AsInstalled() *View {
	if applied := i.Facts().Applied; applied != nil {
		return applied
	}
	return i.Wanted
}
