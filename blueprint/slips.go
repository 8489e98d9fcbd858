package blueprint

import (
	"fmt"
	"maps"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// slipSeverity is that of what Cloudify accepts, though it cannot be what its author meant.
func (d dialect) slipSeverity() string {
	if d.extended() {
		return SeverityError
	}
	return SeverityWarning
}

// checkSpelling reports where YAML silently makes something else of what is written.
func (l *loader) checkSpelling(f *file, doc *document) {
	for _, key := range doc.Repeated {
		l.add(f.slipSeverity(), key.Pos, "the key "+key.Value.String()+" is repeated, which discards its earlier value", "remove one of them")
	}
	for _, s := range doc.Surprises {
		severity := f.slipSeverity()
		if s.Kind() == value.KindFloat {
			severity = SeverityWarning // 1.10 may be a price as well as a version
		}
		l.add(severity, s.Pos, fmt.Sprintf("YAML reads %s as %s", s.Written, s.Value), "put it in quotes, or write "+s.Value.String())
	}
}

// checkLookalikes finds the maps that seem meant as calls, but are data and would be passed on as they are.
func (p *parser) checkLookalikes(f *file) {
	// seen keeps what aliases repeat from being searched again.
	seen := map[*yamltree.Node]bool{}
	var search func(n *yamltree.Node)
	search = func(n *yamltree.Node) {
		if n == nil || n.Members == nil || seen[n] {
			return
		}
		if seen[n] = true; len(n.Keys) == 1 {
			p.checkLookalike(f, n.Keys[0], n.Members[0])
		}
		for _, member := range n.Members {
			search(member)
		}
	}
	search(f.root.Get(defaultsKey))
	for _, section := range []string{"node_templates", "outputs", "capabilities", "inputs", "workflows"} {
		for _, definition := range f.root.Get(section).Entries() {
			search(definition)
		}
	}
}

func (p *parser) checkLookalike(f *file, key, argument *yamltree.Node) {
	hint := f.lookalike(key.Name())
	// No function takes a boolean or a number, as in {get_secrets: true}.
	if hint == "" || argument.Kind() == value.KindBool || argument.Value.IsNumber() {
		return
	}
	if f.extended() {
		hint += " If it is meant as data, make the map with expr."
	}
	p.add(f.slipSeverity(), key.Pos, fmt.Sprintf("%s is no function of %s, so this is a plain map", key.Name(), f.version), hint)
}

// lookalike returns a hint if key is nearly a function's name.
func (d dialect) lookalike(key string) string {
	s, exact := signatures[key]
	switch {
	case !strings.HasPrefix(key, "get") && !strings.HasPrefix(key, "string"):
		return ""
	case exact && s.first == grammar.Terrace10 && !d.extended():
		return "it needs tosca_definitions_version: " + s.first.String()
	case exact:
		return ""
	}
	for name := range signatures {
		// One slip in a short name, or two in a long one.
		slips := min(len(name)/4, 2)
		if max(len(key)-len(name), len(name)-len(key)) <= slips && levenshtein.Distance(key, name, nil) <= slips {
			return suggest(key, maps.Keys(signatures))
		}
	}
	return ""
}
