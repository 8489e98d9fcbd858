package workflow

import (
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// Adopt stores the run's deployment, and takes over what its modules point to. It applies nothing.
func Adopt(r *run.Run, filter Filter) error {
	f := newFlow(r)
	selected, err := filter.Select(f.d)
	if err != nil {
		return err
	}
	selected = selected.Where(wanted)
	if err := f.observeUpstream(selected); err != nil {
		return err
	}
	if err := r.SaveDeployment(); err != nil {
		return err
	}
	return f.each("adopt", selected, true, adopt)
}

func adopt(s *run.Sequence) error {
	i := s.Instance
	switch task := i.Wanted.Traits.AdoptTask; {
	case task != "":
		result, err := s.Call(run.OwnTask(i.Wanted, task, value.Null()))
		if err != nil {
			return err
		}
		if result.Skipped != "" {
			return passOver(s)
		}
		s.Conclude(run.Adopted, "")
	case started(i):
		return nil
	case mapsAny(i.Wanted, shapingOperations...):
		return passOver(s)
	}
	s.Update(func(facts *deploy.Facts) {
		facts.State, facts.Applied, facts.Unlinked, facts.Pending = deploy.Started, i.Wanted, nil, false
	})
	return nil
}

// passOver leaves the instance pending, since a child is only ever updated once its component is adopted.
func passOver(s *run.Sequence) error {
	s.Run.Skip(s.Instance, "it has no state to adopt; terrace apply installs it")
	s.Update(func(facts *deploy.Facts) { facts.Pending = facts.State != deploy.Started })
	return nil
}
