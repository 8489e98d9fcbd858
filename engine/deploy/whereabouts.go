package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Prospect is a deployment in memory, and where its wanted instances' states can be.
type Prospect struct {
	*Deployment
	// Prefix leads to it through components, as "outer/inner/" does.
	Prefix string
	// Unmade is set below a component that has yet to make its child. What is stored under the child's id is then another's.
	Unmade bool
	Places map[*Instance]plugins.Whereabouts
}

// Whereabouts returns the deployment and then its components' children, at any depth. It runs nothing
// and reads no secret. With an error, it still returns those that it could read.
func (d *Deployment) Whereabouts(ctx context.Context) ([]Prospect, error) {
	s := &search{catalog: d.catalog, revisions: map[Address]*Revision{}}
	err := s.descend(ctx, Prospect{Deployment: d}, nil)
	if s.scratch != "" {
		err = errors.Join(err, source.RemoveAll(s.scratch))
	}
	return s.found, err
}

// search reads each child's blueprint once, however many components share it.
type search struct {
	catalog   *Catalog
	scratch   string
	revisions map[Address]*Revision
	found     []Prospect
}

func (s *search) descend(ctx context.Context, p Prospect, ancestors []*Revision) error {
	d, prefix := p.Deployment, p.Prefix
	p.Places = map[*Instance]plugins.Whereabouts{}
	for i := range d.Where(func(i *Instance) bool { return i.Wanted != nil && i.Wanted.Traits.Whereabouts != nil }) {
		view := i.Wanted
		var err error
		if p.Places[i], err = view.Traits.Whereabouts(s.catalog.Store, view.Definition.Revision.TreeOf(view.Node.Origin), d.symbolic(view)); err != nil {
			return err
		}
	}
	s.found = append(s.found, p)
	ancestors = append(slices.Clip(ancestors), d.Definition.Revision)
	var errs []error
	for _, i := range d.Instances {
		if i.Wanted == nil || i.Wanted.Traits.Child == nil {
			continue
		}
		switch child, err := s.childOf(ctx, d, i); {
		case err != nil:
			errs = append(errs, fmt.Errorf("the child of %s%s: %w", prefix, i.NodeID, err))
		case child == nil:
		case slices.ContainsFunc(ancestors, child.Definition.Revision.Same):
			errs = append(errs, fmt.Errorf("the child of %s%s has the blueprint of one of its owners", prefix, i.NodeID))
		default:
			below := Prospect{Deployment: child, Prefix: prefix + i.NodeID + "/", Unmade: p.Unmade || !i.Facts().Live}
			errs = append(errs, s.descend(ctx, below, ancestors))
		}
	}
	return errors.Join(errs...)
}

func (s *search) childOf(ctx context.Context, owner *Deployment, i *Instance) (*Deployment, error) {
	view := i.Wanted
	child, err := view.Traits.Child(plugins.Instance{ID: i.ID, Properties: owner.symbolic(view), Runtime: i.Facts().Runtime}, owner.BlueprintID)
	if child == nil {
		return nil, err
	}
	revision, err := s.revision(ctx, child, view.Definition.Revision.TreeOf(view.Node.Origin))
	if err != nil {
		return nil, err
	}
	if child.Inputs.IsUnknown() {
		child.Inputs = value.Map()
		for _, input := range revision.Blueprint.Inputs {
			child.Inputs = child.Inputs.With(input.Name, value.Unknown())
		}
	}
	inputs, err := revision.Blueprint.ConvertInputs(blueprint.Given{Values: child.Inputs})
	if err != nil {
		return nil, err
	}
	definition, err := Define(revision, inputs)
	if err != nil {
		// What stands in for a secret need not have the input's type, or meet its constraints.
		if definition, err = Define(revision, inputs.Transform(plugins.Definite)); err != nil {
			return nil, err
		}
	}
	d, err := s.catalog.Load(child.DeploymentID)
	if store.IsNotFound(err) {
		d, err = s.catalog.New(child.DeploymentID), nil
	}
	if err != nil {
		return nil, err
	}
	d.BlueprintID = child.BlueprintID
	return d, d.Retarget(definition)
}

func (s *search) revision(ctx context.Context, child *plugins.Child, ownersTree string) (_ *Revision, err error) {
	if child.Archive == "" {
		return s.catalog.Latest(child.BlueprintID)
	}
	address := Address{Path: child.Archive, MainFile: child.MainFile}
	if child.Bundled {
		if !filepath.IsLocal(child.Archive) {
			return nil, fmt.Errorf("%q is not among the blueprint's files", child.Archive)
		}
		dir, err := s.restore(ownersTree)
		if err != nil {
			return nil, err
		}
		address.Path = filepath.Join(dir, child.Archive)
	}
	if s.revisions[address] == nil {
		revision, _, err := s.catalog.Read(ctx, address)
		if err != nil {
			return nil, err
		}
		s.revisions[address] = revision
	}
	return s.revisions[address], nil
}

// restore returns a directory that holds a stored tree.
func (s *search) restore(id string) (dir string, err error) {
	if s.scratch == "" {
		if s.scratch, err = os.MkdirTemp(s.catalog.Fetcher.TempDir, "terrace-blueprint-"); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(s.scratch, id)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	tree, err := source.Load(s.catalog.Store, id)
	if err != nil {
		return "", err
	}
	return dir, tree.Restore(s.catalog.Store, dir)
}

// symbolic resolves as much of a node's properties as the blueprint, its inputs and the deployment's id decide.
func (d *Deployment) symbolic(view *View) value.Value {
	// Stored outputs may be stale, and what cannot be resolved is unknown too.
	properties, _ := d.Evaluate(view.Node.Properties,
		Scope{Definition: view.Definition, Self: view, Symbolic: true, Runtime: func(*Instance) value.Value { return value.Unknown() }})
	return properties
}
