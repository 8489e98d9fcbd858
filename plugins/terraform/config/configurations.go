package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
)

// Configurations is what a whole module tree shows of how its providers are configured.
type Configurations struct {
	// Opaque is set if a module could not be read, or has a provider run programs, which may run Terraform themselves.
	Opaque bool
	// Provisions is set if an apply may run such programs.
	Provisions bool
	// unsteady holds providers by their type, which is the last part of their address.
	unsteady map[string]bool
}

// Single reports whether a provider provably has at most one configuration,
// which is the same during a plan and its apply.
func (c Configurations) Single(address string) bool {
	return !c.Opaque && !c.unsteady[strings.ToLower(path.Base(address))]
}

// Configurations examines a root module, its local children, and those that init has downloaded.
func (m *Module) Configurations(downloaded []*Module) Configurations {
	c := Configurations{unsteady: map[string]bool{}}
	members := m.family()
	for _, child := range downloaded {
		members = append(members, child.family()...)
	}
	for _, member := range members {
		c.Opaque = c.Opaque || member.Broken
		c.findPrograms(member)
		c.examine(member, member == m)
	}
	return c
}

func (c *Configurations) findPrograms(m *Module) {
	runs := func(word string) bool {
		return slices.Contains([]string{"external", "shell", "multiverse", "script", "exec", "command"}, word)
	}
	for _, f := range m.files {
		for _, block := range blocksOf(f.body, map[string]int{"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "check": 1, "removed": 0}) {
			c.Opaque = c.Opaque || len(block.Labels) == 2 && slices.ContainsFunc(strings.Split(block.Labels[0], "_"), runs)
			eachExpression(block.Body, "", func(key string, _ hcl.Expression) {
				if strings.HasPrefix(key, "provisioner") {
					c.Provisions = true
				} else if containsAny(key, "command", "program") {
					c.Opaque = true
				}
			})
		}
	}
}

func (c *Configurations) examine(m *Module, isRoot bool) {
	types := c.providerTypes(m)
	configured := map[string]bool{}
	for _, f := range m.files {
		for _, block := range blocksOf(f.body, map[string]int{"provider": 1}) {
			name, attributes := block.Labels[0], attributesOf(block.Body)
			single := isRoot && !configured[name] && attributes["alias"] == nil && attributes["for_each"] == nil
			steady := steadiness{m, map[string]bool{}}
			eachExpression(block.Body, "", func(_ string, expr hcl.Expression) { single = single && steady.holds(f, expr) })
			configured[name] = true
			for _, kind := range types[name] {
				c.unsteady[kind] = c.unsteady[kind] || !single
			}
		}
	}
	// Each name for a provider may have a configuration of its own.
	named := map[string]bool{}
	for _, kinds := range types {
		for _, kind := range kinds {
			c.unsteady[kind] = c.unsteady[kind] || named[kind]
			named[kind] = true
		}
	}
}

// providerTypes maps a module's names for providers to their types. An override file can give a name two.
func (c *Configurations) providerTypes(m *Module) map[string][]string {
	types := map[string][]string{}
	for _, f := range m.files {
		for _, settings := range blocksOf(f.body, map[string]int{"terraform": 0}) {
			for _, required := range blocksOf(settings.Body, map[string]int{"required_providers": 0}) {
				for name, attribute := range attributesOf(required.Body) {
					source := requiredSource(name, attribute.Expr)
					c.Opaque = c.Opaque || source == ""
					if kind := strings.ToLower(path.Base(source)); !slices.Contains(types[name], kind) {
						types[name] = append(types[name], kind)
					}
				}
			}
		}
	}
	for _, name := range m.providers {
		if types[name] == nil {
			types[name] = []string{strings.ToLower(name)}
		}
	}
	return types
}

func requiredSource(name string, requirement hcl.Expression) string {
	pairs, _ := hcl.ExprMap(requirement) // a bare version has no source
	for _, pair := range pairs {
		if constantText(pair.Key) == "source" {
			return constantText(pair.Value)
		}
	}
	return name
}

var unsteadyCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(timestamp|uuid|bcrypt|file\w*|templatefile|templatestring)\s*\(|\bprovider::`)
})

// steadiness tells the expressions of a root module that only its variables decide.
type steadiness struct {
	module *Module
	// entered holds the locals that have been looked at, which cuts loops.
	entered map[string]bool
}

func (s steadiness) holds(f file, expr hcl.Expression) bool {
	if unsteadyCall().MatchString(f.source(expr)) {
		return false
	}
	for _, traversal := range expr.Variables() {
		member := ""
		if len(traversal) > 1 {
			step, _ := traversal[1].(hcl.TraverseAttr)
			member = step.Name
		}
		switch root := traversal.RootName(); {
		case root == "var", root == "path", root == "terraform" && member == "workspace":
		case root == "local" && s.localHolds(member):
		default:
			return false
		}
	}
	return true
}

func (s steadiness) localHolds(name string) bool {
	if s.entered[name] {
		return true
	}
	s.entered[name] = true
	found := false
	for _, f := range s.module.files {
		for _, block := range blocksOf(f.body, map[string]int{"locals": 0}) {
			if local := attributesOf(block.Body)[name]; local != nil {
				if found = true; !s.holds(f, local.Expr) {
					return false
				}
			}
		}
	}
	return found
}
