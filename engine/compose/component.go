package compose

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// makerLabel names the instance that made a deployment.
const makerLabel = "csys-component-instance"

func (c *call) external() bool { return c.config("deployment", "external_resource").IsTrue() }

func (c *call) create() error {
	if err := c.Instance.Unresolved; err != nil {
		return err
	}
	if c.external() {
		return c.connect()
	}
	if err := c.checkNesting(); err != nil {
		return err
	}
	if err := c.createSecrets(); err != nil {
		return err
	}
	if err := c.withTarget(c.createDeployment); err != nil {
		return err
	}
	return c.engine.Own(c.execution.DeploymentID, c.other())
}

func (c *call) createSecrets() error {
	m, err := c.made()
	if err != nil {
		return err
	}
	for key, secret := range c.Instance.Properties.Get("secrets").Entries() {
		if !slices.Contains(m.Secrets, key) {
			if _, exists, err := c.Secrets.Secret(key); exists || err != nil {
				return cmp.Or(err, fmt.Errorf("secret %q already exists, and a component does not replace one", key))
			}
			if err := c.record(func(m *made) { m.Secrets = append(m.Secrets, key) }); err != nil {
				return err
			}
		}
		if err := c.Secrets.SetSecret(key, secret); err != nil {
			return err
		}
	}
	return nil
}

// naming returns the child's id, or the stem of it if a number follows.
func (c *call) naming() (stem string, numbered bool) {
	return cmp.Or(c.config("deployment", "id").Text(), c.Instance.ID), c.config("deployment", "auto_inc_suffix").IsTrue() && !c.external()
}

// elsewhere reports whether the configuration no longer means the deployment that the instance is attached to.
func (c *call) elsewhere(m made) bool {
	stem, numbered := c.naming()
	suffix, hasStem := strings.CutPrefix(c.other(), stem+"-")
	_, err := strconv.Atoi(suffix)
	named := c.other() == stem || numbered && hasStem && err == nil
	return !named || c.external() != (m.Deployment == "")
}

// createDeployment attaches the child, which an earlier try may have made already.
func (c *call) createDeployment(target engine.Target) error {
	stem, numbered := c.naming()
	maker := store.Label{Key: makerLabel, Value: c.Instance.ID}
	target.DeploymentID, target.Labels = stem, append(c.labels(), maker)
	if target.Address.Path != "" {
		target.Labels = append(target.Labels, store.Label{Key: uploaderLabel, Value: target.BlueprintID})
	}
	for number := 1; ; number++ {
		if numbered {
			target.DeploymentID = fmt.Sprintf("%s-%d", stem, number)
		}
		_, _, err := c.engine.CreateDeployment(c.ctx, target)
		fresh := err == nil
		_, taken := errors.AsType[*engine.ExistsError](err)
		if _, busy := errors.AsType[*engine.BusyError](err); taken || busy {
			existing, _ := c.engine.Deployment(target.DeploymentID) // if it is gone again, it was not ours
			if slices.Contains(existing.Labels, maker) {
				err = nil
			} else if numbered {
				continue
			}
		}
		if err != nil {
			return err
		}
		c.attach(target.DeploymentID)
		if err := c.record(func(m *made) { m.Deployment = target.DeploymentID }); err != nil || !fresh {
			return err // one that was there already may be stale
		}
		return c.recordApplied()
	}
}

func (c *call) labels() []store.Label {
	labels := []store.Label{{Key: deploy.ParentLabel, Value: c.execution.DeploymentID}}
	for _, pair := range c.config("deployment", "labels").Items() {
		for key, text := range pair.Entries() {
			labels = append(labels, store.Label{Key: key, Value: text.Masked().Text()})
		}
	}
	return labels
}

func (c *call) execute() error {
	name := c.Inputs.Get("workflow_id").Text()
	switch {
	case c.other() == "":
		return nil
	case c.external() && name == "uninstall":
		return nil
	case c.external():
		return c.refresh()
	}
	invocation := engine.Invocation{Workflow: name, Owner: c.execution.DeploymentID, AllowCustom: true}
	if name != "uninstall" {
		invocation.Parameters = given(c.config("executions_start_args", "parameters"))
		// The install may be a second try, after the child's blueprint or inputs were mended.
		if err := c.updateIfStale(); err != nil {
			return err
		}
	}
	_, err := c.invoke(invocation)
	switch {
	case name == "uninstall" && store.IsNotFound(err):
		return nil
	case name == "uninstall" || err != nil:
		return err
	}
	return c.refresh()
}

