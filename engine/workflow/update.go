package workflow

import (
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

var (
	updateOperations = []string{
		lifecycle + "preupdate", lifecycle + "update", lifecycle + "postupdate",
		lifecycle + "update_config", lifecycle + "update_apply", lifecycle + "update_postapply",
	}
	// A node that maps none of these can change only by being reinstalled.
	inPlaceOperations = []string{lifecycle + "update", lifecycle + "update_config", lifecycle + "update_apply"}
	// What these are given shapes an installed node.
	shapingOperations = append([]string{
		lifecycle + "precreate", lifecycle + "create", lifecycle + "configure", lifecycle + "start", lifecycle + "poststart",
	}, updateOperations...)
)

// change is why an instance that cannot plan for itself needs updating.
type change struct {
	reason string
	links  []deploy.Link
}

func (f *flow) upstream(i *deploy.Instance) string {
	if i.Current().Traits.Previews() {
		return ""
	}
	return f.d.Upstream(i, shapingOperations, func(module *deploy.Instance) value.Value { return module.Facts().Runtime })
}

// findChanges decides which started instances have changed, and which of those need reinstalling.
func (c *converger) findChanges() error {
	candidates := c.scope.Where(func(i *deploy.Instance) bool { return started(i) && !i.Wanted.UpdatesItself() })
	for i := range candidates {
		c.changes[i] = change{reason: deploy.Difference(i.AsInstalled(), i.Wanted)}
	}
	// A preview runs no script, not even a check.
	if !c.run.Options.DryRun && !c.SkipDriftCheck {
		if err := c.each("check_drift", candidates.Where(checksDrift), true, c.askForDrift); err != nil {
			return err
		}
	}
	changed := candidates.Where(func(i *deploy.Instance) bool { return c.changes[i].reason != "" })
	for i := range changed {
		c.run.Note(i, func(report *run.NodeReport) { report.Reason = c.changes[i].reason })
		if c.ForceReinstall || !mapsAny(i.Wanted, inPlaceOperations...) {
			c.wantReinstall(i)
		}
	}
	if c.SkipHeal || c.run.Options.DryRun {
		return nil
	}
	changed = changed.Where(func(i *deploy.Instance) bool { return !c.toReinstall[i] })
	if err := c.examine(changed); err != nil {
		return err
	}
	beyondRepair, err := c.treat(changed.Where(func(i *deploy.Instance) bool { return isSick(i, false) }))
	for i := range beyondRepair {
		c.wantReinstall(i)
	}
	return err
}

func checksDrift(i *deploy.Instance) bool {
	return mapsAny(i.Wanted, checkDriftOperation) || slices.ContainsFunc(i.Wanted.Links(), func(link deploy.Link) bool {
		return deploy.Mapped(link.SourceOperations[checkLinkOperation]) || deploy.Mapped(link.TargetOperations[checkLinkOperation])
	})
}

// askForDrift lets a node's own check overrule the comparison.
func (c *converger) askForDrift(s *run.Sequence) error {
	found, err := findDrift(s)
	if run.Withheld(err) {
		return err
	}
	if err != nil {
		c.wantReinstall(s.Instance)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := change{reason: c.changes[s.Instance].reason, links: found.links}
	switch {
	case err != nil:
		known.reason = "its drift check failed"
	case found.nodeChecked && !found.node:
		known.reason = ""
	case found.node && known.reason == "":
		known.reason = "its drift check found changes"
	}
	c.changes[s.Instance] = known
	return nil
}

// wantReinstall reports whether the instance will be reinstalled in the next round.
func (c *converger) wantReinstall(i *deploy.Instance) bool {
	if c.SkipReinstall || hasState(i) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.toReinstall[i] = true
	return true
}

// updateWork is the part of an instance that is installed already.
func (c *converger) updateWork(i *deploy.Instance) work {
	if !c.scope[i] {
		return c.relinkWork(i)
	}
	found := c.changes[i]
	return func(s *run.Sequence) error {
		p := passage{Sequence: s, template: run.Call{View: i.Wanted, Converging: true, SkipUnchanged: c.OnlyChanged, Prune: c.Prune}}
		upstream := c.upstream(i)
		if found.reason == "" && upstream != i.Facts().Upstream && i.Facts().Upstream != "" {
			found.reason = "a value that it takes from a module changes"
		}
		if current, err := c.update(p, found.reason); err != nil || !current {
			return err
		}
		s.Update(func(facts *deploy.Facts) {
			facts.Move(i.Wanted)
			facts.Upstream = upstream
			if found.reason != "" {
				facts.System = facts.System.Without(driftProperty)
			}
			if !i.Wanted.Traits.Previews() {
				facts.System = facts.System.Without(deploy.DriftProperty)
			}
		})
		if err := p.links(relationship+"update", found.links); err != nil {
			return err
		}
		return c.establishMissing(p)
	}
}

// update reports whether the instance now is as it is wanted.
func (c *converger) update(p passage, reason string) (current bool, err error) {
	i := p.Instance
	switch {
	case i.Wanted.UpdatesItself():
		return true, p.updateModule()
	case reason == "":
		return true, nil
	}
	inPlace := mapsAny(i.Wanted, inPlaceOperations...)
	if inPlace && !c.run.ExpectsOperations(i) {
		return false, run.Unexpected("update " + i.NodeID)
	}
	p.Conclude(run.Change, reason)
	if inPlace {
		if err = p.operations(updateOperations...); err == nil || run.Withheld(err) {
			return true, err
		}
	}
	if c.wantReinstall(i) {
		return false, run.ErrDeferred
	}
	if !inPlace {
		c.run.Skip(i, reason+", but reinstalling was turned off")
	}
	return false, err
}

// updateModule runs the update operation, which knows for itself whether there
// is anything to do. The operations around it run only if its definition moved.
func (p passage) updateModule() error {
	if p.Finished(p.call(lifecycle + "start")) {
		return nil // this very execution installed it, before it was resumed
	}
	if deploy.Difference(p.Instance.AsInstalled(), p.Instance.Wanted) == "" {
		return p.operations(lifecycle + "update")
	}
	return p.operations(updateOperations...)
}

// relinkWork links an instance outside the scope to targets that were reinstalled.
func (c *converger) relinkWork(i *deploy.Instance) work {
	if !wanted(i) || !started(i) || len(i.Facts().Unlinked) == 0 || i.AsInstalled().Definition != i.Wanted.Definition {
		return nil
	}
	return func(s *run.Sequence) error {
		return c.establishMissing(passage{Sequence: s, template: run.Call{View: i.Wanted}})
	}
}

func (c *converger) establishMissing(p passage) error {
	unlinked := p.Instance.Facts().IsUnlinked()
	missing := slices.DeleteFunc(p.template.View.Links(), func(link deploy.Link) bool {
		return !unlinked(link) || !started(c.d.Instance(link.TargetID))
	})
	c.concludeRelinking(p, establish, missing)
	return p.relink(establish, missing)
}
