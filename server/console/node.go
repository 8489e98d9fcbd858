package console

import (
	"maps"
	"slices"

	"github.com/terrace/terrace/engine"
)

type nodePage struct {
	heading
	Node                     engine.Inspection
	Look                     look
	Dependencies, Dependents []shown
	Groups                   []group
	// Managed and Data are one page of the objects that the search and the group leave.
	Managed, Data []engine.Resource
	Pager         pager
	Search, Group string
}

// group is a resource group with the number of a node's objects in it.
type group struct {
	Name, Link string
	Count      int
}

func (v *visit) node() error {
	h, err := v.heading("Nodes")
	if err != nil {
		return err
	}
	p := nodePage{heading: h, Search: v.r.FormValue("q"), Group: v.r.FormValue("group")}
	if p.Node, err = v.Engine.Inspect(h.ID, v.r.PathValue("instance")); err != nil {
		return err
	}
	family, err := v.present(h, slices.Concat([]engine.Surveyed{p.Node.Surveyed}, p.Node.Dependencies, p.Node.Dependents))
	if err != nil {
		return err
	}
	p.Look, p.Dependencies, p.Dependents = family[0].Look, family[1:][:len(p.Node.Dependencies)], family[1:][len(p.Node.Dependencies):]
	p.Groups = v.groupsOf(p.Node.Objects)
	chosen := slices.DeleteFunc(slices.Clone(p.Node.Objects), func(object engine.Resource) bool {
		return !matches(p.Search, object.Address, object.Status) || p.Group != "" && !slices.Contains(object.Groups, p.Group)
	})
	chosen, p.Pager = pageOf(v, chosen)
	for _, object := range chosen {
		if object.IsData() {
			p.Data = append(p.Data, object)
		} else {
			p.Managed = append(p.Managed, object)
		}
	}
	return v.show(page{"node", p.Node.Label + " · " + h.ID}, p)
}

func (v *visit) groupsOf(objects []engine.Resource) (groups []group) {
	counts := map[string]int{}
	for _, object := range objects {
		for _, name := range object.Groups {
			counts[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		groups = append(groups, group{name, v.with("group", name), counts[name]})
	}
	return groups
}
