package workflow

import (
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// sighting is what reading states outside the store has found.
type sighting struct {
	// locations holds where each state that exists lives.
	locations map[*deploy.Instance]string
	// unread holds the instances whose state could not be read.
	unread deploy.Set
}

// Observe brings up to date, in memory, the runtime properties of the instances
// whose state someone else may have changed.
func Observe(r *run.Run, instances deploy.Set) error {
	_, err := newFlow(r).observe(instances)
	return err
}

// observe includes what the instances depend on, since a backend's settings can come from upstream.
func (f *flow) observe(instances deploy.Set) (sighting, error) {
	order := f.d.Graph((*deploy.Instance).Current)
	seen := sighting{locations: map[*deploy.Instance]string{}, unread: deploy.Reach(instances, order.Of).Where((*deploy.Instance).MayBeStale)}
	if len(seen.unread) == 0 || f.run.Options.DryRun && !f.run.Preview {
		return sighting{}, nil
	}
	var mu sync.Mutex
	look := func(s *run.Sequence) error {
		i := s.Instance
		result, err := s.Look(i.Current().Traits.ObserveTask, value.Null())
		if err != nil {
			return err
		}
		i.Update(func(facts *deploy.Facts) { facts.Observed = result.Exists })
		mu.Lock()
		defer mu.Unlock()
		if delete(seen.unread, i); result.Exists {
			seen.locations[i] = result.Returned.Text()
		}
		return nil
	}
	return seen, f.run.Aside(func() error { return f.graph("observe", f.tasks(order, only(seen.unread, look))) })
}

// upstreamOf returns what the instances depend on directly.
func (f *flow) upstreamOf(instances deploy.Set) deploy.Set {
	upstream := deploy.Set{}
	for i := range instances {
		for _, dependency := range f.d.Dependencies(i, i.Current()) {
			upstream[dependency] = true
		}
	}
	return upstream
}

// observeUpstream observes what a scope reads from outside itself.
func (f *flow) observeUpstream(scope deploy.Set) error {
	_, err := f.observe(f.upstreamOf(scope).Where(func(i *deploy.Instance) bool { return !scope[i] }))
	return err
}
