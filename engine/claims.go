package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/store"
)

// awaitElsewhere waits, until ctx ends, for what earlier runs of a deployment have
// left at work on other machines. It returns the claims that nothing will settle.
func (e *Engine) awaitElsewhere(ctx context.Context, deploymentID string, warn func(string)) ([]store.NodeClaim, error) {
	if e.dispatcher == nil {
		return nil, nil
	}
	if err := e.dispatcher.AwaitEarlier(ctx, deploymentID, warn); err != nil {
		return nil, err
	}
	return state.AwaitClaims(ctx, e.store, deploymentID, "", warn)
}

// ReleaseNode lets a node run again although a state of it never came in. Should
// that state still turn up, it is set aside on its machine and replaces nothing.
func (e *Engine) ReleaseNode(deploymentID, node string) error {
	return e.exclusively(deploymentID, "a release", func() error {
		if _, err := e.store.Deployment(deploymentID); err != nil {
			return e.suggestDeployment(err)
		}
		var claims []store.NodeClaim
		err := impatiently(deploymentID, func(ctx context.Context, warn func(string)) (err error) {
			claims, err = e.awaitElsewhere(ctx, deploymentID, warn)
			return err
		})
		claims = slices.DeleteFunc(claims, func(c store.NodeClaim) bool { return c.NodeID != node && c.InstanceID != node })
		if err == nil && len(claims) == 0 {
			err = fmt.Errorf("no state of node %q is missing, so there is nothing to release", node)
		}
		if err != nil {
			return err
		}
		return e.store.Write(func(tx *store.Tx) (err error) {
			for _, claim := range claims {
				err = errors.Join(err, tx.DeleteNodeClaim(claim.InstanceID, claim.Token))
			}
			return err
		})
	})
}
