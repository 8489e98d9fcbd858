package blueprint

import "slices"

// instances links the placed instances, and lists them.
func (l *layout) instances(existing []Instance) []Instance {
	// linked counts, for each source node and target instance, the links that there were.
	linked := map[[2]string]int{}
	for _, instance := range existing {
		for _, link := range instance.Links {
			linked[[2]string{instance.Node, link.Target}]++
		}
	}
	for _, slots := range l.placed {
		slices.SortStableFunc(slots, func(a, b *slot) int { return a.Index - b.Index })
	}
	var instances []Instance
	links := 0
	for _, node := range l.Nodes {
		sources := l.placed[l.units[node.ID]]
		for at, r := range node.Relationships {
			targetsOf := l.targets(node, r, linked)
			for _, s := range sources {
				targets := targetsOf(s)
				if links += len(targets); links > maxLinks {
					l.errorf(r.Pos, "use "+allToOne+" or a scaling group", "the instances have more than the limit of %d links between them", maxLinks)
					return nil
				}
				for _, id := range targets {
					s.Links = append(s.Links, Link{Relationship: at, Target: id})
				}
			}
		}
		for _, s := range sources {
			instances = append(instances, s.Instance)
		}
	}
	return instances
}

// targets returns a function that gives a source instance's targets in one relationship.
func (l *layout) targets(node *Node, r *Relationship, linked map[[2]string]int) func(*slot) []string {
	if r.IsA(containedIn) {
		return func(s *slot) []string { return []string{s.Container} }
	}
	candidates := l.placed[l.units[r.Target]]
	if r.toOne() && len(candidates) > 0 {
		candidates = []*slot{slices.MaxFunc(candidates, func(a, b *slot) int {
			return linked[[2]string{node.ID, a.ID}] - linked[[2]string{node.ID, b.ID}]
		})}
	}
	group, byGroup := sharedGroup(l.units[node.ID], l.units[r.Target]), map[string][]string{}
	for _, candidate := range candidates {
		byGroup[candidate.Groups[group]] = append(byGroup[candidate.Groups[group]], candidate.ID)
	}
	return func(s *slot) []string { return byGroup[s.Groups[group]] }
}
