package display

import (
	"fmt"
	"strings"

	"github.com/terrace/terrace/engine/deploy"
)

// GraphTree writes each node below those that it depends on. A node is opened only where it first appears.
func (s *Screen) GraphTree(nodes []deploy.Vertex) {
	dependents := map[string][]deploy.Vertex{}
	for _, node := range nodes {
		for _, target := range node.DependsOn {
			dependents[target] = append(dependents[target], node)
		}
	}
	var out strings.Builder
	opened := map[string]bool{}
	var write func(node deploy.Vertex, first, rest string)
	write = func(node deploy.Vertex, first, rest string) {
		if opened[node.ID] {
			fmt.Fprintf(&out, "%s%s %s\n", first, Clean(node.ID), s.paint(faint, "(see above)"))
			return
		}
		opened[node.ID] = true
		fmt.Fprintf(&out, "%s%s %s\n", first, Clean(node.ID), s.paint(faint, "("+Clean(node.Type)+")"))
		for at, dependent := range dependents[node.ID] {
			if at < len(dependents[node.ID])-1 {
				write(dependent, rest+"├── ", rest+"│   ")
			} else {
				write(dependent, rest+"└── ", rest+"    ")
			}
		}
	}
	for _, node := range nodes {
		if len(node.DependsOn) == 0 {
			write(node, "", "")
		}
	}
	s.Print(out.String())
}

// GraphMermaid writes a flowchart whose arrows follow the order of an install.
func (s *Screen) GraphMermaid(nodes []deploy.Vertex) {
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	number := map[string]int{}
	quote := strings.NewReplacer(`"`, "#quot;", "#", "#35;", "<", "#lt;", ">", "#gt;", "`", "#96;", "\n", " ")
	for at, node := range nodes {
		number[node.ID] = at
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", at, quote.Replace(Clean(node.ID)))
	}
	for at, node := range nodes {
		for _, target := range node.DependsOn {
			fmt.Fprintf(&out, "  n%d --> n%d\n", number[target], at)
		}
	}
	s.Print(out.String())
}

// GraphDOT writes a Graphviz graph whose arrows follow the order of an install.
func (s *Screen) GraphDOT(nodes []deploy.Vertex) {
	var out strings.Builder
	out.WriteString("digraph blueprint {\n")
	quote := strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`)
	for _, node := range nodes {
		fmt.Fprintf(&out, "  \"%s\";\n", quote.Replace(Clean(node.ID)))
		for _, target := range node.DependsOn {
			fmt.Fprintf(&out, "  \"%s\" -> \"%s\";\n", quote.Replace(Clean(target)), quote.Replace(Clean(node.ID)))
		}
	}
	s.Print(out.String() + "}\n")
}
