package deploy

import (
	"path"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
)

// Differing returns the ids of the wanted nodes whose settings, inputs or files
// are not as in an earlier definition, or that read a deployment which differs.
func (d *Deployment) Differing(earlier *Definition, differs func(deploymentID string) bool) (ids []string, err error) {
	digests := fileDigests{Deployment: d, trees: map[string]source.Tree{}}
	for _, node := range d.Definition.Bound.Nodes {
		was, is := &View{Definition: earlier, Node: earlier.Bound.Node(node.ID)}, &View{Definition: d.Definition, Node: node}
		same := was.Node != nil && Difference(was, is) == "" && sameSurroundings(was.Node, node)
		if same && earlier.Revision.Tree != d.Definition.Revision.Tree {
			same = slices.Equal(digests.of(was), digests.of(is))
		}
		if !same || slices.ContainsFunc(providersOf(node), differs) {
			ids = append(ids, node.ID)
		}
	}
	return ids, digests.err
}

// CapabilitiesDiffer reports whether what the deployment offers others is not as in an
// earlier definition, or reads a deployment which differs.
func (d *Deployment) CapabilitiesDiffer(earlier *Definition, differs func(deploymentID string) bool) bool {
	return !slices.EqualFunc(earlier.Bound.Capabilities, d.Definition.Bound.Capabilities, func(was, is *blueprint.Output) bool {
		return was.Name == is.Name && was.Value.Raw().Equal(is.Value.Raw()) && !slices.ContainsFunc(providersIn(is.Value.Raw()), differs)
	})
}

func sameSurroundings(a, b *blueprint.Node) bool {
	sameRelationship := func(x, y *blueprint.Relationship) bool { return x.Type == y.Type && x.Target == y.Target }
	return slices.EqualFunc(a.Relationships, b.Relationships, sameRelationship) && a.Guards.Protect == b.Guards.Protect &&
		a.Guards.CheckDestroy == b.Guards.CheckDestroy && slices.Equal(a.Guards.PlanChecks, b.Guards.PlanChecks)
}

// Code identifies the source of a view's node, or is empty if that cannot be told without a run.
func (d *Deployment) Code(view *View) string {
	if view.Traits.Code == nil {
		return ""
	}
	return view.Traits.Code(d.catalog.Store, view.Definition.Revision.TreeOf(view.Node.Origin), view.Node.Properties.Static())
}

// fileDigests identifies the files that nodes use, and keeps the first error.
type fileDigests struct {
	*Deployment
	trees map[string]source.Tree
	err   error
}

func (f *fileDigests) of(view *View) (digests []string) {
	revision := view.Definition.Revision
	if footprint := f.catalog.Plugins.Traits(view.Node).Footprint; footprint != nil {
		tree := revision.TreeOf(view.Node.Origin)
		digest, err := footprint(f.catalog.Store, tree, f.symbolic(view).Transform(plugins.Definite))
		if err != nil {
			digest = tree // a source that cannot be read differs, and its plan will say why
		}
		digests = append(digests, digest)
	}
	for name, op := range view.Node.Operations {
		if script := op.Inputs.Raw().Get("script_path"); script.Kind() == value.KindString {
			file, _ := f.tree(revision.TreeOf(op.Origin)).Lookup(path.Clean(script.Text()))
			digests = append(digests, name+" "+file.Digest)
		}
	}
	slices.Sort(digests)
	return digests
}

func (f *fileDigests) tree(id string) source.Tree {
	if _, loaded := f.trees[id]; !loaded && f.err == nil {
		f.trees[id], f.err = source.Load(f.catalog.Store, id)
	}
	return f.trees[id]
}

// UnknownHolders returns the ids of an earlier definition's components that this store has not installed,
// so that nothing here can tell what they held. The second result has those that have left the blueprint.
func (d *Deployment) UnknownHolders(earlier *Definition) (staying, leaving []string) {
	known := map[string]bool{}
	for _, i := range d.Instances {
		if i.Facts().Installed() {
			known[i.NodeID], known[i.AsInstalled().Node.ID] = true, true
		}
	}
	for _, node := range earlier.Bound.Nodes {
		switch {
		case known[node.ID] || d.catalog.Plugins.Traits(node).InsideTask == "":
		case d.Definition.Bound.Node(node.ID) != nil:
			staying = append(staying, node.ID)
		case !slices.ContainsFunc(d.Definition.Bound.Nodes, func(heir *blueprint.Node) bool { return heir.RenamedFrom == node.ID }):
			leaving = append(leaving, node.ID)
		}
	}
	return staying, leaving
}

// Recall adds, as instances that have left the blueprint, the modules of an
// earlier definition that the deployment knows nothing of. Someone else may have applied them.
// The modules that have stayed learn their former selves.
func (d *Deployment) Recall(earlier *Definition) error {
	places, err := earlier.Bound.Layout(nil, nil)
	if err != nil {
		return err
	}
	known, slots := map[string]bool{}, d.takenSlots()
	heirs := map[string][]*Instance{}
	for _, node := range d.Definition.Bound.Nodes {
		known[node.ID], known[node.RenamedFrom] = true, true
		if earlier.Bound.Node(node.ID) != nil {
			heirs[node.ID] = d.wantedBy[node.ID]
		} else if d.Definition.Bound.Node(node.RenamedFrom) == nil {
			heirs[node.RenamedFrom] = d.wantedBy[node.ID]
		}
	}
	for _, i := range d.Instances {
		known[i.NodeID], known[i.AsInstalled().Node.ID] = true, true
	}
	// A link to a node that is still there must lead to the deployment's own instance of it.
	ids := map[string]string{}
	for _, place := range places {
		if ids[place.ID] = place.ID; len(d.wantedBy[place.Node]) >= place.Index {
			ids[place.ID] = d.wantedBy[place.Node][place.Index-1].ID
		}
	}
	for _, place := range places {
		for at, link := range place.Links {
			place.Links[at].Target = ids[link.Target]
		}
		view, err := d.view(earlier, place)
		if err != nil {
			return err
		}
		switch {
		case view.Traits.ObserveTask == "":
		case len(heirs[place.Node]) >= place.Index:
			heir := heirs[place.Node][place.Index-1]
			view.Place.ID, heir.facts.Former = heir.ID, view
		case !known[place.Node] && view.Traits.Child == nil:
			d.Instances = append(d.Instances, &Instance{ID: place.ID, NodeID: place.Node, Slot: freeSlot(place, slots), facts: Facts{
				State: Started, Applied: view, Unrecorded: true, Protected: view.Node.Guards.Protect,
			}})
		}
	}
	d.index()
	return nil
}
