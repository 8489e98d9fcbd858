package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// Custody implements [plugins.Keeper].
//
// On a shared store it has two parts. The claim is a row, and says that a state
// has yet to come in. The lock dies with the supervisor, and says that it will.
func (k *Keeper) Custody(token string) plugins.Custody {
	held := *k
	held.job, held.token = "", token
	return custody{&held}
}

type custody struct{ *Keeper }

func custodyLock(token string) string { return "custody " + token }

func (c custody) Take(dir string, startsFrom func(state []byte) bool) (lost <-chan struct{}, leave func(), err error) {
	if !c.store.Shared() {
		return nil, func() {}, nil
	}
	lock, err := c.store.TryLock(custodyLock(c.token), "its supervisor")
	if err != nil {
		return nil, nil, err
	}
	leave = func() {
		if lock.Release(); c.store.Place().Guest {
			_ = c.store.Close() // it only tells the others sooner that this process has gone
		}
	}
	host, _ := os.Hostname() // only messages depend on it
	err = c.write(func(tx *store.Tx) error {
		if err := c.refuseClaimed(tx); err != nil {
			return err
		}
		if _, newest, err := tx.NewestState(c.owner.InstanceID); err != nil {
			return err
		} else if !startsFrom(newest) {
			return errors.New("the state has changed since it was read; run the command again")
		}
		o := c.owner
		return tx.AddNodeClaim(store.NodeClaim{
			InstanceID: o.InstanceID, DeploymentID: o.DeploymentID, NodeID: o.NodeID, Token: c.token, Place: host + ":" + dir,
		})
	})
	if err != nil {
		leave()
		return nil, nil, err
	}
	return lock.Lost(), leave, nil
}

func (c custody) Return() error {
	if !c.store.Shared() {
		return nil
	}
	return c.write(func(tx *store.Tx) error { return tx.DeleteNodeClaim(c.owner.InstanceID, c.token) })
}

// SetRecord drops what a command knows once the node has been taken from it.
func (c custody) SetRecord(record plugins.Record) error {
	return c.write(func(tx *store.Tx) error {
		if held, err := c.holds(tx); !held {
			return err
		}
		return tx.SetRecord(c.owner.InstanceID, store.Record(record))
	})
}

func (k *Keeper) holds(tx *store.Tx) (bool, error) {
	if !k.store.Shared() {
		return true, nil
	}
	claim, err := tx.NodeClaim(k.owner.InstanceID)
	return err == nil && claim.Token == k.token, err
}

func (k *Keeper) refuseClaimed(tx *store.Tx) error {
	claim, err := tx.NodeClaim(k.owner.InstanceID)
	if err == nil && claim.Token != "" {
		return &ClaimedError{claim}
	}
	return err
}

// admit refuses a state from anyone but the holder of the claim, if there is or was one.
func (k *Keeper) admit(tx *store.Tx, data []byte) error {
	if held, err := k.holds(tx); held || err != nil {
		return err
	}
	if k.token == "" {
		return k.refuseClaimed(tx)
	}
	if _, newest, err := tx.NewestState(k.owner.InstanceID); err != nil || bytes.Equal(newest, data) {
		return err
	}
	return fmt.Errorf("%w: the node was released while this state was away", plugins.ErrStaleState)
}

// ClaimedError says that another machine may have a newer state of a node than the store.
type ClaimedError struct{ store.NodeClaim }

func (e *ClaimedError) Error() string {
	return fmt.Sprintf("the state that Terraform has been changing since %s in %s has not come in, so running %s could build its resources twice; "+
		"it comes in when that worker is back, or with the next run on that machine. If it is lost for good, run: terrace state release -d %s %s",
		e.CreatedAt.Format(time.RFC3339), e.Place, e.NodeID, e.DeploymentID, e.NodeID)
}

// AwaitClaims waits, until ctx ends, for the Terraform commands that are at work
// on a deployment, or on one instance if that is named, on any machine. It
// returns the claims that have no living command behind them.
func AwaitClaims(ctx context.Context, s *store.Store, deploymentID, instanceID string, warn func(string)) ([]store.NodeClaim, error) {
	if !s.Shared() {
		return nil, nil
	}
	var earlier []store.NodeClaim
	for told := map[string]bool{}; ; {
		claims, err := s.NodeClaims(deploymentID, instanceID)
		// A command gives its claim back before its lock, so only a second look shows that one was left.
		if err != nil || len(claims) == 0 || slices.Equal(claims, earlier) {
			return claims, err
		}
		locks, err := s.Holders(custodyLock(""))
		if err != nil {
			return nil, err
		}
		earlier = claims
		for _, claim := range claims {
			holder, living := locks[custodyLock(claim.Token)]
			if !living {
				continue
			}
			if earlier = nil; !told[claim.Token] {
				told[claim.Token] = true
				warn(fmt.Sprintf("%s: waiting for Terraform, which outlived the run that started it, under %s", claim.NodeID, holder))
			}
		}
		if earlier == nil {
			select {
			case <-ctx.Done():
				return nil, fmt.Errorf("stopped waiting for Terraform: %w", ctx.Err())
			case <-time.After(250 * time.Millisecond):
			}
		}
	}
}
