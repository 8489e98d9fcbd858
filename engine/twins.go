package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins"
)

// whereabouts reads a target, and tells where its states can be. It needs none of the target's secrets.
func (e *Engine) whereabouts(ctx context.Context, target Target) ([]deploy.Prospect, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	s, next, err := e.draft(a)
	if err == nil && next != s.before {
		err = s.Retarget(next)
	}
	if err != nil {
		return nil, err
	}
	return s.Whereabouts(ctx)
}

// refuseTwins keeps two modules that are new to this store from one state. The store
// knows the places only of those that it has applied, and a CI runner's has applied none.
func (e *Engine) refuseTwins(ctx context.Context, d *deploy.Deployment, batch *Batch) error {
	if len(d.Where(func(i *deploy.Instance) bool { return isNewModule(i) || hasChild(i) })) == 0 {
		return nil
	}
	// A child that cannot be read fails in its turn, with the cause.
	prospects, err := d.Whereabouts(ctx)
	if len(prospects) == 0 {
		return err
	}
	own := map[string]string{}
	for _, module := range newcomers(prospects) {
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

// refusePrunedTwins keeps a component's child from destroying a module that is to carry on outside it.
// The child is removed or updated in its owner's run, and can hand nothing over while that is busy.
func (e *Engine) refusePrunedTwins(ctx context.Context, d *deploy.Deployment, how workflow.Convergence, batch *Batch) error {
	if !how.Prune {
		return nil
	}
	held, err := e.heldByChildren(ctx, d.ID)
	if len(held) == 0 || err != nil {
		return err
	}
	prospects, _ := d.Whereabouts(ctx) // as in refuseTwins
	takers := newcomers(prospects)
	for _, other := range e.siblings(d.ID, batch) {
		takers = append(takers, e.spellings(ctx, other, batch)...)
	}
	for _, taker := range takers {
		if holder, taken := held[taker.spelling]; taken {
			return fmt.Errorf("node %q keeps its state where node %q of deployment %q does, which pruning could destroy\n"+
				"give a renamed component renamed_from or, to move a module out of a component, take it out of the child's blueprint, "+
				"apply without pruning, and run: terrace apply -d %[3]s --prune", taker.nodeID, holder.nodeID, holder.deploymentID)
		}
	}
	return nil
}

type holder struct{ deploymentID, nodeID string }

// heldByChildren returns, by spelling, the modules that a deployment's components have applied.
func (e *Engine) heldByChildren(ctx context.Context, id string) (map[string]holder, error) {
	ids, err := e.childrenOf(id)
	if err != nil {
		return nil, err
	}
	held := map[string]holder{}
	for _, id := range ids {
		child, err := e.catalog.Load(id)
		if err != nil {
			return nil, err
		}
		prospects, _ := child.Whereabouts(ctx) // as in refuseTwins
		for _, p := range prospects {
			for i, place := range p.Places {
				if place.Spelling != "" && i.Facts().Live {
					held[place.Spelling] = holder{p.ID, i.NodeID}
				}
			}
		}
	}
	return held, nil
}

func isNewModule(i *deploy.Instance) bool { return isWantedModule(i) && !i.Facts().Live }

func hasChild(i *deploy.Instance) bool { return i.Wanted != nil && i.Wanted.Traits.Child != nil }

func errTwins(nodeID, twin string) error {
	return fmt.Errorf("node %q keeps its state where %s does, so each would undo the other; give each node a location of its own", nodeID, twin)
}

type spelt struct{ nodeID, spelling string }

// spellings leaves out a deployment that cannot be read, which must not hold up the others.
func (e *Engine) spellings(ctx context.Context, target Target, batch *Batch) (found []spelt) {
	if batch != nil {
		if known, ok := batch.spellings.Load(target.DeploymentID); ok {
			return known.([]spelt)
		}
		defer func() { batch.spellings.Store(target.DeploymentID, found) }()
	}
	prospects, _ := e.whereabouts(ctx, target)
	return newcomers(prospects)
}

// newcomers returns the modules that are new to this store, and whose settings decide where their states are.
func newcomers(prospects []deploy.Prospect) (found []spelt) {
	for _, p := range prospects {
		for _, i := range p.Instances {
			if spelling := p.Places[i].Spelling; spelling != "" && (p.Unmade || isNewModule(i)) {
				found = append(found, spelt{p.Prefix + i.NodeID, spelling})
			}
		}
	}
	return found
}
