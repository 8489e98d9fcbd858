package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
)

// whereabouts reads a target, and tells where its states can be.
func (e *Engine) whereabouts(ctx context.Context, target Target) (shift, map[*deploy.Instance]plugins.Whereabouts, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return shift{}, nil, err
	}
	s, err := e.point(a)
	if err != nil {
		return s, nil, err
	}
	places, err := s.Whereabouts()
	return s, places, err
}

// refuseTwins keeps two modules that are new to this store from one state. The store
// knows the places only of those that it has applied, and a CI runner's has applied none.
func (e *Engine) refuseTwins(ctx context.Context, d *deploy.Deployment, batch *Batch) error {
	if len(d.Where(isNewModule)) == 0 {
		return nil
	}
	places, err := d.Whereabouts()
	if err != nil {
		return err
	}
	own := map[string]string{}
	for _, i := range d.Instances {
		if spelling := places[i].Spelling; spelling != "" && isNewModule(i) {
			if twin, taken := own[spelling]; taken {
				return errTwins(i.NodeID, fmt.Sprintf("node %q", twin))
			}
			own[spelling] = i.NodeID
		}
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
	s, places, err := e.whereabouts(ctx, target)
	if err != nil {
		return nil
	}
	for _, i := range s.Instances {
		if isNewModule(i) {
			found = append(found, spelt{i.NodeID, places[i].Spelling})
		}
	}
	return found
}
