package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

const faultyBlueprint = `tosca_definitions_version: terrace_1_0
plugins:
  faulty: {executor: central_deployment_agent, install: false}
node_templates:
  sound: {type: cloudify.nodes.Root}
  broken:
    type: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: faulty.run}}
`

func TestAPanicFailsItsRunAloneAndFreesTheDeployment(t *testing.T) {
	home := t.TempDir()
	faulty := plugins.RunFunc(func(context.Context, *plugins.Operation) (plugins.Result, error) { panic("in a plugin") })
	e, err := engine.Open(engine.Config{
		Home: home, WorkDir: filepath.Join(home, "work"), KeyFile: filepath.Join(home, "key"),
		Plugins: deploy.Plugins{{Name: "faulty", Begin: func(plugins.Execution) plugins.Runner { return faulty }}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	path := filepath.Join(t.TempDir(), "blueprint.yaml")
	if err := os.WriteFile(path, []byte(faultyBlueprint), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, _, err := e.CreateDeployment(t.Context(), engine.Target{DeploymentID: "d", Address: deploy.Address{Path: path}}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		cause    string
		observer run.Observer
	}{
		{"in the workflow", run.Observer{Progress: func(run.Progress) { panic("in the workflow") }}},
		{"in a plugin", run.Observer{}},
	} {
		report, err := e.Start("d", engine.Invocation{Workflow: "install"}, engine.Control{Signals: run.NewSignals(), Observer: c.observer})
		if err == nil || !strings.Contains(err.Error()+report.ErrorDetails(), c.cause) {
			t.Fatalf("a panic %s gave %v%s", c.cause, err, report.ErrorDetails())
		}
		if last, err := e.Execution(engine.Choice{DeploymentID: "d"}, engine.Masked); err != nil || last.Status != store.Failed {
			t.Errorf("after a panic %s the execution is %s (%v)", c.cause, last.Status, err)
		}
	}
	if sound, err := e.NodeInstances("d", "sound"); err != nil || sound[0].State != "started" {
		t.Errorf("the other node is %v (%v)", sound, err)
	}
}
