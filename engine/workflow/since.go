package workflow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// Since narrows a convergence to what differs from an earlier definition.
type Since struct {
	// Label names that definition to a person.
	Label string `json:"label"`
	// NodeIDs are the nodes that differ from it.
	NodeIDs []string `json:"node_ids"`
	// Opaque and Lost are its components whose children this store does not know: those that stay, and those that have left.
	Opaque []string `json:"opaque,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

// affected returns the instances that differ, their dependents, and those that have left.
func (c *converger) affected() deploy.Set {
	if c.Since == nil {
		return c.d.Where(func(*deploy.Instance) bool { return true })
	}
	differing := setOf(c.Since.NodeIDs)
	affected := deploy.Reach(c.d.Where(func(i *deploy.Instance) bool { return wanted(i) && differing[i.Wanted.Node.ID] }), c.forward().Reversed().Of)
	maps.Copy(affected, c.d.Where(func(i *deploy.Instance) bool { return !wanted(i) }))
	return affected
}

func unrecorded(i *deploy.Instance) bool { return i.Facts().Unrecorded }

// findRemains looks at the modules that are known only from an earlier definition.
// One is forgotten if its state is empty, or now belongs to a node with another id.
// The rest keep today's upstream values, which converging may take away before they are removed.
func (c *converger) findRemains(affected deploy.Set) error {
	remains := c.d.Where(unrecorded)
	if len(remains) == 0 {
		return nil
	}
	if _, err := c.observe(affected); err != nil {
		return err
	}
	owners := c.stateOwners()
	for i := range remains {
		exists := i.Facts().Observed
		if owner := owners[i.Facts().Location]; exists && owner != nil {
			c.announceHeir(i, owner.NodeID)
			exists = false
		}
		view := i.AsInstalled()
		properties, _ := c.d.Evaluate(view.Node.Properties, deploy.Scope{Definition: view.Definition, Self: view}) // the plugin names what it lacks
		i.Update(func(facts *deploy.Facts) {
			if facts.Frozen = &properties; !exists {
				facts.State = deploy.Deleted
			}
		})
	}
	c.d.ForgetRemoved()
	return nil
}

// checkUnknownChildren keeps --since from passing over what it cannot remove.
func (c *converger) checkUnknownChildren() error {
	if c.Since == nil {
		return nil
	}
	const remedy = "remove it from the store that installed it"
	for _, id := range c.Since.Opaque {
		if slices.Contains(c.Since.NodeIDs, id) {
			c.run.Warn("this store does not know the child of " + id + ", and cannot see whether a node has left that; if one has, " + remedy)
		}
	}
	if len(c.Since.Lost) == 0 {
		return nil
	}
	err := fmt.Errorf("%s has left the blueprint, but this store does not know its child; %s", run.Enumerate(c.Since.Lost), remedy)
	if c.Prune {
		return err
	}
	c.run.Warn(err.Error())
	return nil
}

// refuseOrphans holds an apply to a reviewed removal that no later run would know of.
func (c *converger) refuseOrphans() error {
	if left := c.d.Where(func(i *deploy.Instance) bool { return unrecorded(i) && c.run.ExpectsGone(i) }); len(left) > 0 {
		return fmt.Errorf("the expected plan removes %s, which only --since still knows of; pass --prune, or its resources would be left behind", nodeIDs(left))
	}
	return nil
}

// refuseMovedStates does for a module that this store never applied what its record would:
// it keeps a changed backend from building everything again and abandoning the old resources.
func (c *converger) refuseMovedStates() error {
	if c.Since == nil {
		return nil
	}
	differing := setOf(c.Since.NodeIDs)
	suspects := c.scope.Where(func(i *deploy.Instance) bool {
		return differing[i.Wanted.Node.ID] && i.Facts().Former != nil && !i.Facts().Live
	})
	moved, err := c.search(suspects.Where((*deploy.Instance).MayBeStale), func(s *run.Sequence) (bool, error) {
		now, err := readState(s, s.Instance.Wanted, plugins.AsWanted)
		empty := slices.DeleteFunc(sightings(s.Instance, now), func(one plugins.Sighting) bool { return one.Exists })
		if err != nil || len(empty) == 0 {
			return false, err
		}
		then, err := readState(s, s.Instance.Facts().Former, plugins.AsWanted)
		return slices.ContainsFunc(sightings(s.Instance, then), func(was plugins.Sighting) bool {
			return was.Exists && slices.ContainsFunc(empty, func(is plugins.Sighting) bool { return is.Path == was.Path })
		}), err
	})
	if len(moved) == 0 {
		return err
	}
	return fmt.Errorf("%s would be built again: its backend is empty, and the one that it had as of %s holds its resources; "+
		"restore the backend's settings, or run terrace adopt on that commit and then the workflow migrate_state on this one",
		nodeIDs(moved), c.Since.Label)
}
