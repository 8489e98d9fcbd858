package workflow

import (
	"sync"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// Observe brings up to date, in memory, the runtime properties of the instances
// whose state someone else may have changed.
func Observe(r *run.Run, instances deploy.Set) error {
	_, err := newFlow(r).observe(instances)
	return err
}

func observeState(s *run.Sequence, how plugins.Observation) (plugins.Result, error) {
	result, err := readState(s, s.Instance.Current(), how)
	if err == nil {
		s.Instance.Update(func(facts *deploy.Facts) { facts.Observed, facts.Location = result.Exists, result.Returned.Text() })
	}
	return result, err
}

// observe includes what the instances depend on, since a backend's settings can come from upstream.
// It returns those whose state could not be read.
func (f *flow) observe(instances deploy.Set) (unread deploy.Set, err error) {
	order := f.d.Graph((*deploy.Instance).Current)
	unread = deploy.Reach(instances, order.Of).Where((*deploy.Instance).MayBeStale)
	if len(unread) == 0 || f.run.Options.DryRun && !f.run.Preview {
		return nil, nil
	}
	var mu sync.Mutex
	look := func(s *run.Sequence) error {
		if _, err := observeState(s, plugins.ForValues); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		delete(unread, s.Instance)
		return nil
	}
	return unread, f.run.Aside(func() error { return f.graph("observe", f.tasks(order, only(unread, look))) })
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

// stateOwners returns the wanted instances in whose backends resources have been observed, by location.
func (f *flow) stateOwners() map[string]*deploy.Instance {
	owners := map[string]*deploy.Instance{}
	for i := range f.d.Where(func(i *deploy.Instance) bool { return wanted(i) && i.Facts().Observed && !i.HasChild() }) {
		owners[i.Facts().Location] = i
	}
	return owners
}

func appliedElsewhere(i *deploy.Instance) bool { return i.Facts().Observed && !i.Facts().Live }

// search returns the instances that pass a test of their backends. It serves guards that
// must not stand in the way of mending a backend, so one that cannot be read does not pass.
func (f *flow) search(instances deploy.Set, test func(*run.Sequence) (bool, error)) (deploy.Set, error) {
	found := deploy.Set{}
	if len(instances) == 0 || f.run.Options.DryRun && !f.run.Preview {
		return found, nil
	}
	var mu sync.Mutex
	err := f.run.Aside(func() error {
		return f.each("search", instances, true, func(s *run.Sequence) error {
			passed, err := test(s)
			if run.Withheld(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if passed && err == nil {
				found[s.Instance] = true
			}
			return nil
		})
	})
	return found, err
}

// readState looks at an instance's backend as a view has it. The result returns the backend's location, if that is known.
func readState(s *run.Sequence, view *deploy.View, how plugins.Observation) (plugins.Result, error) {
	return s.Look(view, view.Traits.ObserveTask, how.Inputs())
}
