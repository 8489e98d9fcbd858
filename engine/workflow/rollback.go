package workflow

import (
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// rollback undoes the operation that each instance was caught in.
func (f *flow) rollback() error {
	selected, err := f.selected()
	if err != nil {
		return err
	}
	caught := selected.Where(func(i *deploy.Instance) bool { return i.Facts().State == deploy.Starting || halfMade(i) })
	err = f.backward("rollback", func(i *deploy.Instance) work {
		if !caught[i] {
			return f.unlinkFrom(i, caught)
		}
		return rollBack
	})
	if err != nil || !f.flag("full_rollback", false) {
		return err
	}
	if err := f.refuseIfNeeded(); err != nil {
		return err
	}
	return f.uninstallSubset(f.d.Where(func(*deploy.Instance) bool { return true }), removal{})
}

// halfMade leaves out a module that has resources, since deleting it is more than undoing a step.
func halfMade(i *deploy.Instance) bool {
	facts := i.Facts()
	return (facts.State == deploy.Creating || facts.State == deploy.Configuring) && !facts.Live
}

func rollBack(s *run.Sequence) error {
	was := s.Instance.Facts().State
	stages, back := deleteStages, deploy.Uninitialized
	if was == deploy.Starting {
		stages, back = stopStages, deploy.Configured
	}
	p := passage{Sequence: s, was: was, template: run.Call{View: s.Instance.AsInstalled(), Removal: true, IgnoreFailure: true}}
	if err := p.through(stages); err != nil {
		return err
	}
	s.Update(setState(back))
	s.Conclude(run.Change, "rolled back to "+string(back))
	return nil
}
