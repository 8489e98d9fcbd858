package display

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/terrace/terrace/engine/run"
)

// Markdown writes a preview for a pull request: a table, and each node's changes folded below it.
func (s *Screen) Markdown(report *run.Report) {
	var out strings.Builder
	fmt.Fprintf(&out, "### Plan for %s\n\n%s\n\n", escape(report.DeploymentID), verdict(report))
	out.WriteString("| Node | Status | Add | Change | Destroy | Reason |\n|---|---|--:|--:|--:|---|\n")
	names := labels(report.Nodes)
	for at, node := range report.Nodes {
		reason := node.Reason
		if failed(node) {
			reason = "see below"
		}
		fmt.Fprintf(&out, "| %s | %s | %d | %d | %d | %s |\n", escape(names[at]), node.Status, node.Add, node.Change, node.Destroy, escape(reason))
	}
	for at, node := range report.Nodes {
		lines := detailsOf(node, true)
		if failed(node) {
			lines = append(lines, node.Reason)
		}
		if len(lines) == 0 {
			continue
		}
		body := Clean(strings.Join(lines, "\n"))
		fence := "```"
		for strings.Contains(body, fence) {
			fence += "`"
		}
		fmt.Fprintf(&out, "\n<details><summary>%s: %s</summary>\n\n%sdiff\n%s\n%[3]s\n\n</details>\n", escape(names[at]), node.Status, fence, body)
	}
	s.Print(out.String())
}

// escape makes text inert on one line of Markdown, HTML or a table, by character references.
func escape(text string) string {
	var out strings.Builder
	var previous rune
	for _, r := range strings.Join(strings.Fields(Clean(text)), " ") {
		// An underscore inside a word is never emphasis, and names are full of them.
		if strings.ContainsRune("\\`*[]<>&|~@$!", r) || r == '_' && !unicode.IsLetter(previous) && !unicode.IsDigit(previous) {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}
