package config

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// The names of symbols that nothing can refer to start with a sign.
const (
	providerSymbol = "#provider"
	// earlySymbol is what Terraform reads during init: the backend and modules' sources.
	earlySymbol    = "#early"
	outputPrefix   = "#output."
	argumentPrefix = "#argument."
)

// symbol is one named expression, such as "local.name" or "aws_vpc.main.tags.Name".
type symbol struct {
	name string
	// owner is the resource that it is an argument of, if any.
	owner string
	reads []string
}

func sortedAttributes(body hcl.Body) iter.Seq2[string, *hcl.Attribute] {
	return func(yield func(string, *hcl.Attribute) bool) {
		attributes := attributesOf(body)
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			if !yield(name, attributes[name]) {
				return
			}
		}
	}
}

// eachExpression visits a body's attributes, those of nested blocks too, by dotted name.
func eachExpression(body hcl.Body, prefix string, visit func(name string, expr hcl.Expression)) {
	for name, attribute := range sortedAttributes(body) {
		visit(prefix+name, attribute.Expr)
	}
	native, _ := body.(*hclsyntax.Body)
	if native == nil {
		return
	}
	for _, block := range native.Blocks {
		if block.Type == "dynamic" && len(block.Labels) == 1 {
			eachExpression(block.Body, "", func(_ string, expr hcl.Expression) { visit(prefix+block.Labels[0], expr) })
		} else {
			eachExpression(block.Body, prefix+block.Type+".", visit)
		}
	}
}

func (m *Module) addSymbols(block *hcl.Block) {
	label := strings.Join(block.Labels, ".")
	var each []string
	if forEach := attributesOf(block.Body)["for_each"]; forEach != nil {
		each = references(forEach.Expr, nil)
	}
	eachExpression(block.Body, "", func(key string, expr hcl.Expression) {
		switch block.Type {
		case "locals":
			m.addSymbol(symbol{name: "local." + key}, expr, each)
		case "output":
			if key == "value" {
				m.addSymbol(symbol{name: outputPrefix + label}, expr, each)
			}
		case "module":
			name := argumentPrefix + label + "." + key
			if key == "source" || key == "version" {
				name = earlySymbol
			}
			m.addSymbol(symbol{name: name}, expr, each)
		case "provider":
			m.addSymbol(symbol{name: providerSymbol}, expr, each)
		case "terraform":
			m.addSymbol(symbol{name: earlySymbol}, expr, each)
		case "resource":
			m.addSymbol(symbol{name: label + "." + key, owner: label}, expr, each)
		case "data", "ephemeral":
			owner := block.Type + "." + label
			m.addSymbol(symbol{name: owner + "." + key, owner: owner}, expr, each)
		}
	})
}

// addSymbol tells the members of an object apart, so that one secret does not hide the rest.
func (m *Module) addSymbol(s symbol, expr hcl.Expression, each []string) {
	object, _ := expr.(*hclsyntax.ObjectConsExpr)
	if object != nil && !slices.ContainsFunc(object.Items, func(item hclsyntax.ObjectConsItem) bool { return keyName(item) == "" }) {
		for _, item := range object.Items {
			m.addSymbol(symbol{name: s.name + "." + keyName(item), owner: s.owner}, item.ValueExpr, each)
		}
		return
	}
	if s.reads = references(expr, each); len(s.reads) > 0 {
		m.symbols = append(m.symbols, s)
	}
}

func keyName(item hclsyntax.ObjectConsItem) string {
	if name := constantText(item.KeyExpr); hclsyntax.ValidIdentifier(name) {
		return name
	}
	return ""
}

// references lists what an expression reads, by dotted name without positions.
func references(expr hcl.Expression, each []string) []string {
	var names []string
	for _, traversal := range expr.Variables() {
		name := traversal.RootName()
		if name == "each" {
			names = append(names, each...)
			continue
		}
		for _, step := range traversal[1:] {
			if attribute, ok := step.(hcl.TraverseAttr); ok {
				name += "." + attribute.Name
			} else if index, ok := step.(hcl.TraverseIndex); ok && index.Key.Type() == cty.String {
				// It may be a member's key or an instance's, so all of the name so far is read.
				break
			}
		}
		names = append(names, name)
	}
	return names
}

// Flow is the set of names that some variables reach.
type Flow struct {
	reached map[string]bool
	// above holds every proper prefix of a reached name.
	above map[string]bool
}

