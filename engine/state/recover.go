package state

import (
	"cmp"
	"context"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Leftovers is a deployment's work directory on this machine, which no run is using.
type Leftovers struct {
	Store *store.Store
	Dir   string
	// Owners holds the instances by the names of their directories.
	Owners map[string]Owner
	Warn   func(string)
}

// Recover has the plugins deal with whatever a dead run left. It reports
// whether any of that belongs to no instance, and so may still be there.
func (l Leftovers) Recover(ctx context.Context, available []plugins.Plugin) (ownerless bool, err error) {
	recovery := plugins.Recovery{
		Dir: l.Dir,
		Keeper: func(name string) plugins.Keeper {
			if owner, known := l.Owners[name]; known {
				return NewKeeper(l.Store, owner)
			}
			ownerless = true
			return nil
		},
		Warn: func(name, message string) { l.Warn(cmp.Or(l.Owners[name].NodeID, name) + ": " + message) },
	}
	for _, plugin := range available {
		if plugin.Recover != nil && err == nil {
			err = plugin.Recover(ctx, recovery)
		}
	}
	return ownerless, err
}
