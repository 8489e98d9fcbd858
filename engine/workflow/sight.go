package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// Sight is what a deployment's backends hold, its components' too.
type Sight struct {
	Found []plugins.Sighting
	// Untold says of which nodes' states it could not be told where they are, and why.
	Untold error
	// Whole is set if the states show every node to be installed that has anything to install.
	Whole bool
}

// Survey reads every state of the deployment that lies outside the store.
func Survey(r *run.Run) (Sight, error) {
	f := newFlow(r)
	seen, err := f.locate(f.d.Where((*deploy.Instance).MayBeStale))
	var sight Sight
	for _, i := range f.d.Instances {
		sight.Found, sight.Untold = append(sight.Found, seen[i].found...), errors.Join(sight.Untold, seen[i].untold)
	}
	missing := f.d.Where(func(i *deploy.Instance) bool {
		return wanted(i) && !i.Facts().Observed && (hasState(i) || mapsAny(i.Wanted, shapingOperations...))
	})
	sight.Whole = len(sight.Found) > 0 && len(missing) == 0
	return sight, err
}

// glimpse is what has been seen of one instance's states, and why there may be more.
type glimpse struct {
	found  []plugins.Sighting
	untold error
}

// locate observes instances, stale or not. It fails only if it is stopped.
func (f *flow) locate(instances deploy.Set) (map[*deploy.Instance]glimpse, error) {
	// An upstream that cannot be read matters only if it leaves a backend's setting unknown.
	if err := f.observeUpstream(instances); run.Withheld(err) {
		return nil, err
	}
	var mu sync.Mutex
	seen := map[*deploy.Instance]glimpse{}
	_, err := f.search(instances, func(s *run.Sequence) (bool, error) {
		how := plugins.AsWanted
		if !wanted(s.Instance) {
			how = plugins.AsStored
		}
		result, err := observeState(s, how)
		if err == nil && result.Skipped != "" {
			err = errors.New(result.Skipped)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", s.Instance.NodeID, err)
		}
		mu.Lock()
		defer mu.Unlock()
		seen[s.Instance] = glimpse{sightings(s.Instance, result), err}
		return false, err
	})
	return seen, err
}

// sightings gives the answer of a module, and that of a node which holds some, one shape.
func sightings(i *deploy.Instance, result plugins.Result) []plugins.Sighting {
	found := slices.Clone(result.Held)
	if location := result.Returned.Text(); location != "" {
		found = append(found, plugins.Sighting{Location: location, Exists: result.Exists})
	}
	for at, one := range found {
		found[at].Path, found[at].Leaving = strings.TrimSuffix(i.NodeID+"/"+one.Path, "/"), one.Leaving || !wanted(i)
	}
	return found
}
