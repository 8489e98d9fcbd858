package deploy

import (
	"slices"

	"github.com/terrace/terrace/blueprint"
)

// Vertex is a node with the nodes that it depends on, whether declared or through references.
type Vertex struct {
	ID        string   `json:"id"`
	Type      string   `json:"type"`
	DependsOn []string `json:"depends_on"`
}

// Vertices returns the graph of a blueprint's nodes.
func (p Plugins) Vertices(nodes []*blueprint.Node) []Vertex {
	vertices := make([]Vertex, len(nodes))
	for at, node := range nodes {
		targets := []string{}
		for _, relationship := range node.Relationships {
			targets = append(targets, relationship.Target)
		}
		if p.Traits(node).OrderedByReferences {
			for _, reference := range node.References {
				targets = append(targets, reference.Node)
			}
		}
		slices.Sort(targets)
		vertices[at] = Vertex{ID: node.ID, Type: node.Type, DependsOn: slices.Compact(targets)}
	}
	return vertices
}

// Graph holds, for each instance, the instances that it depends on.
type Graph map[*Instance][]*Instance

// Dependencies returns what an instance depends on in one of its views: the
// targets of its links and, if references order it, all that its properties read.
func (d *Deployment) Dependencies(i *Instance, view *View) []*Instance {
	var found []*Instance
	seen := map[*Instance]bool{i: true, nil: true}
	add := func(dependency *Instance) {
		if !seen[dependency] {
			seen[dependency] = true
			found = append(found, dependency)
		}
	}
	for _, link := range view.Place.Links {
		add(d.byID[link.Target])
	}
	if view.Traits.OrderedByReferences {
		for _, reference := range view.Node.References {
			for _, dependency := range d.instancesOf(reference.Node, view.Definition) {
				add(dependency)
			}
		}
	}
	return found
}

// Graph returns every instance's dependencies in the view that of chooses.
func (d *Deployment) Graph(of func(*Instance) *View) Graph {
	graph := make(Graph, len(d.Instances))
	for _, i := range d.Instances {
		graph[i] = d.Dependencies(i, of(i))
	}
	return graph
}

// Reversed returns each instance's dependents.
func (g Graph) Reversed() Graph {
	reversed := make(Graph, len(g))
	for i, dependencies := range g {
		for _, dependency := range dependencies {
			reversed[dependency] = append(reversed[dependency], i)
		}
	}
	return reversed
}

// Set is a set of instances.
type Set map[*Instance]bool

// Reach returns the given instances and all that next leads to from them.
func Reach(from Set, next func(*Instance) []*Instance) Set {
	reached := Set{}
	var visit func(*Instance)
	visit = func(i *Instance) {
		if !reached[i] {
			reached[i] = true
			for _, following := range next(i) {
				visit(following)
			}
		}
	}
	for i := range from {
		visit(i)
	}
	return reached
}

// Of returns what an instance leads to; it suits [Reach].
func (g Graph) Of(i *Instance) []*Instance { return g[i] }

// Where returns the instances that meet a condition.
func (d *Deployment) Where(meets func(*Instance) bool) Set {
	set := Set{}
	for _, i := range d.Instances {
		if meets(i) {
			set[i] = true
		}
	}
	return set
}

// Where returns the members that meet a condition.
func (s Set) Where(meets func(*Instance) bool) Set {
	subset := Set{}
	for i := range s {
		if meets(i) {
			subset[i] = true
		}
	}
	return subset
}

// WithContents returns the given instances and all that is contained in them.
func (d *Deployment) WithContents(containers Set) Set {
	contents := Graph{}
	for _, i := range d.Instances {
		container := d.byID[i.Current().Place.Container]
		contents[container] = append(contents[container], i)
	}
	return Reach(containers, contents.Of)
}
