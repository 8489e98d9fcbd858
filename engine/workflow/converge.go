package workflow

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// Convergence says how a deployment is brought to its definition. It serves
// apply and update and, in a preview, plan.
type Convergence struct {
	Filter         Filter `json:"filter"`
	WithDependents bool   `json:"with_dependents,omitempty"`
	Since          *Since `json:"since,omitempty"`
	// OnlyChanged passes over the nodes whose record matches.
	OnlyChanged bool `json:"only_changed,omitempty"`
	// Prune removes the instances that have left the blueprint.
	Prune bool `json:"prune,omitempty"`
	// Heirs, if set, finds the other deployments' nodes that may have taken over from those that have left.
	Heirs Heirs `json:"-"`
	// OnlyAdded installs just what an update has added, not all that is missing.
	OnlyAdded bool `json:"only_added,omitempty"`

	SkipInstall    bool     `json:"skip_install,omitempty"`
	SkipReinstall  bool     `json:"skip_reinstall,omitempty"`
	SkipDriftCheck bool     `json:"skip_drift_check,omitempty"`
	SkipHeal       bool     `json:"skip_heal,omitempty"`
	IgnoreFailure  bool     `json:"ignore_failure,omitempty"`
	ForceReinstall bool     `json:"force_reinstall,omitempty"`
	Reinstall      []string `json:"reinstall,omitempty"`
}

// converger is a convergence under way.
type converger struct {
	*flow
	Convergence
	// scope holds the wanted instances that may be touched.
	scope deploy.Set
	// spots is [flow.spotsWithChildren], found at most once.
	spots func() ([]deploy.Spot, error)

	mu sync.Mutex // guards the fields below while a graph runs
	// changes holds what was found of the instances that cannot plan for themselves.
	changes map[*deploy.Instance]change
	// toReinstall waits for the next round; settled has had its turn.
	toReinstall, settled deploy.Set
}

// Converge stores the run's deployment as it is in memory, and brings the
// instances to it. If it fails, running it again carries on.
func Converge(r *run.Run, how Convergence) error {
	c := &converger{
		flow: newFlow(r), Convergence: how,
		changes: map[*deploy.Instance]change{}, toReinstall: deploy.Set{}, settled: deploy.Set{},
	}
	c.converging, c.spots = true, sync.OnceValues(c.spotsWithChildren)
	leaving, err := c.choose()
	if err != nil {
		return err
	}
	if err := r.SaveDeployment(); err != nil {
		return err
	}
	if err := c.findChanges(); err != nil {
		return err
	}
	if err := c.unlinkRemoved(); err != nil {
		return err
	}
	early := c.removableEarly(leaving)
	errs := []error{c.prune(early)}
	if !errors.Is(errs[0], run.ErrCancelled) {
		errs = append(errs, c.rounds(), c.prune(leaving.Where(func(i *deploy.Instance) bool { return !early[i] })))
	}
	if err := errors.Join(errs...); errors.Is(err, run.ErrCancelled) {
		errs = []error{run.ErrCancelled}
	}
	return errors.Join(append(errs, c.forgetRemoved())...)
}

