package deploy

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// findings collects the problems of one blueprint.
type findings struct {
	blueprint        *blueprint.Blueprint
	errors, warnings blueprint.Diagnostics
}

func (f *findings) refuse(pos blueprint.Pos, message, hint string) {
	f.errors = append(f.errors, f.blueprint.Diagnose(pos, "error", message, hint))
}

func (f *findings) result() (blueprint.Diagnostics, error) {
	warnings := distinct(slices.Concat(f.blueprint.Warnings, f.warnings))
	if len(f.errors) > 0 {
		return warnings, distinct(f.errors)
	}
	return warnings, nil
}

// distinct drops repeats, since the nodes of a for_each share their mistakes.
func distinct(diagnostics blueprint.Diagnostics) blueprint.Diagnostics {
	seen := map[blueprint.Diagnostic]bool{}
	return slices.DeleteFunc(diagnostics, func(d blueprint.Diagnostic) bool {
		defer func() { seen[d] = true }()
		return seen[d]
	})
}

// Inspect makes the checks that need plugins but no inputs. It returns all of
// the blueprint's warnings, and its errors as [blueprint.Diagnostics].
func (p Plugins) Inspect(b *blueprint.Blueprint, files fs.FS) (blueprint.Diagnostics, error) {
	f := &findings{blueprint: b}
	p.checkLoops(f, b.Nodes)
	p.checkFiles(f, b.Nodes, b.OutputReads(), files)
	f.warnings = append(f.warnings, scheduleFaults(b, "warning")...)
	return f.result()
}

// Check is [Plugins.Inspect] with all that deploying a definition needs besides.
func (c *Catalog) Check(d *Definition) (blueprint.Diagnostics, error) {
	f := &findings{blueprint: d.Revision.Blueprint}
	c.Plugins.checkLoops(f, d.Bound.Nodes)
	c.Plugins.checkFiles(f, d.Bound.Nodes, d.Bound.OutputReads(), d.Revision.files)
	c.Plugins.checkMappings(f, d.Bound.Nodes)
	f.errors = append(f.errors, scheduleFaults(f.blueprint, "error")...)
	checked := map[string]bool{}
	for _, secret := range d.Bound.Secrets {
		if checked[secret.Name] || c.Borrowed.Offers(secret.Name) {
			continue
		}
		checked[secret.Name] = true
		if _, err := c.Store.Secret(secret.Name); store.IsNotFound(err) {
			f.refuse(secret.Pos, err.Error(), "create it with: terrace secrets create "+secret.Name+" -f FILE")
		} else if err != nil {
			return nil, err
		}
	}
	return f.result()
}

// checkLoops finds the loops that references close; the parser has refused the others.
func (p Plugins) checkLoops(f *findings, nodes []*blueprint.Node) {
	edges := make(map[string][]string, len(nodes))
	for _, vertex := range p.Vertices(nodes) {
		edges[vertex.ID] = vertex.DependsOn
	}
	loop := blueprint.Loop(edges)
	for _, node := range nodes {
		at := slices.Index(loop, node.ID)
		for _, reference := range node.References {
			if at >= 0 && reference.Node == loop[at+1] && p.Traits(node).OrderedByReferences {
				f.refuse(reference.Pos, "these nodes depend on each other in a loop: "+strings.Join(loop, " -> "),
					"a module depends on every node that its properties read; remove one of those references or relationships")
				return
			}
		}
	}
}

func (p Plugins) checkFiles(f *findings, nodes []*blueprint.Node, reads []blueprint.Reference, files fs.FS) {
	inspections, templates := map[string]plugins.Inspection{}, map[string]string{}
	for _, node := range nodes {
		inspect := p.Traits(node).Inspect
		if inspect == nil || node.Origin != "" {
			continue
		}
		inspections[node.ID], templates[node.ID] = inspect(files, node.Properties.Static()), node.Template
		for _, warning := range inspections[node.ID].Warnings {
			pos := node.Properties.At(warning.Path...).Pos()
			f.warnings = append(f.warnings, f.blueprint.Diagnose(pos, "warning", warning.Message, warning.Hint))
		}
	}
	p.checkUnused(f, nodes, inspections)
	for _, read := range reads {
		inspection := inspections[read.Node]
		if !inspection.OutputsKnown || slices.Contains(inspection.Outputs, read.Output) {
			continue
		}
		hint := blueprint.Suggest(read.Output, inspection.Outputs)
		if hint == "" {
			hint = "declare it in the module with an output block"
		}
		f.refuse(read.Pos, fmt.Sprintf("the module of node %q has no output %q", templates[read.Node], read.Output), hint)
	}
}

// checkUnused reports the shared settings that no node uses. A misspelt one is refused, since a default would take its place.
func (p Plugins) checkUnused(f *findings, nodes []*blueprint.Node, inspections map[string]plugins.Inspection) {
	modules := slices.DeleteFunc(slices.Clone(nodes), func(node *blueprint.Node) bool { return p.Traits(node).Inspect == nil })
	unused := map[blueprint.Pos][]plugins.Warning{}
	for _, node := range modules {
		for _, warning := range inspections[node.ID].Unused {
			pos := node.Properties.At(warning.Path...).Pos()
			if unused[pos] = append(unused[pos], warning); len(unused[pos]) < len(modules) {
				continue
			}
			if at := slices.IndexFunc(unused[pos], func(w plugins.Warning) bool { return w.Slip }); at >= 0 {
				f.refuse(pos, warning.Message, unused[pos][at].Hint)
			} else {
				f.warnings = append(f.warnings, f.blueprint.Diagnose(pos, "warning", warning.Message, warning.Hint))
			}
		}
	}
}

func (p Plugins) checkMappings(f *findings, nodes []*blueprint.Node) {
	lacking := map[string]*blueprint.Operation{}
	note := func(operations map[string]*blueprint.Operation) {
		for _, op := range operations {
			// Built-in types map operations that no workflow here runs, such as an agent's.
			if op.Plugin == "" || op.BuiltIn {
				continue
			}
			if _, ok := p.Find(op.Plugin); !ok && (lacking[op.Plugin] == nil || op.Name < lacking[op.Plugin].Name) {
				lacking[op.Plugin] = op
			}
		}
	}
	for _, node := range nodes {
		note(node.Operations)
		for _, relationship := range node.Relationships {
			note(relationship.SourceOperations)
			note(relationship.TargetOperations)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		op := lacking[name]
		f.refuse(op.Pos, fmt.Sprintf("operation %s needs the plugin %q, which terrace does not have", op.Name, name),
			"map the operation to a script, or do its work in a Terraform module")
	}
}
