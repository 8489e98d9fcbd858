package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
)

// spotsWithChildren is the deployment's whereabouts. They matter here only to components, so without any it has none.
func (f *flow) spotsWithChildren() ([]deploy.Spot, error) {
	if len(f.d.Where((*deploy.Instance).HasChild)) == 0 {
		return nil, nil
	}
	return f.d.Whereabouts(f.run.Signals.Interrupt)
}

// checkLeavingChildren keeps a component from destroying a module that is to carry on outside it.
// A child is pruned or removed in its owner's run, and can hand nothing over while that is busy.
func (c *converger) checkLeavingChildren(leaving deploy.Set) error {
	if len(c.d.Where(func(i *deploy.Instance) bool { return i.HasChild() && i.Facts().Live })) == 0 {
		return nil
	}
	spots, err := c.spots()
	if err != nil {
		return err
	}
	losing := deploy.Set{}
	for _, spot := range spots {
		if i := spot.Top; spot.Leaving && (leaving[i] || c.scope[i]) {
			losing[i] = true
		}
	}
	for i := range losing {
		held, err := c.d.Held(i)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(slices.Collect(maps.Values(held)), func(inner *deploy.Instance) bool { return inner.Facts().Shared }) {
			delete(losing, i)
		}
	}
	seen, err := c.locate(losing)
	for _, i := range c.d.Instances {
		if err == nil && losing[i] {
			err = c.refuseHeirsOutside(i, seen[i], spots)
		}
	}
	return err
}

func (c *converger) refuseHeirsOutside(i *deploy.Instance, seen glimpse, spots []deploy.Spot) error {
	going := slices.DeleteFunc(seen.found, func(one plugins.Sighting) bool { return !one.Exists || !one.Leaving })
	var locations []string
	for _, one := range going {
		locations = append(locations, one.Location)
	}
	found := c.heirsAt(locations, spots, func(spot deploy.Spot) bool { return spot.New && spot.Top != i })
	child := i.ChildID()
	for _, one := range going {
		switch heir := found[one.Location]; {
		case heir.Name != "" && wanted(i):
			return fmt.Errorf("pruning %s would destroy what %s points to\nto move it there, apply without pruning, and then run: terrace apply -d %s --prune",
				one.Path, heir.Name, cmp.Or(holderOf(one.Path, spots), child))
		case heir.Name != "":
			return fmt.Errorf("removing %s would destroy %s, which %s points to\nif it was renamed, give the new node \"renamed_from: %[1]s\"; "+
				"if all that it holds has moved, first forget its child with: terrace deployments delete %[4]s --force", i.NodeID, one.Path, heir.Name, child)
		case heir.Doubt != nil:
			if err := c.refuseUntold(i, one.Path, heir.Doubt); err != nil {
				return err
			}
		}
	}
	if seen.untold != nil && !wanted(i) {
		return c.refuseUntold(i, "what "+i.NodeID+" holds", seen.untold)
	}
	return nil
}

// holderOf returns the id of the deployment that has the module at a path, or "".
func holderOf(path string, spots []deploy.Spot) string {
	if at := slices.IndexFunc(spots, func(spot deploy.Spot) bool { return spot.Path == path }); at >= 0 {
		return spots[at].DeploymentID
	}
	return ""
}
