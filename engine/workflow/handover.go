package workflow

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// handOver forgets, in place of destroying them, the modules that have moved to another deployment, or into a component, with their states.
func (c *converger) handOver() error {
	leaving := c.d.Where(func(i *deploy.Instance) bool {
		facts := i.Facts()
		return !wanted(i) && !protected(i) && (facts.Unrecorded || facts.Shared && facts.Live)
	})
	if len(leaving) == 0 || c.Heirs == nil && len(c.d.Where((*deploy.Instance).HasChild)) == 0 || !c.Prune && !c.run.Preview {
		return nil
	}
	selected, err := c.Filter.Select(c.d)
	if err != nil {
		return err
	}
	leaving = leaving.Where(func(i *deploy.Instance) bool { return selected[i] || c.WithDependents })
	heirs, err := c.findHeirs(leaving)
	if err != nil {
		return err
	}
	defer c.d.ForgetRemoved()
	for _, i := range c.d.Instances {
		switch heir := heirs[i]; {
		case heir.Name != "":
			c.announceHeir(i, heir.Name)
			i.Update(func(facts *deploy.Facts) { facts.State, facts.Live = deploy.Deleted, false })
		case heir.Doubt != nil:
			if err := c.refuseUntold(i, i.NodeID, heir.Doubt); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *converger) findHeirs(leaving deploy.Set) (map[*deploy.Instance]Heir, error) {
	spots, err := c.spots()
	if err != nil {
		return nil, err
	}
	unread, err := c.observe(leaving)
	var locations []string
	for i := range leaving.Where(func(i *deploy.Instance) bool { return i.Facts().Observed }) {
		locations = append(locations, i.Facts().Location)
	}
	found := c.heirsAt(locations, spots, func(spot deploy.Spot) bool { return spot.Top.HasChild() })
	heirs := map[*deploy.Instance]Heir{}
	for i := range leaving {
		if heirs[i] = found[i.Facts().Location]; unread[i] {
			heirs[i] = Heir{Doubt: err}
		}
	}
	return heirs, nil
}

// refuseUntold keeps a module that may have moved from being destroyed, unless a person has asked for that by name.
func (c *converger) refuseUntold(i *deploy.Instance, what string, doubt error) error {
	if run.Withheld(doubt) {
		return doubt
	}
	err := fmt.Errorf("cannot tell whether %s has moved to another deployment: %w\n"+
		"mend that or, if it has not moved, remove it by name with: --prune --node-ids %s", what, doubt, i.NodeID)
	switch {
	case slices.Contains(c.Filter.NodeIDs, i.NodeID):
	case c.Prune:
		return err
	default:
		c.run.Warn(err.Error())
	}
	return nil
}

func (c *converger) announceHeir(i *deploy.Instance, heir string) {
	c.run.Announce("%s has left the blueprint, and its state now belongs to %s", i.NodeID, heir)
}
