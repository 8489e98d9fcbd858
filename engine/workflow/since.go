package workflow

import (
	"maps"

	"github.com/terrace/terrace/engine/deploy"
)

// Since narrows a convergence to what differs from an earlier definition.
type Since struct {
	// Label names that definition to a person.
	Label string `json:"label"`
	// NodeIDs are the nodes that differ from it.
	NodeIDs []string `json:"node_ids"`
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
	seen, err := c.observe(affected)
	if err != nil {
		return err
	}
	owners := map[string]*deploy.Instance{}
	for i, location := range seen.locations {
		if wanted(i) {
			owners[location] = i
		}
	}
	for i := range remains {
		location, exists := seen.locations[i]
		if owner := owners[location]; exists && owner != nil {
			c.run.Announce("%s has left the blueprint, and its state now belongs to %s", i.NodeID, owner.NodeID)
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
