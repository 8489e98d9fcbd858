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
	ignoreFailure, mayReinstall := f.flag("ignore_failure", true), f.flag("allow_reinstall", true)
	if f.flag("force_reinstall", false) {
		return f.reinstallSubset(scope, ignoreFailure)
	}
	scope = scope.Where(installed)
	if f.flag("check_status", true) {
		if err := f.examine(scope); err != nil {
			return err
		}
	}
	targeted := !f.parameter("node_instance_id").IsEmpty()
	sick := scope.Where(func(i *deploy.Instance) bool { return isSick(i, targeted) })
	if incurable := sick.Where(cannotHeal); len(incurable) > 0 && !mayReinstall {
		return errNeedsReinstall(incurable)
	}
	beyondRepair, err := f.treat(sick)
	if len(beyondRepair) == 0 || run.Withheld(err) {
		return err
	}
	if !mayReinstall {
		return errors.Join(err, errNeedsReinstall(beyondRepair))
	}
	return errors.Join(err, f.reinstallSubset(f.withReplaceableContents(beyondRepair), ignoreFailure))
}

func errNeedsReinstall(instances deploy.Set) error {
	return fmt.Errorf("%s can be healed only by reinstalling, and allow_reinstall is false", nodeIDs(instances))
}

func (f *flow) healScope() (deploy.Set, error) {
	if f.request.Where != "" {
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

// withReplaceableContents adds what the instances contain, but never a node with state.
func (f *flow) withReplaceableContents(containers deploy.Set) deploy.Set {
	return f.d.WithContents(containers).Where(func(i *deploy.Instance) bool {
		return containers[i] || wanted(i) && installed(i) && !hasState(i)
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
		s.Update(func(facts *deploy.Facts) { facts.System = facts.System.Without(statusProperty) })
		if err == nil {
			s.Conclude(run.Change, "healed")
			return nil
		}
		s.Conclude("", "reinstalled to heal it")
		mu.Lock()
		defer mu.Unlock()
		beyondRepair[i] = true
		return nil
	})
	return beyondRepair, err
}
