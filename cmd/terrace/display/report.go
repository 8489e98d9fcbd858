package display

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// Summary writes what a run did: a line for each node, the totals and the outputs.
func (s *Screen) Summary(report *run.Report, took time.Duration) {
	if report.DryRun {
		s.Linef("\n%s", s.paint(bold, fmt.Sprintf("Dry run of %s on %s: nothing was done", Clean(report.WorkflowID), report.DeploymentID)))
		s.tree(report.Nodes, true)
		return
	}
	s.Linef("\n%s", s.paint(bold, fmt.Sprintf("%s of %s %s after %s", Clean(report.WorkflowID), report.DeploymentID, report.Status, elapsed(took))))
	s.tree(report.Nodes, false)
	if total := totals(report); total != (plugins.Counts{}) {
		s.Linef("\nResources: %d added, %d changed, %d destroyed.", total.Add, total.Change, total.Destroy)
	}
	s.outputs(report)
}

// Plan writes a preview as a tree of nodes and their resources.
func (s *Screen) Plan(report *run.Report) {
	s.Linef("%s", s.paint(bold, "Plan for "+report.DeploymentID))
	s.tree(report.Nodes, true)
	s.Linef("\n%s", verdict(report))
}

// Drift writes each module's status, with what was found.
func (s *Screen) Drift(report *run.Report) {
	s.Linef("%s", s.paint(bold, "Drift of "+report.DeploymentID))
	s.tree(report.Nodes, true)
	s.Linef("\n%s", tally(report))
}

// Failures writes the error of each node that has one.
func (s *Screen) Failures(report *run.Report) {
	for _, node := range report.Nodes {
		if failed(node) {
			s.Linef("\n%s\n%s", s.paint(red, Clean(node.NodeID)+" failed:"), indent(node.Reason, "  "))
		}
	}
}

func failed(node run.NodeReport) bool {
	return node.Status == run.Error || node.Status == run.Unchecked
}

func (s *Screen) outputs(report *run.Report) {
	if report.Outputs.Len() > 0 {
		s.Linef("\nOutputs:")
		s.Assignments(report.Outputs, "  ")
	}
}

func totals(report *run.Report) (total plugins.Counts) {
	for _, node := range report.Nodes {
		total.Add, total.Change, total.Destroy = total.Add+node.Add, total.Change+node.Change, total.Destroy+node.Destroy
	}
	return total
}

// tally counts nodes by status, in the order in which statuses first appear.
func tally(report *run.Report) string {
	counts := map[run.Status]int{}
	var order []run.Status
	for _, node := range report.Nodes {
		if counts[node.Status]++; counts[node.Status] == 1 {
			order = append(order, node.Status)
		}
	}
	parts := []string{}
	for _, status := range order {
		parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
	}
	if len(parts) == 0 {
		return "Nodes: none."
	}
	return "Nodes: " + strings.Join(parts, ", ") + "."
}

func verdict(report *run.Report) string {
	total := totals(report)
	return fmt.Sprintf("%s Resources: %d to add, %d to change, %d to destroy.", tally(report), total.Add, total.Change, total.Destroy)
}

// labels names each node, by its instance where it has several.
func labels(nodes []run.NodeReport) []string {
	instances := map[string]int{}
	for _, node := range nodes {
		instances[node.NodeID]++
	}
	names := make([]string, len(nodes))
	for at, node := range nodes {
		if names[at] = Clean(node.NodeID); instances[node.NodeID] > 1 {
			names[at] = Clean(node.InstanceID)
		}
	}
	return names
}

// mostSkipsListed is how many nodes may be skipped for one reason and still get a line each.
const mostSkipsListed = 5

// foldSkips puts one entry, at the end, in place of many nodes that were skipped for the same reason.
func foldSkips(nodes []run.NodeReport) []run.NodeReport {
	foldable := func(node run.NodeReport) bool { return node.Status == run.Skipped && len(detailsOf(node, true)) == 0 }
	skipped := map[string][]string{}
	for at, name := range labels(nodes) {
		if node := nodes[at]; foldable(node) {
			skipped[node.Reason] = append(skipped[node.Reason], name)
		}
	}
	maps.DeleteFunc(skipped, func(_ string, names []string) bool { return len(names) <= mostSkipsListed })
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node run.NodeReport) bool { return foldable(node) && skipped[node.Reason] != nil })
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		name := fmt.Sprintf("%d nodes", len(skipped[reason]))
		nodes = append(nodes, run.NodeReport{
			NodeID: name, InstanceID: name, Status: run.Skipped, Reason: reason, Notes: []string{run.Enumerate(skipped[reason])},
		})
	}
	return nodes
}

