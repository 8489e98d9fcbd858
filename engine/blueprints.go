package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Blueprint is a stored blueprint.
type Blueprint struct {
	ID           string   `json:"id"`
	Description  Optional `json:"description"`
	MainFileName string   `json:"main_file_name"`
	CreatedAt    Time     `json:"created_at"`
	UpdatedAt    Time     `json:"updated_at"`
	State        string   `json:"state"`
	Ownership
	// Deployments is filled in by [Engine.Blueprint] alone.
	Deployments []string `json:"deployments,omitzero"`
}

func blueprintFrom(b store.Blueprint) Blueprint {
	return Blueprint{
		ID: b.ID, Description: Optional(b.Description), MainFileName: b.MainFile,
		CreatedAt: Time(b.CreatedAt), UpdatedAt: Time(b.UpdatedAt), State: "uploaded", Ownership: ownedBy(b.CreatedBy),
	}
}

// ExistsError says that an id is taken.
type ExistsError struct{ Kind, ID, Remedy string }

func (e *ExistsError) Error() string {
	return fmt.Sprintf("%s %q already exists; %s", e.Kind, e.ID, e.Remedy)
}

// Upload asks for a blueprint to be stored.
type Upload struct {
	Address deploy.Address `json:"address"`
	// ID defaults to the name of the blueprint's directory.
	ID string `json:"id,omitempty"`
	// Replace makes it the latest revision of a blueprint that exists.
	Replace bool `json:"replace,omitempty"`
}

// Upload stores a blueprint with its whole directory.
func (e *Engine) Upload(ctx context.Context, request Upload) (Blueprint, error) {
	revision, defaultID, err := e.catalog.Read(ctx, request.Address)
	if err != nil {
		return Blueprint{}, err
	}
	id := cmp.Or(request.ID, defaultID)
	if err := deploy.CheckID("blueprint", id); err != nil {
		return Blueprint{}, err
	}
	err = e.store.Write(func(tx *store.Tx) error {
		latest, err := e.catalog.Latest(id)
		switch {
		case store.IsNotFound(err):
		case err != nil:
			return err
		case !request.Replace:
			return &ExistsError{"blueprint", id, "choose another id with -b, or delete it first"}
		case latest.Same(revision):
			return nil
		}
		return revision.Publish(tx, id)
	})
	if err != nil {
		return Blueprint{}, err
	}
	return e.Blueprint(id)
}

// Unpack takes in an archive, whose name tells its kind, and returns the address of the blueprint in it.
func (e *Engine) Unpack(ctx context.Context, name string, archive []byte, mainFile string) (deploy.Address, error) {
	return e.catalog.Unpack(ctx, name, archive, mainFile)
}

// Blueprint returns one blueprint, with its deployments.
func (e *Engine) Blueprint(id string) (Blueprint, error) {
	stored, err := e.store.Blueprint(id)
	if err != nil {
		return Blueprint{}, err
	}
	deployments, err := e.store.Deployments(id)
	found := blueprintFrom(stored)
	found.Deployments = convert(deployments, func(d store.Deployment) string { return d.ID })
	return found, err
}

// Blueprints lists the blueprints.
func (e *Engine) Blueprints() ([]Blueprint, error) {
	stored, err := e.store.Blueprints()
	return convert(stored, blueprintFrom), err
}

// BlueprintInputs lists the inputs that a blueprint declares.
func (e *Engine) BlueprintInputs(id string) ([]Parameter, error) {
	revision, err := e.catalog.Latest(id)
	if err != nil {
		return nil, err
	}
	return e.maskDefaults(id, revision.Blueprint.Inputs)
}

// DeleteBlueprint removes a blueprint. With force, its deployments go on with their own copies.
func (e *Engine) DeleteBlueprint(id string, force bool) error {
	found, err := e.Blueprint(id)
	if err != nil {
		return err
	}
	if len(found.Deployments) > 0 && !force {
		return fmt.Errorf("blueprint %q is used by deployment %s; delete that first, or pass --force", id, run.Enumerate(found.Deployments))
	}
	return e.store.Write(func(tx *store.Tx) error { return tx.DeleteBlueprint(id) })
}

// DeleteBlueprintIfUnused removes a blueprint that no deployment uses, and reports whether it did.
func (e *Engine) DeleteBlueprintIfUnused(id string) (bool, error) {
	found, err := e.Blueprint(id)
	if store.IsNotFound(err) || err == nil && len(found.Deployments) > 0 {
		return false, nil
	}
	if err == nil {
		err = e.DeleteBlueprint(id, false)
	}
	return err == nil, err
}

func parameterFrom(p *blueprint.Parameter) Parameter {
	return Parameter{Name: p.Name, Type: Optional(p.Type), Default: p.Default, Required: p.Required, Description: Optional(p.Description)}
}
