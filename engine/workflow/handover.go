package workflow

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// Heirs searches other deployments for the nodes that have their states at some locations.
type Heirs func(locations []string) map[string]Heir

// Heir is a node that has a state, or else the reason why it cannot be told whether any has.
type Heir struct {
	Name  string
	Doubt error
}

// handOver forgets, in place of destroying them, the modules that have moved to another deployment with their states.
func (c *converger) handOver() error {
	leaving := c.d.Where(func(i *deploy.Instance) bool {
		facts := i.Facts()
		return !wanted(i) && !protected(i) && (facts.Unrecorded || facts.Shared && facts.Live)
	})
	if len(leaving) == 0 || c.Heirs == nil || !c.Prune && !c.run.Preview {
		return nil
	}
	selected, err := c.Filter.Select(c.d)
	if err != nil {
		return err
	}
	leaving = leaving.Where(func(i *deploy.Instance) bool { return selected[i] || c.WithDependents })
	heirs := c.findHeirs(leaving)
	defer c.d.ForgetRemoved()
	for _, i := range c.d.Instances {
		switch heir := heirs[i]; {
		case heir.Name != "":
			c.announceHeir(i, heir.Name)
			i.Update(func(facts *deploy.Facts) { facts.State, facts.Live = deploy.Deleted, false })
		case heir.Doubt != nil:
			if err := c.refuseUntold(i, heir.Doubt); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *converger) findHeirs(leaving deploy.Set) map[*deploy.Instance]Heir {
	unread, err := c.observe(leaving)
	var locations []string
	for i := range leaving.Where(func(i *deploy.Instance) bool { return i.Facts().Observed }) {
		locations = append(locations, i.Facts().Location)
	}
	var found map[string]Heir
	if len(locations) > 0 {
		found = c.Heirs(locations)
	}
	heirs := map[*deploy.Instance]Heir{}
	for i := range leaving {
		if heirs[i] = found[i.Facts().Location]; unread[i] {
			heirs[i] = Heir{Doubt: err}
		}
	}
	return heirs
}

// refuseUntold keeps a module that may have moved from being destroyed, unless a person has asked for that by name.
func (c *converger) refuseUntold(i *deploy.Instance, doubt error) error {
	if run.Withheld(doubt) {
		return doubt
	}
	err := fmt.Errorf("cannot tell whether %s has moved to another deployment: %w\n"+
		"mend that or, if it has not moved, remove it by name with: --prune --node-ids %[1]s", i.NodeID, doubt)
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
