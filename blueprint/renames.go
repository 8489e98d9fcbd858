package blueprint

import (
	"cmp"

	"github.com/terrace/terrace/blueprint/value"
)

// readRename reads a former id or, beside for_each, a map of keys to former ids.
func (p *parser) readRename(node *Node, body item) {
	node.RenamedFrom = body.file.qualify(body.Text())
	if body.Kind() == value.KindMap && !node.isFamily() {
		p.errorf(body.Pos, "write the former id", "renamed_from can be a map only beside for_each")
		return
	}
	for key, former := range body.Entries() {
		node.renamedKeys = append(node.renamedKeys, member{key.Name(), key.Pos, constant(former.Pos, value.String(body.file.qualify(former.Text())))})
	}
}

func (p *parser) checkRenames() {
	heirs := map[string]string{}
	check := func(pos Pos, heir, former string, whole bool) {
		still := p.nodes[former]
		if other, taken := heirs[former]; taken {
			p.errorf(pos, "keep one of them", "both %q and %q are renamed from %q", other, heir, former)
		} else if still != nil && (whole || !still.isFamily()) {
			p.errorf(pos, "remove that node, or this key", "node %q cannot be renamed from %q, which is still a node", heir, former)
		}
		heirs[former] = heir
	}
	for _, node := range p.Nodes {
		if node.RenamedFrom != "" {
			check(p.section("node_templates").byName[node.ID].get("renamed_from").Pos, node.ID, node.RenamedFrom, true)
		}
		for _, m := range node.renamedKeys {
			check(m.term.pos, node.ID+keyMark+m.key, m.term.raw.Text(), false)
		}
	}
}

// checkStatePlace refuses a rename that would move a module's state. A machine
// with no record of the old place would find the new one empty, and build everything again.
func (b *binder) checkStatePlace(node *Node) {
	if node.RenamedFrom == "" || !node.IsA(moduleType) {
		return
	}
	for _, field := range []string{"backend", "backend_config", "backend_config_files", "workspace"} {
		probe := b.bound.evaluator(b.roster)
		probe.probing = true
		t, _ := probe.descend("", node.Properties, []value.Value{value.String(resourceConfig), value.String(field)}, scope{self: end{node: node.ID}}) // folding reports errors
		if probe.readOwnName {
			b.errorf(cmp.Or(t.pos, node.Pos), "set it on this node, with the value that it had as "+node.RenamedFrom+"; migrate_state can move the state afterwards",
				"%s is renamed, and its %s is made from its id, so it would lose its state", node.subject(), field)
		}
	}
}
