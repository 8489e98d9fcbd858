package blueprint

import (
	"maps"
	"slices"
)

// unit is a node or a scaling group. Units form a forest, in which each has
// its count of instances for every instance of its parent.
type unit struct {
	name string
	pos  Pos
	// node is nil for a group.
	node     *Node
	parent   *unit
	children []*unit
	declared int
	// groups lists the scaling groups around the unit, and itself if it is one, outermost first.
	groups []string
	// groupCounts gives the declared count of each of groups.
	groupCounts map[string]int
}

// arrange builds the forest of units.
func (b *Bound) arrange(declared map[string]int, r *reporter) {
	b.units = make(map[string]*unit, len(b.Nodes))
	a := arranger{Bound: b, reporter: r, holder: map[string]*scalingGroup{}, declared: declared}
	for _, group := range b.Blueprint.groups {
		for _, name := range group.members {
			a.holder[name] = group
		}
	}
	for _, node := range b.Nodes {
		a.nodeUnit(node)
	}
	for _, node := range b.Nodes {
		for _, rel := range node.Relationships {
			if group := sharedGroup(b.units[node.ID], b.units[rel.Target]); group != "" && rel.toOne() {
				r.errorf(rel.Pos, "use "+allToAll, "%q and %q are both in the scaling group %q, so their relationship cannot be %s", node.ID, rel.Target, group, allToOne)
			}
		}
	}
}

func (r *Relationship) toOne() bool {
	return r.Properties.raw.Get("connection_type").Text() == allToOne && !r.IsA(containedIn)
}

type arranger struct {
	*Bound
	*reporter
	holder   map[string]*scalingGroup
	declared map[string]int
}

func (a arranger) nodeUnit(node *Node) *unit {
	if u := a.units[node.ID]; u != nil {
		return u
	}
	var container *unit
	if node.container != "" {
		container = a.nodeUnit(a.nodes[node.container])
	}
	return a.add(&unit{name: node.ID, pos: node.Pos, node: node}, a.within(a.holder[node.ID], container))
}

// within returns the unit of a group, which lies within container. A group that
// is around the container already does not multiply its member again.
func (a arranger) within(group *scalingGroup, container *unit) *unit {
	if group == nil || container != nil && slices.Contains(container.groups, group.name) {
		return container
	}
	parent := a.within(a.holder[group.name], container)
	u := a.units[group.name]
	if u == nil {
		u = a.add(&unit{name: group.name, pos: group.pos}, parent)
		u.groups, u.groupCounts = slices.Concat(u.groups, []string{group.name}), with(u.groupCounts, group.name, u.declared)
	}
	if u.parent != parent {
		a.errorf(group.pos, "add their containers to the group", "the members of scaling group %q are not directly in the same container", group.name)
	}
	return u
}

func (a arranger) add(u, parent *unit) *unit {
	a.units[u.name], u.parent, u.declared = u, parent, a.declared[u.name]
	if parent == nil {
		a.roots = append(a.roots, u)
	} else {
		parent.children, u.groups, u.groupCounts = append(parent.children, u), parent.groups, parent.groupCounts
	}
	return u
}

// with returns a copy of m, which may be nil, with one more entry.
func with[V any](m map[string]V, key string, item V) map[string]V {
	copied := map[string]V{key: item}
	maps.Copy(copied, m)
	return copied
}

// sharedGroup returns the innermost scaling group around both units, or "".
func sharedGroup(a, b *unit) string {
	shared := ""
	for at := range min(len(a.groups), len(b.groups)) {
		if a.groups[at] == b.groups[at] {
			shared = a.groups[at]
		}
	}
	return shared
}