// tree writes a line for each node and, with details, its changes below it.
func (s *Screen) tree(nodes []run.NodeReport, details bool) {
	nodes = foldSkips(nodes)
	names := labels(nodes)
	var nameWidth, statusWidth int
	for at, node := range nodes {
		nameWidth, statusWidth = max(nameWidth, ansi.StringWidth(names[at])), max(statusWidth, len(node.Status))
	}
	var out strings.Builder
	for at, node := range nodes {
		parts := []string{"", pad(names[at], nameWidth), s.paint(statusStyle(node.Status), pad(string(node.Status), statusWidth))}
		if node.Counts != (plugins.Counts{}) && node.Status != run.Drifted {
			parts = append(parts, counts(node.Counts, details))
		}
		// A failure's reason is its whole error, which has a place of its own.
		if node.Reason != "" && !failed(node) {
			parts = append(parts, s.paint(faint, "("+strings.Join(strings.Fields(Clean(node.Reason)), " ")+")"))
		}
		out.WriteString(strings.TrimRight(strings.Join(parts, "  "), " ") + "\n")
		for _, line := range detailsOf(node, details) {
			out.WriteString(s.paint(detailStyle(line), indent(line, "    ")) + "\n")
		}
	}
	s.Print(out.String())
}

func counts(c plugins.Counts, future bool) string {
	if future {
		return fmt.Sprintf("+%d ~%d -%d", c.Add, c.Change, c.Destroy)
	}
	return fmt.Sprintf("%d added, %d changed, %d destroyed", c.Add, c.Change, c.Destroy)
}

func statusStyle(status run.Status) style {
	switch status {
	case run.Create, run.InSync:
		return green
	case run.Change, run.Undecided, run.Drifted, run.Desynchronized:
		return yellow
	case run.Destroy, run.Error, run.Unchecked:
		return red
	case run.Unchanged, run.Skipped:
		return faint
	}
	return plain
}

// detailsOf returns the lines below a node. Each starts with the sign of its action, as in a diff.
func detailsOf(node run.NodeReport, changes bool) (lines []string) {
	if changes {
		for _, resource := range node.Resources {
			lines = append(lines, changeLines(resource, resource.Address)...)
		}
		for _, output := range node.Outputs {
			lines = append(lines, changeLines(output, "output."+output.Address)...)
		}
		if len(node.Operations) > 0 {
			lines = append(lines, "> runs "+strings.Join(node.Operations, ", "))
		}
	}
	if node.State != "" && node.Status == run.Create {
		lines = append(lines, "# state: "+node.State)
	}
	for _, note := range node.Notes {
		lines = append(lines, "# "+note)
	}
	return lines
}

func changeLines(change run.Resource, address string) []string {
	sign, signed := map[plugins.Action]string{plugins.Create: "+", plugins.Update: "~", plugins.Delete: "-"}[change.Action]
	switch {
	case change.Action == plugins.Replace:
		sign, address = "-/+", address+" (replace)"
	case !signed:
		sign, address = "~", fmt.Sprintf("%s (%s)", address, change.Action)
	}
	lines := []string{sign + " " + address}
	for _, attribute := range change.Attributes {
		shown := spell(attribute.Before) + " -> " + spell(attribute.After)
		switch change.Action {
		case plugins.Create:
			shown = spell(attribute.After)
		case plugins.Delete:
			shown = spell(attribute.Before)
		}
		if attribute.Path == "" {
			lines[0] += " = " + shown
		} else {
			lines = append(lines, "    "+attribute.Path+" = "+shown)
		}
	}
	return lines
}

func detailStyle(line string) style {
	return map[byte]style{'+': green, '~': yellow, '-': red, '#': faint}[line[0]]
}

// spell leaves the stand-ins for unknown and sensitive values unquoted.
func spell(v value.Value) string {
	if text := v.Text(); text == value.UnknownText || text == value.Mask {
		return text
	}
	return string(v.JSON())
}

// Overall closes the reports of several deployments with their sum.
func (s *Screen) Overall(reports []*run.Report) { s.Linef("%s", overall(reports)) }

func overall(reports []*run.Report) string {
	var sum run.Report
	for _, report := range reports {
		sum.Nodes = append(sum.Nodes, report.Nodes...)
	}
	total := totals(&sum)
	return fmt.Sprintf("Deployments: %d. %s Resources: +%d ~%d -%d.", len(reports), tally(&sum), total.Add, total.Change, total.Destroy)
}

// Question writes what a yes would let happen, and then the question.
func (s *Screen) Question(deploymentID string, question run.Question) {
	s.tree(question.Nodes, true)
	s.Linef("\n%s", s.prompt(deploymentID, question))
}

// prompt names the deployment, since those of one blueprint ask the same questions.
func (s *Screen) prompt(deploymentID string, question run.Question) string {
	return s.paint(bold, Clean("Deployment "+deploymentID+": "+question.Prompt))
}
