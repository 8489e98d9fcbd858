package display

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Comment is all that one plan command tells a pull request, whose reviewers see neither its exit code nor its standard error.
type Comment struct {
	Err      error
	Warnings []Warning
	Reports  []*run.Report
}

// Warning is about a node, a whole deployment, or neither.
type Warning struct{ DeploymentID, NodeID, Message string }

// mostWarningsShown keeps the deprecations that every module repeats from burying the changes.
const mostWarningsShown = 10

// Markdown writes the error and the warnings, and then for each deployment a table with the nodes' changes folded below it.
func (s *Screen) Markdown(comment Comment) {
	var blocks []string
	if comment.Err != nil {
		blocks = append(blocks, "### The plan failed", fenced("text", comment.Err.Error()))
	}
	blocks = append(blocks, warningBlocks(comment.Warnings)...)
	for _, report := range comment.Reports {
		blocks = append(blocks, planBlocks(report)...)
	}
	if comment.Err == nil && len(comment.Reports) > 1 {
		blocks = append(blocks, overall(comment.Reports))
	}
	s.Linef("%s", strings.Join(blocks, "\n\n"))
}

func warningBlocks(warnings []Warning) []string {
	var general, ofNodes []string
	for _, warning := range warnings {
		parts := slices.DeleteFunc([]string{warning.DeploymentID, warning.NodeID, warning.Message}, func(part string) bool { return part == "" })
		if line := "- " + escape(strings.Join(parts, ": ")); warning.NodeID == "" {
			general = append(general, line)
		} else {
			ofNodes = append(ofNodes, line)
		}
	}
	slices.Sort(ofNodes) // nodes run in any order
	lines := slices.Concat(general, slices.Compact(ofNodes))
	if len(lines) == 0 {
		return nil
	}
	shown := min(len(lines), max(len(general), mostWarningsShown))
	blocks := []string{"### Warnings", strings.Join(lines[:shown], "\n")}
	if rest := lines[shown:]; len(rest) > 0 {
		blocks = append(blocks, folded(fmt.Sprintf("%d more", len(rest)), strings.Join(rest, "\n")))
	}
	return blocks
}

func planBlocks(report *run.Report) []string {
	blocks := []string{"### Plan for " + escape(report.DeploymentID), verdict(report)}
	if report.Status != store.Completed {
		// Totals would pass for those of the whole deployment.
		blocks[1] = "**Incomplete: see the error above.** " + tally(report)
	}
	var rows, details, groups []string
	idle := map[string][]string{}
	for at, name := range labels(report.Nodes) {
		node := report.Nodes[at]
		lines, reason := detailsOf(node, true), node.Reason
		if failed(node) {
			lines, reason = append(lines, reason), "see below"
		}
		if len(lines) == 0 && (node.Status == run.Skipped || node.Status == run.Unchanged) {
			group := strings.TrimSuffix(fmt.Sprintf("%s (%s)", node.Status, reason), " ()")
			if idle[group] = append(idle[group], name); len(idle[group]) == 1 {
				groups = append(groups, group)
			}
			continue
		}
		rows = append(rows, fmt.Sprintf("| %s | %s | %d | %d | %d | %s |", escape(name), node.Status, node.Add, node.Change, node.Destroy, escape(reason)))
		if len(lines) > 0 {
			details = append(details, folded(fmt.Sprintf("%s: %s", name, node.Status), fenced("diff", strings.Join(lines, "\n"))))
		}
	}
	if len(rows) > 0 {
		blocks = append(blocks, "| Node | Status | Add | Change | Destroy | Reason |\n|---|---|--:|--:|--:|---|\n"+strings.Join(rows, "\n"))
	}
	for _, group := range groups {
		details = append(details, folded(fmt.Sprintf("%d %s", len(idle[group]), group), escape(strings.Join(idle[group], ", "))))
	}
	return append(blocks, details...)
}

func folded(summary, body string) string {
	return fmt.Sprintf("<details><summary>%s</summary>\n\n%s\n\n</details>", escape(summary), body)
}

func fenced(language, text string) string {
	text, fence := Clean(text), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + text + "\n" + fence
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
