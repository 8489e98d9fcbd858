package blueprint

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// Resize asks for more or fewer instances of a node or scaling group.
type Resize struct {
	Entity string
	// Delta is added to the count in each instance of the entity's container or group.
	Delta int
	// Compute scales a node's host in its place, if it has one.
	Compute bool
	// Include names instances to remove first, and Exclude instances to keep.
	// An instance stands for the containers and group instances around it too.
	Include, Exclude []string
}

// Layout returns the instances that a deployment should have, in the order of
// their nodes. Those of existing that survive keep their ids. Instances
// share their maps, which must not be changed.
//
// Without resize, a count that was scaled stays until the blueprint declares
// another; one scaled to 0 returns to the declared count. As in Cloudify,
// min_instances and max_instances do not bound a resize. The error is [Diagnostics].
func (b *Bound) Layout(existing []Instance, resize *Resize) ([]Instance, error) {
	l := &layout{Bound: b, reporter: &reporter{sources: b.Blueprint.sources}, resize: resize,
		old: map[*unit][]*slot{}, placed: map[*unit][]*slot{}, taken: map[string]bool{}}
	l.recall(existing)
	if resize != nil {
		l.aim(existing)
	}
	for _, root := range b.roots {
		l.place(root, []*slot{{}})
	}
	instances := l.instances(existing)
	if err := l.err(); err != nil {
		return nil, err
	}
	return instances, nil
}

// slot is one instance of a unit.
type slot struct {
	Instance
	// parentID is the instance of the unit's parent that held an existing slot.
	parentID string
}

type layout struct {
	*Bound
	*reporter
	resize *Resize
	// resized is the unit that resize changes, and preference says which ids it removes first (-1) or never (1).
	resized    *unit
	preference map[string]int

	old, placed map[*unit][]*slot
	taken       map[string]bool
	total       int
}

// recall sorts the existing instances, and the group instances that they name, by unit.
func (l *layout) recall(existing []Instance) {
	for _, instance := range slices.SortedStableFunc(slices.Values(existing), func(a, b Instance) int { return a.Index - b.Index }) {
		u := l.units[instance.Node]
		if u == nil || u.node == nil {
			l.taken[instance.ID] = true
			continue
		}
		l.remember(u, Instance{ID: instance.ID, Index: instance.Index, DeclaredCount: instance.DeclaredCount}, instance)
		for group := u.parent; group != nil && group.node == nil; group = group.parent {
			l.remember(group, Instance{ID: instance.Groups[group.name], DeclaredCount: instance.DeclaredGroupCounts[group.name]}, instance)
		}
	}
}

// remember notes an existing instance of u, which is, or lies around, the node instance from.
func (l *layout) remember(u *unit, identity, from Instance) {
	if identity.ID == "" || l.taken[identity.ID] {
		return
	}
	s := &slot{Instance: identity}
	if u.parent != nil && u.parent.node == nil {
		s.parentID = from.Groups[u.parent.name]
	} else if u.parent != nil {
		s.parentID = from.Container
	}
	l.taken[s.ID], l.old[u] = true, append(l.old[u], s)
}

// aim finds what resize changes.
func (l *layout) aim(existing []Instance) {
	if l.resized = l.units[l.resize.Entity]; l.resized == nil {
		l.errorf(Pos{}, choose(l.resize.Entity, slices.Sorted(maps.Keys(l.units))), "there is no node or scaling group %q to scale", l.resize.Entity)
		return
	}
	if node := l.resized.node; l.resize.Compute && node != nil && node.Host != "" {
		l.resized = l.units[node.Host]
	}
	byID := make(map[string]Instance, len(existing))
	for _, instance := range existing {
		byID[instance.ID] = instance
	}
	l.preference = map[string]int{}
	prefer := func(ids []string, rank int) {
		for _, id := range ids {
			if !l.taken[id] {
				l.errorf(Pos{}, suggest(id, maps.Keys(byID)), "unknown instance %q", id)
			}
			for _, group := range byID[id].Groups {
				l.preference[group] = rank
			}
			for ; id != "" && l.preference[id] != rank; id = byID[id].Container {
				l.preference[id] = rank
			}
		}
	}
	prefer(l.resize.Include, -1)
	prefer(l.resize.Exclude, 1)
}