// choose sets the scope, reports what is outside it, and returns the instances to remove.
func (c *converger) choose() (leaving deploy.Set, err error) {
	affected := c.affected()
	if err := c.findRemains(affected); err != nil {
		return nil, err
	}
	if err := c.handOver(); err != nil {
		return nil, err
	}
	selected, err := c.Filter.Select(c.d)
	if err != nil {
		return nil, err
	}
	if c.WithDependents {
		selected = deploy.Reach(selected, c.d.Graph((*deploy.Instance).Current).Reversed().Of)
	}
	c.scope, leaving = deploy.Set{}, deploy.Set{}
	for _, i := range c.d.Instances {
		if reason := c.passedOver(i, selected, affected); reason != "" {
			c.run.Skip(i, reason)
			c.run.Note(i, func(report *run.NodeReport) { report.Left = !wanted(i) })
		} else if c.run.Note(i, func(*run.NodeReport) {}); wanted(i) {
			c.scope[i] = true
			c.noteRenaming(i)
		} else {
			leaving[i] = true
		}
	}
	if err := c.checkChoice(leaving); err != nil {
		for i := range c.d.Where(func(i *deploy.Instance) bool { return c.scope[i] || leaving[i] }) {
			c.run.Skip(i, "the run did not get that far")
		}
		return nil, err
	}
	if !c.run.Preview {
		return leaving, nil
	}
	for i := range c.d.Where(func(i *deploy.Instance) bool { return !c.scope[i] && !installed(i) && !i.Facts().Observed }) {
		c.run.Update(i, func(facts *deploy.Facts) { facts.Runtime = run.Unforeseeable() })
	}
	return leaving, nil
}

func (c *converger) noteRenaming(i *deploy.Instance) {
	if was := i.AsInstalled().Node.ID; was == i.Wanted.Node.RenamedFrom {
		c.run.Note(i, func(report *run.NodeReport) { report.Notes = append(report.Notes, "renamed from "+was) })
	}
}

// checkChoice makes the refusals that must come before anything is touched.
func (c *converger) checkChoice(leaving deploy.Set) error {
	if err := c.chooseReinstalls(); err != nil {
		return err
	}
	if err := c.checkUnknownChildren(); err != nil {
		return err
	}
	if c.Prune {
		if err := c.checkLeaving(leaving); err != nil {
			return err
		}
	} else if err := c.refuseOrphans(); err != nil {
		return err
	}
	// A preview goes on without prerequisites, whose values are then unknown.
	check := c.checkPrerequisites
	if c.run.Preview {
		check = c.observeUpstream
	}
	if err := check(c.scope); err != nil {
		return err
	}
	return c.refuseMovedStates()
}

func (c *converger) passedOver(i *deploy.Instance, selected, affected deploy.Set) (reason string) {
	switch {
	case !selected[i]:
		return "it is not among the chosen nodes"
	case !affected[i]:
		return "it has not changed since " + c.Since.Label
	case !wanted(i) && !c.Prune && protected(i):
		return "it has left the blueprint, but is protected"
	case !wanted(i) && !c.Prune && !c.run.Preview:
		return "it has left the blueprint; terrace apply --prune removes it"
	case !wanted(i) || started(i):
		return ""
	case c.SkipInstall:
		return "installing was turned off"
	case c.OnlyAdded && !i.Facts().Pending:
		return "it is not installed; run the install workflow"
	}
	return ""
}

func (c *converger) chooseReinstalls() error {
	if len(c.Reinstall) == 0 {
		return nil
	}
	named, err := Filter{InstanceIDs: c.Reinstall}.Select(c.d)
	if err != nil {
		return err
	}
	c.toReinstall = c.withReplaceableContents(named.Where(wanted))
	return c.refuseProtected(c.toReinstall)
}

// unlinkRemoved undoes the relationships that the blueprint no longer has.
func (c *converger) unlinkRemoved() error {
	return c.backward("unlink", func(i *deploy.Instance) work {
		facts := i.Facts()
		if !c.scope[i] || !started(i) || facts.Applied.Definition == i.Wanted.Definition {
			return nil
		}
		kept := map[string]bool{}
		for _, link := range i.Wanted.Links() {
			kept[link.Key()] = true
		}
		removed := slices.DeleteFunc(facts.Linked(), func(link deploy.Link) bool { return kept[link.Key()] })
		if len(removed) == 0 {
			return nil
		}
		return func(s *run.Sequence) error {
			p := passage{Sequence: s, template: run.Call{View: facts.Applied, Removal: true, IgnoreFailure: c.IgnoreFailure}}
			c.concludeRelinking(p, unlink, removed)
			return p.relink(unlink, removed)
		}
	})
}

