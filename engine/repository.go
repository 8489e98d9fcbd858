package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/workflow"
)

// Repository is what a team's checkout declares. The zero value declares nothing.
type Repository struct {
	// File is where it is declared, for messages.
	File string
	// Deployments holds, by id, what reads each deployment's files.
	Deployments map[string]func() (Declaration, error)
	Secrets     map[string]borrow.Lender
}

// Declaration is the whole truth about a deployment: its inputs replace the stored ones.
type Declaration struct {
	Address deploy.Address  `json:"address,omitzero"`
	Inputs  blueprint.Given `json:"inputs,omitzero"`
}

// Earlier is what a target was at another time.
type Earlier struct {
	// Label names that time, such as a git reference.
	Label string `json:"label,omitzero"`
	// Declaration has no address if the deployment did not exist then.
	Declaration
}

// Declared returns the ids of the deployments that the repository declares, sorted.
func (r Repository) Declared() []string { return slices.Sorted(maps.Keys(r.Deployments)) }

func (e *Engine) declared(id string) bool { return e.config.Repository.Deployments[id] != nil }

// Declare fills in a target from the repository, if that declares its deployment.
func (r Repository) Declare(target Target) (Target, error) {
	if r.Deployments[target.DeploymentID] == nil {
		return target, nil
	}
	declared, err := r.Deployments[target.DeploymentID]()
	if err != nil {
		return target, err
	}
	ownFile := target.Address.Path == "" && target.BlueprintID == "" || sameFile(target.Address, declared.Address)
	if (!ownFile || !target.Inputs.Values.IsEmpty()) && !target.Override {
		return target, fmt.Errorf("%s declares the blueprint and inputs of %q; change those files, or pass --override to plan or apply for one run",
			r.File, target.DeploymentID)
	}
	if ownFile {
		target.Address = declared.Address
	}
	target.Inputs = blueprint.Given{
		Values: value.Merge(declared.Inputs.Values, target.Inputs.Values), Pairs: slices.Concat(declared.Inputs.Pairs, target.Inputs.Pairs),
	}
	return target, nil
}

func sameFile(a, b deploy.Address) bool {
	if a.Parcel != nil && b.Parcel != nil {
		return a.Parcel.Origin == b.Parcel.Origin
	}
	x, errA := os.Stat(a.Path)
	y, errB := os.Stat(b.Path)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// current returns the deployment to run a workflow on. One that is declared is
// first brought to its files, and stored unless the turn is a dry run.
func (t *turn) current(ctx context.Context, target Target) (*deploy.Deployment, error) {
	e := t.engine
	if !e.declared(target.DeploymentID) && target.Address.Path == "" {
		return e.load(target.DeploymentID)
	}
	a, err := e.takeAim(ctx, target)
	if err != nil {
		return nil, err
	}
	s, err := e.point(a)
	if err != nil || s.Definition == s.before {
		return s.Deployment, err
	}
	if t.preview = t.preview || t.control.Options.DryRun; t.preview {
		return s.Deployment, nil
	}
	return s.Deployment, e.store.Write(s.Save)
}

// compare narrows a convergence to what differs from an earlier time, and gives
// the deployment the modules that have been removed since.
func (e *Engine) compare(ctx context.Context, a aim, s shift, batch *Batch) (*workflow.Since, error) {
	if a.Earlier == nil || a.Earlier.Address.Path == "" {
		batch.differing.Store(s.ID, true)
		return nil, nil
	}
	earlier, err := e.defineEarlier(ctx, a, s.Definition)
	if err != nil {
		return nil, fmt.Errorf("the deployment as of %s: %w", a.Earlier.Label, err)
	}
	differs := func(providerID string) bool {
		_, found := batch.differing.Load(providerID)
		return found
	}
	ids, err := s.Differing(earlier, differs)
	if len(ids) > 0 || s.CapabilitiesDiffer(earlier, differs) {
		batch.differing.Store(s.ID, true)
	}
	since := &workflow.Since{Label: a.Earlier.Label, NodeIDs: ids}
	since.Opaque, since.Lost = s.UnknownHolders(earlier)
	return since, errors.Join(err, s.Recall(earlier))
}

func (e *Engine) defineEarlier(ctx context.Context, a aim, now *deploy.Definition) (*deploy.Definition, error) {
	revision, _, err := e.catalog.Read(ctx, a.Earlier.Address)
	if err != nil {
		return nil, err
	}
	given, err := revision.Blueprint.ConvertInputs(blueprint.Given{Values: revision.Declared(a.Earlier.Inputs.Values), Pairs: a.Earlier.Inputs.Pairs})
	if err != nil {
		return nil, err
	}
	// Inputs that are only stored have no history, so they count as unchanged.
	if !e.declared(a.DeploymentID) {
		given = value.Merge(revision.Declared(now.Given).Without(a.Inputs.Values.Keys()...), given)
	}
	return deploy.Define(revision, given)
}

// inOrder returns deployments, each with those of the others that it refers to, providers first.
// It leaves in each target the blueprint that it has read.
func (e *Engine) inOrder(ctx context.Context, targets []Target) ([]deploy.Vertex, error) {
	edges := map[string][]string{}
	var giving []Target
	for at, target := range targets {
		a, err := e.takeAim(ctx, target)
		if err != nil {
			return nil, err
		}
		if a.Address.Path != "" {
			targets[at].read = &readBlueprint{*a.revision, a.defaultID}
		}
		s, err := e.point(a)
		if err != nil {
			return nil, fmt.Errorf("deployment %s: %w", target.DeploymentID, err)
		}
		if len(s.Where(func(i *deploy.Instance) bool { return i.Wanted == nil && i.Facts().Shared })) > 0 {
			giving = append(giving, target)
		}
		edges[s.ID] = slices.DeleteFunc(s.References(), func(id string) bool {
			return id == s.ID || !slices.ContainsFunc(targets, func(other Target) bool { return other.DeploymentID == id })
		})
	}
	if loop := blueprint.Loop(edges); loop != nil {
		return nil, fmt.Errorf("these deployments refer to each other in a loop: %s", strings.Join(loop, " -> "))
	}
	var ordered []deploy.Vertex
	placed := map[string]bool{}
	var place func(id string)
	place = func(id string) {
		if !placed[id] {
			placed[id] = true
			for _, provider := range edges[id] {
				place(provider)
			}
			ordered = append(ordered, deploy.Vertex{ID: id, DependsOn: edges[id]})
		}
	}
	// A module that moves must be let go of before it can be taken over.
	for _, target := range slices.Concat(giving, targets) {
		place(target.DeploymentID)
	}
	return ordered, nil
}

// borrowEarly reads the secrets that a deployment takes from a caller's checkout, while the caller is still there.
func (e *Engine) borrowEarly(d *deploy.Deployment) {
	for _, secret := range d.Definition.Bound.Secrets {
		if borrowed := e.catalog.Borrowed; borrowed.Offers(secret.Name) {
			_, _ = borrowed.Get(secret.Name) // whatever needs it gets the same error
		}
	}
}
