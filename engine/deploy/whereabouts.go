package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Spot is what files and settings alone tell of one module's state, or of a child that cannot be read.
type Spot struct {
	plugins.Whereabouts
	// Top is the module's instance or, inside a child, that of the outermost component.
	Top *Instance
	// Path leads to the module through components, as "outer/inner/db" does.
	Path, DeploymentID string
	// New is set if this store has not applied the module, and Leaving if it has left its blueprint.
	New, Leaving bool
}

// Whereabouts covers the deployment and its components' children, at any depth. It runs nothing and reads no secret.
func (d *Deployment) Whereabouts(ctx context.Context) ([]Spot, error) {
	s := &search{catalog: d.catalog, revisions: map[Address]*Revision{}}
	err := s.descend(ctx, d, Spot{}, 0)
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
	found     []Spot
}

func (s *search) descend(ctx context.Context, d *Deployment, owner Spot, depth int) (err error) {
	if depth > MaxNesting {
		return ErrNestedTooDeep
	}
	for _, i := range d.Instances {
		facts, view := i.Facts(), i.Wanted
		// Below a component that has yet to make its child, what is stored under the child's id is another's.
		spot := Spot{Top: cmp.Or(owner.Top, i), Path: path.Join(owner.Path, i.NodeID), DeploymentID: d.ID, New: owner.New || !facts.Live}
		switch {
		case view == nil && facts.Live && (facts.Shared || i.HasChild()):
			spot.Leaving, spot.MayBeAt = true, func(string) bool { return false }
		case view == nil:
			continue
		case view.Traits.Whereabouts != nil:
			spot.Whereabouts, err = view.Traits.Whereabouts(s.catalog.Store, view.Definition.Revision.TreeOf(view.Node.Origin), d.symbolic(view))
		case i.HasChild():
			err = s.enter(ctx, d, i, spot, depth)
		}
		if err != nil {
			return err
		}
		if spot.MayBeAt != nil {
			s.found = append(s.found, spot)
		}
	}
	return nil
}

// enter takes a child that cannot be read to have any state, and to be losing any. Only a run can tell more.
func (s *search) enter(ctx context.Context, d *Deployment, i *Instance, spot Spot, depth int) error {
	switch child, err := s.childOf(ctx, d, i); {
	case err != nil:
		spot.New, spot.Leaving, spot.MayBeAt = true, true, func(string) bool { return true }
		s.found = append(s.found, spot)
	case child != nil:
		return s.descend(ctx, child, spot, depth+1)
	}
	return nil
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
	// What stands in for a secret must not decide which nodes there are, and need not meet the input's constraints.
	definition, err := Define(revision, inputs.Transform(plugins.Definite))
	if err != nil {
		return nil, err
	}
	if symbolic, err := Define(revision, inputs); err == nil {
		definition = symbolic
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
