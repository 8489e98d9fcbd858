package workflow

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// Heirs searches other deployments for the nodes that have their states at some locations, and adds them to found.
type Heirs func(locations []string, found Inheritance)

// Inheritance holds heirs by location.
type Inheritance map[string]Heir

// Heir is a node that has a state, or else the reason why it cannot be told whether any has.
type Heir struct {
	Name  string
	Doubt error
}

// Doubt notes that a deployment may have the states at some locations.
func (found Inheritance) Doubt(deploymentID string, locations []string, cause error) {
	for _, location := range locations {
		if cause != nil && found[location].Name == "" {
			found[location] = Heir{Doubt: fmt.Errorf("deployment %s: %w", deploymentID, cause)}
		}
	}
}

// Suspects holds, by instance, the locations where it may have a state, or hold a module that has.
type Suspects map[*deploy.Instance][]string

// Suspect spares the reading of backends that are plainly elsewhere.
func Suspect(spots []deploy.Spot, locations []string, counts func(deploy.Spot) bool) Suspects {
	suspects := Suspects{}
	for _, spot := range spots {
		for _, location := range locations {
			if counts(spot) && spot.MayBeAt(location) && !slices.Contains(suspects[spot.Top], location) {
				suspects[spot.Top] = append(suspects[spot.Top], location)
			}
		}
	}
	return suspects
}

// FindHeirs reads the backends of the run's suspects.
func FindHeirs(r *run.Run, suspects Suspects, found Inheritance) error {
	f := newFlow(r)
	seen, err := f.locate(f.d.Where(func(i *deploy.Instance) bool { return suspects[i] != nil }))
	for i, glimpse := range seen {
		found.Doubt(f.d.ID, suspects[i], glimpse.untold)
		for _, one := range glimpse.found {
			if one.Exists && !one.Leaving && slices.Contains(suspects[i], one.Location) {
				found[one.Location] = Heir{Name: one.Path + " of deployment " + f.d.ID}
			}
		}
	}
	return err
}

// heirsAt searches those of this deployment's spots that count, and the other deployments.
func (c *converger) heirsAt(locations []string, spots []deploy.Spot, counts func(deploy.Spot) bool) Inheritance {
	found := Inheritance{}
	if suspects := Suspect(spots, locations, counts); len(suspects) > 0 {
		found.Doubt(c.d.ID, locations, FindHeirs(c.run, suspects, found))
	}
	if c.Heirs != nil && len(locations) > 0 {
		c.Heirs(locations, found)
	}
	return found
}
