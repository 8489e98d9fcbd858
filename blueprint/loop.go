package blueprint

import (
	"maps"
	"slices"

	"github.com/dominikbraun/graph"
)

// Loop returns one loop of a directed graph, with its first name repeated at
// the end, or nil if there is none. The same edges always give the same loop.
func Loop(edges map[string][]string) []string {
	names := slices.Sorted(maps.Keys(edges))
	// Vertices count from 1, since the library loses the zero key.
	vertex := make(map[string]int, len(names))
	g := graph.New(graph.IntHash, graph.Directed())
	for at, name := range names {
		vertex[name] = at + 1
		_ = g.AddVertex(at + 1) // each is new
	}
	for _, name := range names {
		for _, next := range edges[name] {
			if next == name {
				return []string{name, name}
			}
			if to, ok := vertex[next]; ok {
				_ = g.AddEdge(vertex[name], to) // the only error is a repeated edge
			}
		}
	}
	components, _ := graph.StronglyConnectedComponents(g) // the only error is an undirected graph
	components = slices.DeleteFunc(components, func(component []int) bool { return len(component) < 2 })
	if len(components) == 0 {
		return nil
	}
	return shortestLoop(edges, names[slices.Min(slices.Concat(components...))-1])
}

func shortestLoop(edges map[string][]string, start string) []string {
	from := map[string]string{}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if _, seen := from[next]; !seen {
				from[next], queue = queue[0], append(queue, next)
			}
		}
	}
	loop := []string{start}
	for name := from[start]; name != start; name = from[name] {
		loop = append(loop, name)
	}
	loop = append(loop, start)
	slices.Reverse(loop)
	return loop
}
