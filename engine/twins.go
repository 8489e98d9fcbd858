package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
)

// refuseTwins keeps two modules that are new to this store from one state. The store
// knows the places only of those that it has applied, and a CI runner's has applied none.
func (e *Engine) refuseTwins(ctx context.Context, d *deploy.Deployment, batch *Batch) error {
	if len(d.Where(func(i *deploy.Instance) bool { return isNewModule(i) || i.HasChild() })) == 0 {
		return nil
	}
	spots, err := d.Whereabouts(ctx)
	if err != nil {
		return err
	}
	own := map[string]string{}
	for _, module := range newcomers(spots) {
		if twin, taken := own[module.spelling]; taken {
			return errTwins(module.nodeID, fmt.Sprintf("node %q", twin))
		}
		own[module.spelling] = module.nodeID
	}
	if len(own) == 0 {
		return nil
	}
	for _, other := range e.siblings(d.ID, batch) {
		together := batch != nil && slices.ContainsFunc(batch.targets, func(t Target) bool { return t.DeploymentID == other.DeploymentID })
		for _, twin := range e.spellings(ctx, other, batch) {
			if node, taken := own[twin.spelling]; taken && (together || !strings.Contains(twin.spelling, plugins.Ambient)) {
				return errTwins(node, fmt.Sprintf("node %q of deployment %q", twin.nodeID, other.DeploymentID))
			}
		}
	}
	return nil
}

func isNewModule(i *deploy.Instance) bool { return isWantedModule(i) && !i.Facts().Live }

func errTwins(nodeID, twin string) error {
	return fmt.Errorf("node %q keeps its state where %s does, so each would undo the other; give each node a location of its own", nodeID, twin)
}

type spelt struct{ nodeID, spelling string }

// spellings is empty for a deployment that cannot be read, which must not hold up the others.
func (e *Engine) spellings(ctx context.Context, target Target, batch *Batch) (found []spelt) {
	if batch != nil {
		if known, ok := batch.spellings.Load(target.DeploymentID); ok {
			return known.([]spelt)
		}
		defer func() { batch.spellings.Store(target.DeploymentID, found) }()
	}
	_, spots, _ := e.whereabouts(ctx, target)
	return newcomers(spots)
}

// newcomers returns the modules that are new to this store, and whose settings decide where their states are.
func newcomers(spots []deploy.Spot) (found []spelt) {
	for _, spot := range spots {
		if spot.New && spot.Spelling != "" {
			found = append(found, spelt{spot.Path, spot.Spelling})
		}
	}
	return found
}
