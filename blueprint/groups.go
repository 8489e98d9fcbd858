package blueprint

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// counts is the map of default_instances, min_instances and max_instances, or null.
type counts struct{ Term }

// scalingGroup is a group that a scaling policy targets.
type scalingGroup struct {
	name    string
	pos     Pos
	members []string
	counts  counts
}

func (p *parser) nodeCounts(d *definition, at site) counts {
	deploy, capabilities := d.get("instances", "deploy"), d.get("capabilities")
	if deploy.IsNull() {
		return p.counts(capabilities.get("scalable", "properties").term(), at)
	}
	if !capabilities.IsNull() {
		p.errorf(deploy.Pos, "keep one of them", "node %q has both instances and capabilities", d.name)
	}
	return p.counts(mapTerm(deploy.Pos, member{"default_instances", deploy.Pos, deploy.term()}), at)
}

func (p *parser) counts(t Term, at site) counts {
	p.checkLater(t, at)
	c := counts{t}
	c.resolve(p.reporter, false)
	return c
}

// resolve checks the counts against each other, and returns the default one.
// Unless the inputs are bound, what is not known yet is passed over.
func (c counts) resolve(r *reporter, bound bool) int {
	if c.raw.IsNull() {
		return 1
	}
	read := func(key string, unset, least int) (int, bool) {
		t := c.At(key)
		n, ok := t.raw.AsInt()
		switch {
		case t.raw.IsNull() || key == "max_instances" && (n == -1 || t.raw.Text() == "UNBOUNDED"):
			return unset, true
		case t.isOpen() && bound:
			r.errorf(t.pos, "use a plain value or an input", "%s must be known when the deployment is created", key)
		case !t.isOpen() && (!ok || n < least):
			r.errorf(t.pos, "it takes an integer of at least "+value.Int(least).Text(), "%s cannot be %s", key, t.raw)
			return 0, false
		}
		return n, ok
	}
	count, hasCount := read("default_instances", 1, 0)
	least, hasLeast := read("min_instances", 0, 0)
	most, hasMost := read("max_instances", math.MaxInt, 1)
	switch {
	case hasLeast && hasMost && least > most:
		r.errorf(c.pos, "", "min_instances is %d, above max_instances, %d", least, most)
	case hasCount && hasLeast && count < least:
		r.errorf(c.pos, "", "default_instances is %d, below min_instances, %d", count, least)
	case hasCount && hasMost && count > most:
		r.errorf(c.pos, "", "default_instances is %d, above max_instances, %d", count, most)
	}
	return count
}

func (p *parser) readGroups() {
	members := map[string][]string{}
	for _, d := range p.section("groups").order {
		if p.nodes[d.name] != nil {
			p.errorf(d.pos, "rename one", "%q is both a group and a node", d.name)
			continue
		}
		members[d.name] = p.names(d.get("members"), "members", func(name string) error {
			if p.nodes[name] != nil || p.section("groups").has(name) {
				return nil
			}
			return p.unknown("member", name, "node_templates or groups", slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(p.nodes)), p.section("groups").names())))
		})
	}
	scaled := map[string]*scalingGroup{}
	for _, d := range p.section("policies").order {
		c := p.counts(d.get("properties").term(), site{near: d.pos})
		for _, name := range p.names(d.get("targets"), "targets", p.knownIn("groups", "group")) {
			scaled[name] = &scalingGroup{name, p.section("groups").byName[name].pos, members[name], c}
		}
	}
	for _, d := range p.section("groups").order {
		if group := scaled[d.name]; group != nil {
			p.groups = append(p.groups, group)
		}
	}
	if p.errors == 0 {
		p.checkScalingGroups()
	}
}

func (p *parser) knownIn(section, what string) func(name string) error {
	return func(name string) error {
		if p.section(section).has(name) {
			return nil
		}
		return p.unknown(what, name, section, p.section(section).names())
	}
}

