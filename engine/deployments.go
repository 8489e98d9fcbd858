package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// Deployment is a stored deployment.
type Deployment struct {
	ID          string        `json:"id"`
	DisplayName string        `json:"display_name"`
	BlueprintID string        `json:"blueprint_id"`
	CreatedAt   Time          `json:"created_at"`
	UpdatedAt   Time          `json:"updated_at"`
	Labels      []store.Label `json:"labels"`
	Ownership
}

// deploymentFrom masks, for a wary caller, the name and the labels, which a blueprint can make of hidden inputs.
func (e *Engine) deploymentFrom(d store.Deployment, labels []store.Label) (Deployment, error) {
	shown := Deployment{
		ID: d.ID, DisplayName: d.DisplayName, BlueprintID: d.BlueprintID, CreatedAt: Time(d.CreatedAt), UpdatedAt: Time(d.UpdatedAt),
		Labels: append([]store.Label{}, labels...), Ownership: ownedBy(d.CreatedBy),
	}
	if !e.wary || d.DisplayName == d.ID && len(labels) == 0 {
		return shown, nil
	}
	secrets, err := e.knownSecrets(d.ID)
	if err != nil {
		return Deployment{}, err
	}
	mask := func(text string) string { return secrets.Masked(value.String(text)).Text() }
	shown.DisplayName = mask(d.DisplayName)
	for at, label := range labels {
		shown.Labels[at].Value = mask(label.Value)
	}
	return shown, nil
}

// Deployment returns one deployment.
func (e *Engine) Deployment(id string) (Deployment, error) {
	stored, err := e.store.Deployment(id)
	if err != nil {
		return Deployment{}, e.suggestDeployment(err)
	}
	labels, err := e.store.Labels(id)
	if err != nil {
		return Deployment{}, err
	}
	return e.deploymentFrom(stored, labels)
}

// DeploymentDetails is a deployment with what it takes and offers.
type DeploymentDetails struct {
	Deployment
	Description Optional    `json:"description"`
	Inputs      value.Value `json:"inputs"`
	Workflows   []Workflow  `json:"workflows"`
	// Outputs and Capabilities are declared here, and not evaluated.
	Outputs      map[string]Described `json:"outputs"`
	Capabilities map[string]Described `json:"capabilities"`
}

// Described is an output or a capability without its value.
type Described struct {
	Description Optional `json:"description"`
}

// Describe returns one deployment in full.
func (e *Engine) Describe(id string, visibility Visibility) (details DeploymentDetails, err error) {
	d, err := e.load(id)
	if err != nil {
		return details, err
	}
	show, err := e.viewer(id, visibility)
	if err != nil {
		return details, err
	}
	summary, err := e.deploymentFrom(d.Deployment, d.Labels)
	bound := d.Definition.Bound
	return DeploymentDetails{
		Deployment: summary, Description: Optional(d.Definition.Revision.Description),
		Inputs: show(bound.Inputs), Workflows: e.workflowsOf(d), Outputs: descriptionsOf(bound.Outputs), Capabilities: descriptionsOf(bound.Capabilities),
	}, err
}

func descriptionsOf(section []*blueprint.Output) map[string]Described {
	described := map[string]Described{}
	for _, output := range section {
		described[output.Name] = Described{Optional(output.Description)}
	}
	return described
}

// Deployments lists a blueprint's deployments, or all for "".
func (e *Engine) Deployments(blueprintID string) ([]Deployment, error) {
	stored, err := e.store.Deployments(blueprintID)
	if err != nil {
		return nil, err
	}
	labels, err := e.store.AllLabels()
	deployments := make([]Deployment, len(stored))
	for at := 0; at < len(stored) && err == nil; at++ {
		deployments[at], err = e.deploymentFrom(stored[at], labels[stored[at].ID])
	}
	return deployments, err
}

// deploymentIDs returns the one id, if that deployment exists, or all for "".
func (e *Engine) deploymentIDs(id string) ([]string, error) {
	if id != "" {
		return []string{id}, e.checkDeploymentFilter(id)
	}
	stored, err := e.store.Deployments("")
	return convert(stored, func(d store.Deployment) string { return d.ID }), err
}

func (e *Engine) load(id string) (*deploy.Deployment, error) {
	d, err := e.catalog.Load(id)
	return d, e.suggestDeployment(err)
}

func (e *Engine) suggestDeployment(err error) error {
	missing, ok := errors.AsType[*store.NotFoundError](err)
	if !ok || missing.Kind != "deployment" {
		return err
	}
	stored, _ := e.store.Deployments("") // without the list there is just no suggestion
	if hint := blueprint.Suggest(missing.ID, convert(stored, func(d store.Deployment) string { return d.ID })); hint != "" {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}

// CreateDeployment creates a deployment, runs nothing, and returns the blueprint's warnings.
func (e *Engine) CreateDeployment(ctx context.Context, target Target) (Deployment, blueprint.Diagnostics, error) {
	return e.retarget(ctx, target, func(id string, err error) error {
		if err == nil {
			return &ExistsError{"deployment", id, "choose another id"}
		}
		if store.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// SetInputs stores inputs over a deployment's own, and runs nothing.
func (e *Engine) SetInputs(ctx context.Context, id string, inputs blueprint.Given) (Deployment, blueprint.Diagnostics, error) {
	return e.retarget(ctx, Target{DeploymentID: id, Inputs: inputs}, func(_ string, err error) error { return e.suggestDeployment(err) })
}

// retarget stores a deployment with a new definition, if accept allows, given the outcome of looking for it.
func (e *Engine) retarget(ctx context.Context, target Target, accept func(id string, err error) error) (Deployment, blueprint.Diagnostics, error) {
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return Deployment{}, nil, err
	}
	var s shift
	err = e.exclusively(a.DeploymentID, "a change of its definition", func() (err error) {
		_, err = e.store.Deployment(a.DeploymentID)
		if err := accept(a.DeploymentID, err); err != nil {
			return err
		}
		if s, err = e.point(a); err != nil {
			return err
		}
		return e.store.Write(s.Save)
	})
	if err != nil {
		return Deployment{}, s.warnings, err
	}
	stored, err := e.Deployment(a.DeploymentID)
	return stored, s.warnings, err
}

// Inputs returns a deployment's inputs, defaults included.
func (e *Engine) Inputs(id string, visibility Visibility) (value.Value, error) {
	d, err := e.load(id)
	if err != nil {
		return value.Null(), err
	}
	show, err := e.viewer(id, visibility)
	return show(d.Definition.Bound.Inputs), err
}

// Depend records the deployments that a consumer relies on for a cause, in place of the earlier ones.
func (e *Engine) Depend(consumerID, cause string, providerIDs ...string) error {
	return e.store.Write(func(tx *store.Tx) error { return tx.SetDependencies(consumerID, cause, providerIDs...) })
}

// Own records that one deployment is a component of another, until either is deleted.
func (e *Engine) Own(ownerID, componentID string) error {
	return e.store.Write(func(tx *store.Tx) error { return tx.AddDependency(ownerID, deploy.ComponentCause, componentID) })
}
