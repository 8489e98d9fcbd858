package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Deletion says how a deployment is deleted.
type Deletion struct {
	// Force deletes one that is installed, or that others depend on. Its states stay in the store.
	Force bool
	// Recursive first deletes its children.
	Recursive bool
	// Owner is the deployment whose component this one is, if that is who asks.
	Owner string
}

// DeleteDeployment forgets a deployment. It destroys nothing.
func (e *Engine) DeleteDeployment(id string, how Deletion) error {
	return e.exclusively(id, "its deletion", func() error {
		d, err := e.load(id)
		if err != nil {
			return err
		}
		return e.delete(d, how)
	})
}

func (e *Engine) delete(d *deploy.Deployment, how Deletion) error {
	if err := e.refuseLockedStates(d.ID); err != nil {
		return err
	}
	if how.Recursive {
		if err := e.deleteChildren(d); err != nil {
			return err
		}
	}
	if !how.Force {
		if err := refuseInstalled(d); err != nil {
			return fmt.Errorf("%w; --force deletes it and leaves its resources behind", err)
		}
		dependents, err := d.Dependents(how.Owner, false)
		if err != nil {
			return err
		}
		if len(dependents) > 0 {
			return fmt.Errorf("deployment %s depends on %q; delete that first, or pass --force", run.Enumerate(dependents), d.ID)
		}
	}
	if err := e.recoverWorkNow(d.ID, d.Instances); err != nil {
		return err
	}
	if err := e.store.Write(func(tx *store.Tx) error { return tx.DeleteDeployment(d.ID) }); err != nil {
		return err
	}
	if d.Installed() {
		return e.setWorkAside(d.ID)
	}
	return e.removeWork(d.ID)
}

func (e *Engine) deleteChildren(d *deploy.Deployment) error {
	children, err := d.Children()
	for _, child := range children {
		if err := e.DeleteDeployment(child, Deletion{Recursive: true, Owner: d.ID}); err != nil {
			return err
		}
	}
	return err
}

// setWorkAside keeps whatever an interrupted run left, out of reach of a new deployment with the same id.
func (e *Engine) setWorkAside(deploymentID string) error {
	aside := filepath.Join(e.config.WorkDir, ".deleted")
	if err := os.MkdirAll(aside, 0o700); err != nil {
		return err
	}
	name := deploymentID + time.Now().UTC().Format("-20060102T150405.000")
	if err := os.Rename(filepath.Join(e.config.WorkDir, deploymentID), filepath.Join(aside, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeWork deletes a deployment's work directory, all but what plugins have rescued there.
func (e *Engine) removeWork(deploymentID string) error {
	dir := filepath.Join(e.config.WorkDir, deploymentID)
	if _, err := os.Stat(filepath.Join(dir, plugins.RescueDir)); err == nil {
		return e.setWorkAside(deploymentID)
	}
	return source.RemoveAll(dir)
}

func refuseInstalled(d *deploy.Deployment) error {
	var nodes []string
	for _, i := range d.Instances {
		if i.Facts().Installed() {
			nodes = append(nodes, i.NodeID)
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	return fmt.Errorf("deployment %q is kept, because %s is still installed; run: terrace uninstall %s", d.ID, run.Enumerate(nodes), d.ID)
}
