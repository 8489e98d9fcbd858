package blueprint

import (
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// defaultVariables returns the variables that a module has only from module_defaults.
func (n *Node) defaultVariables() Term {
	if !n.IsA(moduleType) {
		return Term{}
	}
	return n.Properties.At(resourceConfig, defaultVariablesKey)
}

func (n *Node) lessDefaultVariables(names ...string) Term {
	variables := n.defaultVariables()
	if len(names) == 0 || !variables.is(value.KindMap) {
		return n.Properties
	}
	return n.Properties.with(resourceConfig, n.Properties.At(resourceConfig).with(defaultVariablesKey, variables.without(names...)))
}

// takers are the modules in which one default variable reads the same nodes.
type takers struct {
	variable string
	reads    []string
	modules  []*Node
}

// pruneDefaults takes a default variable away from the nodes that it reads,
// and from all that those depend on. Variables take their turns as written.
func (r *roster) pruneDefaults(nodes []*Node) {
	groups := r.takers(nodes)
	if groups == nil {
		return
	}
	edges := make(map[string][]string, len(nodes))
	for _, node := range nodes {
		own := r.references(node, node.lessDefaultVariables(node.defaultVariables().raw.Keys()...))
		edges[node.ID] = slices.Concat(mapped(own, func(read Reference) string { return read.Node }),
			mapped(node.Relationships, func(r *Relationship) string { return r.Target }))
	}
	for _, group := range groups {
		upstream := reach(edges, group.reads)
		for _, node := range group.modules {
			if upstream[node.ID] {
				node.Properties = node.lessDefaultVariables(group.variable)
			} else {
				edges[node.ID] = append(edges[node.ID], group.reads...)
			}
		}
	}
}

func (r *roster) takers(nodes []*Node) []*takers {
	var groups []*takers
	byReads := map[[2]string]*takers{}
	for _, node := range nodes {
		variables := node.defaultVariables()
		if !variables.isDynamic() {
			continue
		}
		for _, m := range variables.members() {
			reads := mapped(r.reads(node, m.term), func(read Reference) string { return read.Node })
			if len(reads) == 0 {
				continue
			}
			key := [2]string{m.key, strings.Join(reads, "\n")}
			if byReads[key] == nil {
				byReads[key] = &takers{variable: m.key, reads: reads}
				groups = append(groups, byReads[key])
			}
			byReads[key].modules = append(byReads[key].modules, node)
		}
	}
	turn := func(group *takers) int { return slices.Index(r.blueprint.defaultVariables, group.variable) }
	slices.SortStableFunc(groups, func(a, b *takers) int { return turn(a) - turn(b) })
	return groups
}

// reach returns the given nodes and all that the edges lead to from them.
func reach(edges map[string][]string, from []string) map[string]bool {
	reached := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]], queue = true, append(queue, edges[queue[0]]...)
		}
	}
	return reached
}

// dropUnmatched takes away the default variables that read, by a module's own key, a family that lacks it.
func (r *roster) dropUnmatched(nodes []*Node) {
	for _, node := range nodes {
		var names []string
		for _, m := range node.defaultVariables().members() {
			m.term.eachCall(func(_ Pos, c *call) {
				name, _ := c.literal(0)
				if signatures[c.name].readsNode && r.blueprint.nodes[name].isFamily() && !node.isFamily() && r.nodes[name+keyMark+node.key] == nil {
					names = append(names, m.key)
				}
			})
		}
		node.Properties = node.lessDefaultVariables(names...)
	}
}
