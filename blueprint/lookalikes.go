package blueprint

import (
	"fmt"
	"maps"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// warnOfLookalikes finds the maps that seem meant as calls, but are data and would be passed on as they are.
func (p *parser) warnOfLookalikes(f *file) {
	// seen keeps what aliases repeat from being searched again.
	seen := map[*yamltree.Node]bool{}
	var search func(n *yamltree.Node)
	search = func(n *yamltree.Node) {
		if n == nil || n.Members == nil || seen[n] {
			return
		}
		if seen[n] = true; len(n.Keys) == 1 {
			if hint := f.lookalike(n.Keys[0].Name()); hint != "" {
				p.add(SeverityWarning, n.Keys[0].Pos, fmt.Sprintf("%s is no function of %s, so this is a plain map", n.Keys[0].Name(), f.version), hint)
			}
		}
		for _, member := range n.Members {
			search(member)
		}
	}
	search(f.root.Get(defaultsKey))
	for _, section := range []string{"node_templates", "outputs", "capabilities", "inputs"} {
		for _, definition := range f.root.Get(section).Entries() {
			search(definition)
		}
	}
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