// Options of a flow.
type flowRules struct {
	// throughResources takes all of a resource to depend on each of its arguments.
	throughResources bool
	// downloadedProviders takes a downloaded module to configure providers.
	downloadedProviders bool
}

// Covers reports whether the value of a dotted name is reached as a whole. A
// resource is named by its address without indexes.
func (f Flow) Covers(name string) bool {
	for ; name != ""; name = parentName(name) {
		if f.reached[name] {
			return true
		}
	}
	return false
}

// Touches reports whether any part of the value of a dotted name is reached.
func (f Flow) Touches(name string) bool { return f.above[name] || f.Covers(name) }

// OutputName is the dotted name of a root module's output.
func OutputName(output string) string { return outputPrefix + output }

func parentName(name string) string { return name[:max(0, strings.LastIndexByte(name, '.'))] }

func (f Flow) add(name string) bool {
	if f.Covers(name) {
		return false
	}
	f.reached[name] = true
	for name = parentName(name); name != ""; name = parentName(name) {
		f.above[name] = true
	}
	return true
}

// Derived follows values through expressions and local modules, as Terraform
// follows sensitivity. Each seed is a variable's name, perhaps with keys after it.
func (m *Module) Derived(seeds []string) Flow { return m.flow(seeds, flowRules{}) }

// FeedsProvider reports whether a variable may affect a provider's or the
// backend's settings. downloaded says whether downloaded modules may have any.
func (m *Module) FeedsProvider(variable string, downloaded bool) bool {
	f := m.flow([]string{variable}, flowRules{throughResources: true, downloadedProviders: downloaded})
	return f.Touches(providerSymbol) || f.Touches(earlySymbol)
}

// FeedsInit reports whether a variable is read by the backend or a module's source.
func (m *Module) FeedsInit(variable string) bool {
	return slices.ContainsFunc(m.symbols, func(s symbol) bool { return strings.HasPrefix(s.name, earlySymbol) }) &&
		m.Derived([]string{variable}).Touches(earlySymbol)
}

// ConfiguresProviders reports whether the module has a provider block that reads anything.
func (m *Module) ConfiguresProviders() bool {
	return slices.ContainsFunc(m.symbols, func(s symbol) bool { return strings.HasPrefix(s.name, providerSymbol) })
}

func (m *Module) flow(seeds []string, rules flowRules) Flow {
	f := Flow{reached: map[string]bool{}, above: map[string]bool{}}
	for _, seed := range seeds {
		f.add("var." + seed)
	}
	passed := make([]int, len(m.calls))
	for grew := len(seeds) > 0; grew; {
		grew = false
		for _, s := range m.symbols {
			if slices.ContainsFunc(s.reads, f.Touches) && f.add(s.name) {
				grew = true
				if rules.throughResources && s.owner != "" {
					f.add(s.owner)
				}
			}
		}
		for at, c := range m.calls {
			if arguments := f.below(argumentPrefix + c.name + "."); len(arguments) > passed[at] {
				passed[at], grew = len(arguments), true
				f.enter(c, arguments, rules)
			}
		}
	}
	return f
}

func (f Flow) below(prefix string) []string {
	var names []string
	for name := range f.reached {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, rest)
		}
	}
	return names
}

// enter follows arguments through a child module.
func (f Flow) enter(c call, arguments []string, rules flowRules) {
	name := "module." + c.name
	if c.child == nil {
		if rules.throughResources {
			f.add(name)
		}
		if rules.downloadedProviders {
			f.add(providerSymbol)
		}
		return
	}
	for inner := range c.child.flow(arguments, rules).reached {
		switch {
		case strings.HasPrefix(inner, providerSymbol), strings.HasPrefix(inner, earlySymbol):
			f.add(inner)
		case strings.HasPrefix(inner, outputPrefix):
			f.add(name + "." + strings.TrimPrefix(inner, outputPrefix))
		default:
			// Kept apart from the outputs, so that reading the module does not read these.
			f.add(ResourceName(name, inner))
		}
	}
}

// ResourceName is the dotted name of a resource in the module of a given
// address, which is empty for the root. Neither has indexes.
func ResourceName(module, resource string) string {
	if module == "" {
		return resource
	}
	return "#" + module + "." + strings.TrimPrefix(resource, "#")
}
