package config

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// unknownModule names the generated child module, its directory and the file that calls it.
const unknownModule = "terrace_unknown"

type edit struct {
	at   hcl.Range
	text string
}

// WithUnknowns returns the files, by path from the root module, that make some
// variables take the given expressions, which Terraform cannot know while it plans.
//
// Each variable moves into a child module, and so keeps its type, optional
// attributes, validations and sensitivity. Lines keep their numbers. It fails
// for a variable that JSON or an override file has a part in.
func (m *Module) WithUnknowns(expressions map[string]string) (map[string][]byte, error) {
	rewritten := map[string][]byte{}
	var child, arguments strings.Builder
	moved := map[string]bool{}
	for _, f := range m.files {
		body, native := f.body.(*hclsyntax.Body)
		var edits []edit
		for _, block := range blocksOf(f.body, map[string]int{"variable": 1}) {
			if name := block.Labels[0]; expressions[name] != "" && (!native || moved[name]) {
				return nil, fmt.Errorf("variable %s is declared in %s, which cannot be rewritten", name, f.name)
			}
		}
		if !native {
			for name := range expressions {
				if bytes.Contains(f.text, []byte("var."+name)) {
					return nil, fmt.Errorf("variable %s is read in %s, which cannot be rewritten", name, f.name)
				}
			}
			continue
		}
		for _, block := range body.Blocks {
			if block.Type != "variable" || len(block.Labels) != 1 || expressions[block.Labels[0]] == "" {
				edits = append(edits, redirections(block, expressions)...)
				continue
			}
			name := block.Labels[0]
			moved[name] = true
			edits = append(edits, blank(block.Range(), f.text))
			child.WriteString(m.movedVariable(block, f.text))
			fmt.Fprintf(&arguments, "  %s = %s\n", name, expressions[name])
		}
		if len(edits) > 0 {
			rewritten[f.name] = edited(f.text, edits)
		}
	}
	if len(moved) > 0 {
		rewritten["."+unknownModule+"/main.tf"] = []byte(child.String())
		rewritten[unknownModule+".tf"] = fmt.Appendf(nil, "module %q {\n  source = \"./.%[1]s\"\n%s}\n", unknownModule, &arguments)
	}
	return rewritten, nil
}

// variableRead returns the name in a traversal such as var.name or var["name"].
func variableRead(traversal hcl.Traversal) string {
	if traversal.RootName() != "var" || len(traversal) < 2 {
		return ""
	}
	if index, ok := traversal[1].(hcl.TraverseIndex); ok {
		return constantText(hcl.StaticExpr(index.Key, index.SrcRange))
	}
	attribute, _ := traversal[1].(hcl.TraverseAttr)
	return attribute.Name
}

func redirections(block *hclsyntax.Block, expressions map[string]string) []edit {
	var edits []edit
	eachExpression(block.Body, "", func(_ string, expr hcl.Expression) {
		for _, traversal := range expr.Variables() {
			if expressions[variableRead(traversal)] != "" {
				edits = append(edits, edit{traversal[0].SourceRange(), "module." + unknownModule})
			}
		}
	})
	return edits
}

// movedVariable returns a variable's block, less the validations that read
// anything else, and an output that passes it on.
func (m *Module) movedVariable(block *hclsyntax.Block, text []byte) string {
	name, whole := block.Labels[0], block.Range()
	var edits []edit
	for _, validation := range block.Body.Blocks {
		readsMore := false
		eachExpression(validation.Body, "", func(_ string, expr hcl.Expression) {
			readsMore = readsMore || slices.ContainsFunc(expr.Variables(), func(t hcl.Traversal) bool { return variableRead(t) != name })
		})
		if readsMore {
			edits = append(edits, blank(validation.Range(), text))
		}
	}
	declaration := edited(text[:whole.End.Byte], edits)[whole.Start.Byte:]
	marks := ""
	v, _ := m.Variable(name)
	if v.Sensitive {
		marks += "  sensitive = true\n"
	}
	if v.Ephemeral {
		marks += "  ephemeral = true\n"
	}
	return fmt.Sprintf("%s\noutput %q {\n  value = var.%[2]s\n%s}\n", declaration, name, marks)
}

func blank(at hcl.Range, text []byte) edit {
	return edit{at, strings.Repeat("\n", bytes.Count(at.SliceBytes(text), []byte("\n")))}
}

func edited(text []byte, edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.at.Start.Byte, b.at.Start.Byte) })
	var result []byte
	copied := 0
	for _, e := range slices.Compact(edits) {
		result = append(append(result, text[copied:e.at.Start.Byte]...), e.text...)
		copied = e.at.End.Byte
	}
	return append(result, text[copied:]...)
}
