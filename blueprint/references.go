package blueprint

import (
	"cmp"

	"github.com/terrace/terrace/blueprint/value"
)

// references lists the other nodes that a node's properties read at run time,
// directly or through a property that get_attribute may fall back to.
func references(node *Node, nodes map[string]*Node) []Reference {
	var found []Reference
	var seen map[Reference]bool
	add := func(read Reference) bool {
		if seen == nil {
			seen = map[Reference]bool{}
		}
		fresh := !seen[read] && nodes[read.Node] != nil
		if seen[read] = true; fresh && read.Node != node.ID {
			found = append(found, read)
		}
		return fresh
	}
	var search func(t Term, depth int)
	search = func(t Term, depth int) {
		t.eachCall(func(pos Pos, c *call) {
			for _, read := range c.reads(cmp.Or(pos, node.Pos)) {
				if add(read) && c.name != "expr" && c.name != "get_output" && depth < maxReadDepth {
					search(nodes[read.Node].fallback(c), depth+1)
				}
			}
		})
	}
	search(node.Properties, 0)
	return found
}

// reads lists the nodes, named literally, whose runtime properties a call reads.
func (c *call) reads(pos Pos) []Reference {
	var reads []Reference
	if c.program != nil {
		for _, path := range c.program.Paths() {
			if read, err := c.outputRead(pos, path); err == nil && path[0] == "nodes" {
				reads = append(reads, read)
			}
		}
	}
	if s := signatures[c.name]; !s.readsNode || !s.atRunTime {
		return reads
	}
	read := Reference{Pos: pos}
	read.Node, _ = c.literal(0)
	if key, _ := c.literal(1); c.name == "get_output" {
		read.Output = key
	} else if key == "outputs" && c.name != "get_attributes_dict" {
		read.Output, _ = c.literal(2)
	}
	return []Reference{read}
}

// fallback returns the part of the node's properties that a call for an attribute may read.
func (n *Node) fallback(c *call) Term {
	arguments := c.written.Static().Items()[1:]
	paths := []value.Value{value.List(arguments...)}
	if c.name == "get_attributes_dict" {
		paths = arguments
	}
	var parts []Term
	for _, path := range paths {
		t := n.Properties
		for _, step := range n.propertyPath(asList(path)) {
			if t.isCall() || step.IsUnknown() {
				break
			}
			t, _ = t.step(step)
		}
		parts = append(parts, t)
	}
	return listTerm(Pos{}, parts...)
}
