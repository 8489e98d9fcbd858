package workflow

import (
	"errors"
	"fmt"
	"sync"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

var errTakesNoFilter = errors.New("this workflow takes no --where")

func (f *flow) heal() error {
	scope, err := f.healScope()
	if err != nil {
		return err
	}
	if diagnosis := f.parameter("diagnose_value"); !diagnosis.IsEmpty() {
		f.run.Announce("diagnosis: %s", diagnosis.Masked().PythonText())
	}
	ignoreFailure := f.flag("ignore_failure", true)
	if f.flag("force_reinstall", false) {
		return f.reinstallSubset(scope, ignoreFailure)
	}
	// A resume finishes the reinstall that was begun. Only nodes with state can then still be owed a heal.
	replaced := f.recall("reinstall").Where(wanted)
	beyondRepair, err := f.repair(scope.Where(func(i *deploy.Instance) bool {
		return hasState(i) && installed(i) || !hasState(i) && len(replaced) == 0
	}))
	if len(beyondRepair)+len(replaced) == 0 || run.Withheld(err) {
		return err
	}
	if len(replaced) == 0 {
		replaced = f.d.WithContents(beyondRepair).Where(replaceable)
		if saveErr := f.remember("reinstall", replaced); saveErr != nil {
			return errors.Join(err, saveErr)
		}
	}
	return errors.Join(err, f.reinstallSubset(replaced, ignoreFailure))
}

// repair checks and heals in place, and returns the instances that are to be reinstalled instead.
func (f *flow) repair(scope deploy.Set) (deploy.Set, error) {
	if f.flag("check_status", true) {
		if err := f.examine(scope); err != nil {
			return nil, err
		}
	}
	targeted, mayReinstall := !f.parameter("node_instance_id").IsEmpty(), f.flag("allow_reinstall", true)
	sick := scope.Where(func(i *deploy.Instance) bool { return isSick(i, targeted) })
	incurable := sick.Where(cannotHeal)
	if len(incurable) > 0 && !mayReinstall {
		return nil, errNeedsReinstall(incurable)
	}
	// What goes with its container is not healed first.
	doomed := f.d.WithContents(incurable.Where(replaceable)).Where(replaceable)
	beyondRepair, err := f.treat(sick.Where(func(i *deploy.Instance) bool { return incurable[i] || !doomed[i] }))
	if len(beyondRepair) > 0 && !mayReinstall {
		return nil, errors.Join(err, errNeedsReinstall(beyondRepair))
	}
	return beyondRepair, err
}

func replaceable(i *deploy.Instance) bool { return wanted(i) && !hasState(i) }

func errNeedsReinstall(instances deploy.Set) error {
	return fmt.Errorf("%s can be healed only by reinstalling, and allow_reinstall is false", nodeIDs(instances))
}

func (f *flow) healScope() (deploy.Set, error) {
	if f.narrowed() {
		return nil, errTakesNoFilter
	}
	named, err := Filter{InstanceIDs: f.names("node_instance_id")}.Select(f.d)
	if err != nil {
		return nil, err
	}
	roots := deploy.Set{}
	for i := range named {
		if host := f.d.Instance(i.Current().Place.Host); host != nil {
			i = host
		}
		roots[i] = true
	}
	return f.d.WithContents(roots).Where(wanted), nil
}

// withReplaceableContents adds what is installed in the instances, but never a node with state.
func (f *flow) withReplaceableContents(containers deploy.Set) deploy.Set {
	return f.d.WithContents(containers).Where(func(i *deploy.Instance) bool {
		return containers[i] || replaceable(i) && installed(i)
	})
}

// examine checks statuses. A failed check is a finding, not a failure.
func (f *flow) examine(scope deploy.Set) error {
	return f.each("check_status", scope.Where(checksStatus), false, func(s *run.Sequence) error {
		if _, err := check(s, checkStatusOperation, statusProperty); run.Withheld(err) {
			return err
		}
		return nil
	})
}

func isSick(i *deploy.Instance, unlessProvenWell bool) bool {
	ok := i.Facts().System.Get(statusProperty, "ok")
	if ok.IsNull() {
		return unlessProvenWell
	}
	return !ok.IsTrue()
}

func cannotHeal(i *deploy.Instance) bool { return !mapsAny(i.Current(), lifecycle+"heal") }

// treat runs the heal operations, and returns the instances that need reinstalling
// instead. For a node with state there is no such way out: its failure stands.
func (f *flow) treat(sick deploy.Set) (deploy.Set, error) {
	var mu sync.Mutex
	beyondRepair := deploy.Set{}
	err := f.each("heal", sick, true, func(s *run.Sequence) error {
		i := s.Instance
		err := errors.New("it is unhealthy and has no heal operation; only the reinstall workflow replaces it")
		if !cannotHeal(i) {
			p := passage{Sequence: s, template: run.Call{View: i.Current()}}
			err = p.operations(lifecycle+"preheal", lifecycle+"heal", lifecycle+"postheal")
		}
		if err != nil && (hasState(i) || run.Withheld(err)) {
			return err
		}
		if err == nil {
			s.Update(func(facts *deploy.Facts) { facts.System = facts.System.Without(statusProperty) })
			s.Conclude(run.Change, "healed")
			return nil
		}
		s.Conclude("", "it needs reinstalling")
		mu.Lock()
		defer mu.Unlock()
		beyondRepair[i] = true
		return nil
	})
	return beyondRepair, err
}