func (c *converger) concludeRelinking(p passage, operation string, links []deploy.Link) {
	if slices.ContainsFunc(links, func(link deploy.Link) bool { return len(p.linkCalls(operation, link)) > 0 }) {
		p.Conclude(run.Change, "its relationships change")
	}
}

// rounds converges the scope in dependency order. A node that turns out to need
// reinstalling holds back its dependents until the next round has done that.
func (c *converger) rounds() error {
	var errs []error
	for {
		if err := c.removeForReinstall(); errors.Is(err, run.ErrCancelled) {
			return err
		} else if err != nil {
			errs = append(errs, err)
		}
		missing := c.scope.Where(func(i *deploy.Instance) bool { return !started(i) && !c.settled[i] })
		tasks := c.installTasks(missing, run.Call{Converging: true}, c.updateWork)
		c.settleAfter(tasks)
		err := c.graph("converge", tasks)
		if errs = append(errs, err); len(c.toReinstall) == 0 || errors.Is(err, run.ErrCancelled) {
			return errors.Join(errs...)
		}
	}
}

// settleAfter makes each instance's work happen in one round only. In later
// rounds, one that failed just goes on blocking its dependents.
func (c *converger) settleAfter(tasks []run.Task) {
	for at, task := range tasks {
		i := task.Instance
		switch succeeded, done := c.settled[i]; {
		case done && succeeded:
			tasks[at].Work = nil
		case done:
			tasks[at].Work = func(*run.Sequence) error { return run.ErrDeferred }
		case task.Work != nil:
			tasks[at].Work = func(s *run.Sequence) error {
				err := c.attend(s, task.Work)
				c.mu.Lock()
				defer c.mu.Unlock()
				if !c.toReinstall[i] && (err != nil || started(i)) {
					c.settled[i] = err == nil
				}
				return err
			}
		}
	}
}

// attend does an instance's work. A failure still turns its protection off, or
// a broken module could never be removed; a no from a person or a guard does not.
func (c *converger) attend(s *run.Sequence, do work) error {
	i := s.Instance
	if !started(i) && !i.Wanted.Traits.Previews() && mapsAny(i.Wanted, shapingOperations...) && !c.run.ExpectsNode(i) {
		return run.Unexpected("install " + i.NodeID)
	}
	err := do(s)
	if _, refused := errors.AsType[*run.GuardError](err); !refused && !run.Withheld(err) {
		liftProtection(s)
	}
	return err
}

func liftProtection(s *run.Sequence) {
	if i := s.Instance; i.Facts().Protected && !i.Wanted.Node.Guards.Protect {
		s.Run.Note(i, func(report *run.NodeReport) { report.Notes = append(report.Notes, "its protection is turned off") })
		s.Update(func(facts *deploy.Facts) { facts.Protected = false })
	}
}

func (c *converger) removeForReinstall() error {
	subset := c.withReplaceableContents(c.toReinstall)
	if c.toReinstall = (deploy.Set{}); len(subset) == 0 {
		return nil
	}
	maps.Copy(c.scope, subset)
	err := c.refuseProtected(subset)
	if err == nil {
		err = c.confirmUnplanned(subset, "Uninstall these nodes, to install them again with their changes?")
	}
	if err == nil {
		for i := range subset {
			c.run.Update(i, func(facts *deploy.Facts) { facts.Pending = true })
		}
		err = c.uninstallSubset(subset, removal{ignoreFailure: c.IgnoreFailure, reason: "it is reinstalled"})
	}
	// Those that pointed at a removed instance have to link to it again.
	maps.DeleteFunc(c.settled, func(i *deploy.Instance, succeeded bool) bool {
		return subset[i] || succeeded && len(i.Facts().Unlinked) > 0
	})
	for i := range subset.Where(installed) {
		c.settled[i] = false
	}
	return err
}
