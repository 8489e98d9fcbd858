package blueprint

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// item is a part of a file, with the file that gives it its meaning.
type item struct {
	*yamltree.Node
	file *file
}

func (i item) get(keys ...string) item { return item{i.Get(keys...), i.file} }

func (i item) term() Term { return i.file.term(i.Node) }

// definition is one name of a section. Several files may each give a part of it.
type definition struct {
	name  string
	pos   Pos
	parts []item
}

// get follows keys in the first part that has them.
func (d *definition) get(keys ...string) item {
	for _, part := range d.parts {
		if found := part.get(keys...); found.Node != nil {
			return found
		}
	}
	return item{file: d.parts[0].file}
}

// section is one top-level key, merged over all files.
type section struct {
	order  []*definition
	byName map[string]*definition
	// whole is the section as each file has it.
	whole []item
}

func (s *section) names() iter.Seq[string] { return maps.Keys(s.byName) }

func (s *section) has(name string) bool { return s.byName[name] != nil }

// first returns the section as the first file that has it wrote it.
func (s *section) first() item {
	if len(s.whole) == 0 {
		return item{file: &file{}}
	}
	return s.whole[0]
}

func (p *parser) section(key string) *section {
	if p.sections[key] == nil {
		p.sections[key] = &section{byName: map[string]*definition{}}
	}
	return p.sections[key]
}

// mergeable says from which version on a section may be in several files.
func mergeable(key string) (first grammar.Version, ever bool) {
	switch key {
	case "policies", "deployment_settings":
		return 0, false
	case "inputs", "outputs", "node_templates", "capabilities", "labels", "blueprint_labels", "resource_tags":
		return grammar.DSL13, true
	}
	return grammar.DSL10, true
}

func (p *parser) mergeFile(f *file) {
	for key, body := range f.root.Entries() {
		name := key.Name()
		s := p.section(name)
		if first, ever := mergeable(name); len(s.whole) > 0 && (!ever || first > p.version) {
			hint := "move it all to one of them"
			if ever {
				hint += ", or use " + first.String()
			}
			p.errorf(key.Pos, hint, "%s may be in one file only, and %s has it too", name, s.first().file.location)
		}
		s.whole = append(s.whole, item{body, f})
		if name == "dsl_definitions" || name == "metadata" || name == "deployment_settings" || name == defaultsKey {
			continue
		}
		for key, part := range body.Entries() {
			p.define(name, &definition{f.qualify(key.Name()), key.Pos, []item{{part, f}}})
		}
	}
}

func (p *parser) define(key string, d *definition) {
	s, part := p.section(key), d.parts[0]
	earlier := s.byName[d.name]
	switch {
	case earlier == nil:
		s.byName[d.name], s.order = d, append(s.order, d)
	case key == "workflows" && part.file.embedded && earlier.get("steps").Node != nil:
	case key == "workflows" && earlier.parts[0].file.embedded && part.Get("steps") != nil:
		*earlier = *d
	case part.file.foundation || strings.HasPrefix(d.name, "cloudify."):
		if part.file.embedded && !earlier.parts[0].file.embedded && !earlier.parts[0].file.foundation {
			p.add(earlier.parts[0].file.slipSeverity(), earlier.pos, fmt.Sprintf("%q is built in, and that definition wins over this one", d.name), "give it another name")
		}
		*earlier = *d
	case key == "labels" || key == "blueprint_labels" || key == "resource_tags":
	case key == "workflows" || key == "node_templates" && joins(earlier, part):
		earlier.parts = append(earlier.parts, part)
	default:
		p.errorf(d.pos, "rename one, or import its file under a namespace", "%q is already in %s, at %s", d.name, key, earlier.pos)
	}
}

// joins reports whether a node template may extend an earlier one: that must
// have relationships, and one of the two nothing else.
func joins(earlier *definition, later item) bool {
	hasMore := func(part item) bool { return part.Data().Len() != 1 || part.Get("relationships") == nil }
	return earlier.get("relationships").Node != nil &&
		(!hasMore(later) || later.Get("type") != nil && !slices.ContainsFunc(earlier.parts, hasMore))
}
