package workflow

import (
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// Task runs a plugin's task on one instance that the plugin keeps state for, and returns its value.
// A task that applies the instance's configuration needs its upstream's values as they are now.
func Task(r *run.Run, i *deploy.Instance, task string, inputs value.Value, applies bool) (returned value.Value, err error) {
	f := newFlow(r)
	// The task may be what mends a backend, so an upstream that cannot be read leaves the stored values in force.
	if err := f.observeUpstream(deploy.Set{i: true}); run.Withheld(err) || err != nil && applies {
		return returned, err
	} else if err != nil {
		r.Warn("using stored values for what could not be read: " + err.Error())
	}
	err = f.each("task", deploy.Set{i: true}, false, func(s *run.Sequence) error {
		result, err := s.Call(run.OwnTask(i.Current(), task, inputs))
		returned = result.Returned
		return err
	})
	return returned, err
}

// Look runs a task that only reads on one instance of each chosen module, and returns its values by node.
func Look(r *run.Run, filter Filter, task string, inputs value.Value, alone bool) (map[string]value.Value, error) {
	f := newFlow(r)
	selected, err := filter.Select(f.d)
	if err != nil {
		return nil, err
	}
	returned, modules := map[string]value.Value{}, deploy.Set{}
	for _, i := range f.d.Instances {
		if _, seen := returned[i.NodeID]; selected[i] && wanted(i) && i.Wanted.Traits.ObserveTask != "" && !i.HasChild() && !seen {
			returned[i.NodeID], modules[i] = value.Null(), true
		}
	}
	if _, err := f.observe(f.upstreamOf(modules).Where(func(*deploy.Instance) bool { return !alone })); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	return returned, f.each("task", modules, false, func(s *run.Sequence) error {
		result, err := s.Look(s.Instance.Current(), task, inputs)
		mu.Lock()
		defer mu.Unlock()
		returned[s.Instance.NodeID] = result.Returned
		return err
	})
}
