package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Needs digests all that init acts on but the backend, so that two modules with one
// digest get the same providers and children. It is empty for a module whose init
// does more, such as downloading a module, and in any doubt.
func (m *Module) Needs() string {
	digest, family := sha256.New(), m.family()
	for _, member := range family {
		facts, plain := member.needs()
		for _, c := range member.calls {
			plain = plain && c.child != nil
			facts = append(facts, fmt.Sprintf("module %s %s %d", c.name, c.source, slices.Index(family, c.child)))
		}
		if !plain || member.Broken {
			return ""
		}
		slices.Sort(facts)
		fmt.Fprintf(digest, "%q\n", slices.Compact(facts))
	}
	return string(digest.Sum(nil))
}

func (m *Module) needs() (facts []string, plain bool) {
	for _, f := range m.files {
		if f.onlySetsBackend() {
			continue
		}
		// What an override file takes away cannot be told from a list of what is there.
		if strings.Contains(f.name, "override.") || strings.Contains(f.name, ".tofu") {
			return nil, false
		}
		for _, block := range blocksOf(f.body, map[string]int{"terraform": 0}) {
			if !holdsOnly(block.Body, "required_version", "required_providers", "backend") {
				return nil, false
			}
			eachExpression(block.Body, "", func(name string, expr hcl.Expression) {
				if top, _, _ := strings.Cut(name, "."); top != "backend" {
					facts = append(facts, name+"="+f.source(expr))
				}
			})
		}
		facts = append(facts, f.providerUses(f.body)...)
	}
	return facts, true
}

// onlySetsBackend leaves out OpenTofu's own files, since one of those hides its namesake.
func (f file) onlySetsBackend() bool {
	setsMore := func(block *hcl.Block) bool { return !holdsOnly(block.Body, "backend") }
	return strings.HasSuffix(f.name, ".tf") && holdsOnly(f.body, "terraform") &&
		!slices.ContainsFunc(blocksOf(f.body, map[string]int{"terraform": 0}), setsMore)
}

func holdsOnly(body hcl.Body, allowed ...string) bool {
	names := slices.Collect(maps.Keys(attributesOf(body)))
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			names = append(names, block.Type)
		}
	}
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
}

func (f file) source(expr hcl.Expression) string { return string(expr.Range().SliceBytes(f.text)) }

// providerUses spells each way in which a body's blocks ask for a provider.
func (f file) providerUses(body hcl.Body) []string {
	var uses []string
	kinds := map[string]int{"import": 0, "module": 1, "provider": 1, "check": 1, "resource": 2, "data": 2, "ephemeral": 2, "action": 2}
	for _, block := range blocksOf(body, kinds) {
		attributes := attributesOf(block.Body)
		use, keys := block.Type, []string{"provider"}
		switch block.Type {
		case "check":
			uses = append(uses, f.providerUses(block.Body)...)
			continue
		case "import":
			keys = append(keys, "to")
		case "module", "provider":
			use, keys = use+" "+block.Labels[0], []string{"version", "providers"}
		default:
			use, _, _ = strings.Cut(block.Labels[0], "_")
		}
		for _, key := range keys {
			if attribute := attributes[key]; attribute != nil {
				use += " " + key + "=" + f.source(attribute.Expr)
			}
		}
		uses = append(uses, use)
	}
	return uses
}