// count decides how many instances u has in each instance of its parent.
func (l *layout) count(u *unit, byParent map[string][]*slot) int {
	current := 0
	for _, slots := range byParent {
		current = max(current, len(slots))
	}
	switch old := l.old[u]; {
	case l.resize != nil && (len(old) > 0 || u.parent == nil || len(l.old[u.parent]) > 0):
	case len(old) == 0 || old[0].DeclaredCount != u.declared:
		current = u.declared
	}
	if u != l.resized {
		return current
	}
	if l.resize.Delta < -current {
		l.errorf(Pos{}, "", "cannot remove %d instances of %q, which has %d", -l.resize.Delta, u.name, current)
	}
	return current + min(l.resize.Delta, maxInstances+1)
}

// place makes the instances of u within each of parents, then those of its children.
func (l *layout) place(u *unit, parents []*slot) {
	byParent := map[string][]*slot{}
	last := 0
	for _, s := range l.old[u] {
		byParent[s.parentID], last = append(byParent[s.parentID], s), max(last, s.Index)
	}
	count := min(l.count(u, byParent), maxInstances+1)
	if l.total += count * len(parents); l.total > maxInstances && l.errors == 0 {
		l.errorf(u.pos, "", "with %q, the deployment has more than the limit of %d instances", u.name, maxInstances)
	}
	if l.errors > 0 {
		return
	}
	spare := l.displaced(u, parents)
	for _, parent := range parents {
		slots := l.survivors(u, byParent[parent.ID], count)
		moved := min(len(spare), count-len(slots))
		slots, spare = slices.Concat(slots, spare[:moved]), spare[moved:]
		for len(slots) < count {
			last++
			slots = append(slots, &slot{Instance: Instance{ID: l.newID(u.name), Index: last}})
		}
		for _, s := range slots {
			s.settle(u, parent)
		}
		l.placed[u] = append(l.placed[u], slots...)
	}
	for _, child := range u.children {
		l.place(child, l.placed[u])
	}
}

// displaced lists the instances whose parent an update took away. They move rather than being replaced.
func (l *layout) displaced(u *unit, parents []*slot) []*slot {
	if l.resize != nil || len(l.old[u]) == 0 {
		return nil
	}
	stays := make(map[string]bool, len(parents))
	for _, parent := range parents {
		stays[parent.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(l.old[u]), func(s *slot) bool { return stays[s.parentID] })
}

// survivors keeps at most count slots, removing the newest unless resize prefers others.
func (l *layout) survivors(u *unit, slots []*slot, count int) []*slot {
	if len(slots) <= count {
		return slots
	}
	slices.SortStableFunc(slots, func(a, b *slot) int { return l.preference[b.ID] - l.preference[a.ID] })
	if l.preference[slots[count].ID] > 0 {
		l.errorf(Pos{}, "exclude fewer", "cannot scale %q down to %d and keep every excluded instance", u.name, count)
	}
	return slots[:count]
}

// settle fills in what a slot takes from its parent.
func (s *slot) settle(u *unit, parent *slot) {
	s.Node, s.DeclaredCount, s.DeclaredGroupCounts = u.name, u.declared, u.groupCounts
	s.Container, s.Host, s.Groups = parent.Container, parent.Host, parent.Groups
	if u.parent != nil && u.parent.node != nil {
		s.Container = parent.ID
	}
	switch {
	case u.node == nil:
		s.Groups = with(s.Groups, u.name, s.ID)
	case u.node.Host == u.name:
		s.Host = s.ID
	}
}

func (l *layout) newID(name string) string {
	const alphabet, length = "abcdefghijklmnopqrstuvwxyz0123456789", 6
	for {
		id := []byte(name + "_")
		for range length {
			id = append(id, alphabet[rand.IntN(len(alphabet))])
		}
		if !l.taken[string(id)] {
			l.taken[string(id)] = true
			return string(id)
		}
	}
}
