package display

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

func TestNoTextForPeopleSteersTheTerminal(t *testing.T) {
	const text = "word\x1b[2J\u009b2J"
	data := value.Map().With(text, value.String(text)).With("list", value.Strings(text))
	nodes := []deploy.Vertex{{ID: text, Type: text}, {ID: "other", DependsOn: []string{text}}}
	report := &run.Report{WorkflowID: text, Outputs: data, Nodes: []run.NodeReport{
		{NodeID: text, Status: run.Error, Reason: text, Notes: []string{text}, Resources: []run.Resource{{Address: text}}},
	}}
	comment := Comment{Err: errors.New(text), Warnings: []Warning{{text, text, text}}, Reports: []*run.Report{report}}
	for name, write := range map[string]func(*Screen){
		"fields":      func(s *Screen) { s.Fields(data) },
		"assignments": func(s *Screen) { s.Assignments(data, "") },
		"table":       func(s *Screen) { s.Table([]value.Value{data}, "list") },
		"tree":        func(s *Screen) { s.GraphTree(nodes) },
		"mermaid":     func(s *Screen) { s.GraphMermaid(nodes) },
		"dot":         func(s *Screen) { s.GraphDOT(nodes) },
		"summary":     func(s *Screen) { s.Summary(report, 0) },
		"dry run":     func(s *Screen) { s.Summary(&run.Report{WorkflowID: text, DryRun: true}, 0) },
		"plan":        func(s *Screen) { s.Plan(report) },
		"markdown":    func(s *Screen) { s.Markdown(comment) },
		"failures":    func(s *Screen) { s.Failures(report) },
		"event":       func(s *Screen) { s.EventText(Origin{}, store.Event{InstanceID: text, Operation: text, Message: text}) },
		"message":     func(s *Screen) { (&Watcher{Err: s}).Tell(text) },
	} {
		file, err := os.Create(filepath.Join(t.TempDir(), "screen"))
		if err != nil {
			t.Fatal(err)
		}
		write(NewScreen(file))
		file.Close()
		if shown, err := os.ReadFile(file.Name()); !strings.Contains(string(shown), "word") || strings.ContainsAny(string(shown), "\x1b\u009b") {
			t.Errorf("%s shows %q (%v)", name, shown, err)
		}
	}
}
