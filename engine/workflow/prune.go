package workflow

import (
	"errors"
	"fmt"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// checkLeaving refuses a removal before anything has run.
func (c *converger) checkLeaving(leaving deploy.Set) error {
	if err := c.refuseProtected(leaving); err != nil {
		return err
	}
	if err := c.checkLeavingChildren(leaving); err != nil {
		return err
	}
	shared := leaving.Where(func(i *deploy.Instance) bool { return i.Facts().Shared && i.Facts().Live })
	if len(shared) == 0 {
		return nil
	}
	// A node that is new to this store may point to the very state that would be destroyed.
	newcomers := c.d.Where(func(i *deploy.Instance) bool { return wanted(i) && !i.Facts().Live && !i.HasChild() })
	if _, err := c.observe(newcomers); err != nil || len(newcomers.Where(appliedElsewhere)) == 0 {
		return err
	}
	if _, err := c.observe(shared); err != nil {
		return err
	}
	owners := c.stateOwners()
	for _, i := range c.d.Instances {
		if owner := owners[i.Facts().Location]; shared[i] && owner != nil {
			return fmt.Errorf(`%s has left the blueprint, but removing it would destroy what %s points to; if it was renamed, give %[2]s "renamed_from: %[1]s"`,
				i.NodeID, owner.NodeID)
		}
	}
	return nil
}

// removableEarly returns those of leaving that no module can still be built on.
// The others go only after the modules have moved off them.
func (c *converger) removableEarly(leaving deploy.Set) deploy.Set {
	untraced := c.untraced(leaving)
	late := c.supporting(c.d.Where(func(i *deploy.Instance) bool { return untraced[i] || wanted(i) && installed(i) && hasState(i) }))
	return leaving.Where(func(i *deploy.Instance) bool { return !late[i] })
}

// untraced returns those of leaving whose dependents the store cannot tell, because modules were applied elsewhere.
func (c *converger) untraced(leaving deploy.Set) deploy.Set {
	strangers := len(c.d.Where(func(i *deploy.Instance) bool { return wanted(i) && appliedElsewhere(i) })) > 0
	return leaving.Where(func(i *deploy.Instance) bool { return unrecorded(i) || strangers && i.Facts().Shared })
}

// supporting returns the given instances and all that they were built on.
func (c *converger) supporting(users deploy.Set) deploy.Set {
	return deploy.Reach(users, c.d.Graph((*deploy.Instance).AsInstalled).Of)
}

func (c *converger) prune(leaving deploy.Set) error {
	if len(leaving) == 0 {
		return nil
	}
	// A node that stays holds on to its old dependencies until it has converged.
	needed := c.supporting(c.d.Where(func(i *deploy.Instance) bool {
		movedOff := c.scope[i] && (!hasState(i) || i.Facts().Applied == i.Wanted)
		return !leaving[i] && installed(i) && !movedOff
	}))
	untraced, converged := c.untraced(leaving), c.converged()
	held := leaving.Where(func(i *deploy.Instance) bool { return needed[i] || untraced[i] && !converged })
	for i := range held {
		c.run.Skip(i, "it has left the blueprint, but installed nodes still depend on it")
	}
	leaving = leaving.Where(func(i *deploy.Instance) bool { return !held[i] })
	how := removal{ignoreFailure: c.IgnoreFailure, reason: "it has left the blueprint"}
	if !c.Prune {
		how.reason += "; only terrace apply --prune removes it"
	}
	err := c.confirmUnplanned(leaving, "Remove these nodes, which have left the blueprint?")
	if err == nil {
		err = c.uninstallSubset(leaving, how)
	}
	if err == nil && len(held) > 0 && !c.run.Preview {
		err = errors.New(nodeIDs(held) + " could not be removed, because installed nodes still depend on it")
	}
	return err
}

func (c *converger) converged() bool {
	return len(c.scope.Where(func(i *deploy.Instance) bool { return !c.settled[i] })) == 0
}

// confirmUnplanned is the gate before uninstalling the nodes that have no plan of their own to review.
func (c *converger) confirmUnplanned(subset deploy.Set, prompt string) error {
	unplanned := subset.Where(func(i *deploy.Instance) bool {
		return !i.Current().Traits.Previews() && mapsAny(i.AsInstalled(), lifecycle+"stop", lifecycle+"delete")
	})
	if unreviewed := unplanned.Where(func(i *deploy.Instance) bool { return !c.run.ExpectsRemoval(i) }); len(unreviewed) > 0 {
		for i := range subset {
			c.run.Skip(i, "its removal was refused")
		}
		return run.Unexpected("uninstall " + nodeIDs(unreviewed))
	}
	if len(unplanned) == 0 || !c.run.AskAboutPlans {
		return nil
	}
	err := c.run.Confirm(c.run.Signals.Stop, run.Question{Prompt: prompt, Nodes: c.listRemovals(unplanned)})
	if errors.Is(err, run.ErrDeclined) {
		for i := range subset {
			c.run.Skip(i, "its changes were declined")
		}
		return &run.IncompleteError{Declined: []string{nodeIDs(unplanned)}}
	}
	return err
}
