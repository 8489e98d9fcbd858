package blueprint

import (
	"cmp"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
)

// setReferences works out what each node reads, once it has lost the default variables that would close a loop.
func (r *roster) setReferences(nodes []*Node) {
	r.pruneDefaults(nodes)
	for _, node := range nodes {
		node.References = r.references(node, node.Properties)
	}
}

// references lists the other nodes that a node's hooks and the given properties read at run time.
func (r *roster) references(node *Node, properties Term) []Reference {
	return slices.DeleteFunc(r.reads(node, properties, node.hookInputs()), func(read Reference) bool { return read.Node == node.ID })
}

// reads lists the nodes that terms of a node read at run time, directly or
// through a property that get_attribute may fall back to.
func (r *roster) reads(node *Node, terms ...Term) []Reference {
	var found []Reference
	var seen map[Reference]bool
	var search func(t Term, depth int)
	search = func(t Term, depth int) {
		t.eachCall(func(pos Pos, c *call) {
			for _, read := range r.callReads(c, cmp.Or(pos, node.Pos)) {
				if seen == nil {
					seen = map[Reference]bool{}
				}
				if seen[read] {
					continue
				}
				if seen[read], found = true, append(found, read); !c.readsOutputs() && depth < maxReadDepth {
					search(r.nodes[read.Node].fallback(c), depth+1)
				}
			}
		})
	}
	for _, t := range terms {
		search(t, 0)
	}
	return found
}

// checkOwnOutputs refuses a module whose properties read its own outputs, as it could never be
// applied. An expression may not come to that branch, so only a default's is refused, once it is folded.
func (r *roster) checkOwnOutputs(node *Node, report *reporter) {
	if !node.IsA(moduleType) || node.isFamily() {
		return
	}
	node.Properties.eachCall(func(pos Pos, c *call) {
		name, _ := c.literal(0)
		isOwn := func(read Reference) bool { return read.Node == node.ID }
		switch {
		case c.name != "get_output" && (c.name != "expr" || !c.shared || r.families == nil):
		case name != self && !slices.ContainsFunc(r.callReads(c, pos), isOwn):
		case c.shared:
			report.errorf(pos, "set that field on the node itself, to a value of its own or to null", "this default makes %s read its own output", node.subject())
		default:
			report.errorf(cmp.Or(pos, node.Pos), "it has none until it is applied", "the properties of %s read its own output", node.subject())
		}
	})
}

// checkOrderable refuses a resource that reads an output of a node which only the run can name, as nothing would order the two.
func checkOrderable(node *Node, report *reporter) {
	if !node.isResource() {
		return
	}
	listTerm(node.Pos, node.Properties, node.hookInputs()).eachCall(func(pos Pos, c *call) {
		if _, named := c.literal(0); c.name == "get_output" && !named {
			report.errorf(cmp.Or(pos, node.Pos), "name it outright or from inputs, or choose between named nodes with an expr",
				"%s runs after the nodes whose outputs it reads, so they must be known when the deployment is created", node.subject())
		}
	})
}

func (c *call) readsOutputs() bool { return c.name == "expr" || c.name == "get_output" }

// callReads is [call.reads] with each name replaced by the nodes that it means.
func (r *roster) callReads(c *call, pos Pos) []Reference {
	var reads []Reference
	for _, read := range c.reads(pos) {
		for _, node := range r.meant(read.Node, c.home) {
			reads = append(reads, Reference{node.ID, read.Pos, read.Output})
		}
	}
	return reads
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