// names reads a list of at least one name, keeping once each that passes check.
func (p *parser) names(list item, key string, check func(name string) error) []string {
	if list.Kind() == value.KindList && len(list.Members) == 0 {
		p.errorf(list.Pos, "", "%s cannot be empty", key)
	}
	var names []string
	seen := map[string]bool{"": true}
	for _, written := range list.Items() {
		name := list.file.qualify(written.Text())
		if seen[name] {
			continue
		}
		seen[name] = true
		if err := check(name); err != nil {
			p.fail(written.Pos, err)
			continue
		}
		names = append(names, name)
	}
	return names
}

func (p *parser) checkScalingGroups() {
	holder, edges := map[string]*scalingGroup{}, map[string][]string{}
	for _, group := range p.groups {
		edges[group.name] = group.members
		for _, name := range group.members {
			if other := holder[name]; other != nil {
				p.errorf(group.pos, "make one group a member of the other", "%q is in both scaling groups %q and %q", name, other.name, group.name)
			}
			if p.nodes[name].isFamily() {
				p.errorf(group.pos, "scale the node itself, or drop its for_each", "%q has for_each, so it cannot be in the scaling group %q", name, group.name)
			}
			holder[name] = group
		}
	}
	if loop := Loop(edges); loop != nil {
		p.errorf(p.section("groups").byName[loop[0]].pos, "", "groups hold each other in a loop: %s", strings.Join(loop, " -> "))
		return
	}
	outermost := topOf(func(name string) string { return cmp.Or(holder[name], &scalingGroup{}).name })
	root := topOf(func(id string) string { return p.nodes[id].container })
	// A member's footing is the uncontained node that it stands on, if that is outside its groups.
	type footing struct{ member, on string }
	first := map[string]footing{}
	for _, node := range p.Nodes {
		if holder[node.ID] == nil {
			continue
		}
		group, own := outermost(node.ID), footing{node.ID, root(node.ID)}
		if outermost(own.on) == group {
			own.on = ""
		}
		if other, ok := first[group]; !ok {
			first[group] = own
		} else if other.on != own.on {
			p.errorf(holder[node.ID].pos, "add their containers to the group", "%q and %q scale together, but are not contained in the same node", other.member, node.ID)
		}
	}
}

// topOf returns a function that follows parent, which gives "" at the top, as far as it goes.
func topOf(parent func(string) string) func(string) string {
	tops := map[string]string{}
	var top func(string) string
	top = func(name string) string {
		if tops[name] == "" {
			tops[name] = name
			if above := parent(name); above != "" {
				tops[name] = top(above)
			}
		}
		return tops[name]
	}
	return top
}

// checkGroupPolicies checks the policies that groups declare, though nothing runs them.
func (p *parser) checkGroupPolicies() {
	schemas := map[typeKey]*schema{}
	for section, key := range map[string]string{"policy_types": "properties", "policy_triggers": "parameters"} {
		for _, d := range p.section(section).order {
			schemas[typeKey{section, d.name}] = p.properties(subject(section, d.name), d.get(key), nil)
		}
	}
	check := func(what, section, key string, name Pos, body item) {
		typed := body.Get("type")
		if s := schemas[typeKey{section, body.file.qualify(typed.Text())}]; s != nil {
			p.fillProperties("the "+what, p.namedValues(body.get(key), name), &derivedType{properties: s})
		} else if typed.Text() != "" && !strings.HasPrefix(typed.Text(), "cloudify.policies.") {
			p.fail(typed.Pos, p.knownIn(section, what+" type")(body.file.qualify(typed.Text())))
		}
	}
	for _, d := range p.section("groups").order {
		policies := d.get("policies")
		for name, policy := range policies.Entries() {
			check("policy", "policy_types", "properties", name.Pos, item{policy, policies.file})
			for name, trigger := range policy.Get("triggers").Entries() {
				check("trigger", "policy_triggers", "parameters", name.Pos, item{trigger, policies.file})
			}
		}
	}
}