func (c *call) passDown(name string) error {
	if c.other() == "" {
		return nil
	}
	if _, err := c.invoke(engine.Invocation{Workflow: name}); err != nil {
		return err
	}
	return c.refresh()
}

// wanted digests all that the child is made from.
func (c *call) wanted() (string, error) {
	archive, err := archiveDigest(c.Keeper, c.Tree, c.archive(c.config("blueprint")))
	parts := value.List(value.String(archive), c.config("blueprint"), c.config("deployment", "inputs"), c.Instance.Properties.Get("secrets"))
	digest := sha256.Sum256(parts.JSON())
	return hex.EncodeToString(digest[:]), cmp.Or(err, c.Instance.Unresolved)
}

func (c *call) recordApplied() error {
	digest, err := c.wanted()
	if err != nil {
		return err
	}
	return c.record(func(m *made) { m.Applied = digest })
}

const staleReason = "its id, blueprint, inputs or secrets change"

func (c *call) stale() (bool, error) {
	m, err := c.made()
	if err != nil || c.Instance.Unresolved != nil {
		return false, cmp.Or(err, c.Instance.Unresolved)
	}
	if moved := c.elsewhere(m); moved || c.external() {
		return moved, nil
	}
	digest, err := c.wanted()
	return digest != m.Applied, err
}

func (c *call) checkDrift() error {
	if c.other() == "" {
		return nil
	}
	stale, err := c.stale()
	if stale || err != nil {
		c.result.Returned = value.Map(value.Entry{Key: "configuration", Value: value.String(staleReason)})
		return err
	}
	report, err := c.invoke(engine.Invocation{Workflow: "check_drift"})
	if err != nil {
		return err
	}
	for _, node := range report.Nodes {
		if node.Status == run.Drifted {
			c.result.Returned = c.result.Returned.With(node.InstanceID, value.String(string(node.Status)))
		}
	}
	return nil
}

func (c *call) updateIfStale() error {
	if stale, err := c.stale(); !stale || err != nil {
		return err
	}
	return c.converge()
}

func (c *call) update() error {
	update := c.converge
	if c.Repair {
		update = c.repair
	}
	if err := update(); err != nil {
		return err
	}
	return c.refresh()
}

func (c *call) repair() error {
	report, err := c.within(func(control engine.Control) (*run.Report, error) {
		return c.engine.Drift(c.ctx, engine.Target{DeploymentID: c.other()}, workflow.DriftCheck{Repair: true}, control)
	})
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(report.Nodes, func(node run.NodeReport) bool { return node.Status == run.Drifted }); at >= 0 {
		return plugins.Finalf("%s of deployment %s was not repaired: %s", report.Nodes[at].NodeID, c.other(), report.Nodes[at].Reason)
	}
	return nil
}

func (c *call) converge() error {
	m, err := c.made()
	switch {
	case err != nil || c.Instance.Unresolved != nil:
		return cmp.Or(err, c.Instance.Unresolved)
	case c.external() && m.Deployment == "":
		return c.connect()
	case c.elsewhere(m):
		return c.refuseMove()
	}
	if err := c.uploadForComponent(); err != nil {
		return err
	}
	if err := c.createSecrets(); err != nil {
		return err
	}
	if err := c.withTarget(c.updateChild); err != nil {
		return err
	}
	return c.recordApplied()
}

func (c *call) refuseMove() error {
	return plugins.Finalf("its deployment is %s, and cannot become another; restore resource_config.deployment, "+
		"or replace it with: terrace deployments update %s -r %s", c.other(), c.execution.DeploymentID, c.Instance.ID)
}

// convergence hands down how this deployment is being converged.
func (c *call) convergence() workflow.Convergence {
	return workflow.Convergence{Prune: c.Prune, OnlyChanged: c.SkipUnchanged, OnlyAdded: true}
}

func (c *call) updateChild(target engine.Target) error {
	report, err := c.within(func(control engine.Control) (*run.Report, error) {
		return c.engine.Update(c.ctx, target, c.convergence(), control)
	})
	if err != nil {
		return err
	}
	for _, node := range report.Nodes {
		if node.Left {
			c.Log(plugins.Warn, c.other()+"/"+node.NodeID+": "+node.Reason)
		}
	}
	return nil
}
