package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// probe is a plugin that judges each operation as it starts.
type probe struct {
	t *testing.T

	mu sync.Mutex
	// after holds, by node, the nodes that must have finished first in this workflow.
	after            map[string][]string
	failing, chosen  map[string]bool
	ran, finished    map[string]bool
	running, allowed int
}

func (p *probe) run(_ context.Context, op *plugins.Operation) (plugins.Result, error) {
	node := op.Instance.NodeID
	p.mu.Lock()
	if p.running++; p.running > p.allowed {
		p.t.Errorf("%d operations run at once, above the limit of %d", p.running, p.allowed)
	}
	if p.ran[node] || !p.chosen[node] {
		p.t.Errorf("%s ran twice, or without being chosen", node)
	}
	for _, earlier := range p.after[node] {
		if p.chosen[earlier] && !p.finished[earlier] {
			p.t.Errorf("%s ran before %s had succeeded", node, earlier)
		}
	}
	p.ran[node] = true
	p.mu.Unlock()

	runtime.Gosched()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running--
	if p.failing[node] {
		return plugins.Result{}, errors.New("as planned")
	}
	p.finished[node] = true
	return plugins.Result{}, nil
}

// randomGraph returns a blueprint in shuffled order, and each node's ancestors and descendants.
func randomGraph(random *rand.Rand) (text string, ancestors, descendants map[string][]string) {
	ancestors, descendants = map[string][]string{}, map[string][]string{}
	var templates []string
	for at := range 2 + random.IntN(30) {
		node := fmt.Sprint("n", at)
		ancestors[node] = nil
		var relationships []string
		for _, earlier := range random.Perm(at)[:random.IntN(min(at, 3)+1)] {
			target := fmt.Sprint("n", earlier)
			relationships = append(relationships, "{type: cloudify.relationships.depends_on, target: "+target+"}")
			ancestors[node] = append(append(ancestors[node], target), ancestors[target]...)
		}
		ancestors[node] = slices.Compact(slices.Sorted(slices.Values(ancestors[node])))
		for _, ancestor := range ancestors[node] {
			descendants[ancestor] = append(descendants[ancestor], node)
		}
		templates = append(templates, fmt.Sprintf("  %s: {type: Probed, relationships: [%s]}\n", node, strings.Join(relationships, ", ")))
	}
	random.Shuffle(len(templates), func(i, j int) { templates[i], templates[j] = templates[j], templates[i] })
	return `tosca_definitions_version: terrace_1_0
plugins:
  probe: {executor: central_deployment_agent, install: false}
node_types:
  Probed:
    derived_from: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: probe.run, delete: probe.run}}
node_templates:
` + strings.Join(templates, ""), ancestors, descendants
}

// Random graphs are installed and uninstalled in several tries, each with its own failures, filter and parallelism.
func TestRandomGraphsRunInOrderAndOnce(t *testing.T) {
	p := &probe{t: t}
	home := t.TempDir()
	e, err := engine.Open(engine.Config{
		Home: home, WorkDir: filepath.Join(home, "work"), KeyFile: filepath.Join(home, "key"),
		Plugins: deploy.Plugins{{Name: "probe", Begin: func(plugins.Execution) plugins.Runner { return plugins.RunFunc(p.run) }}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		text, ancestors, descendants := randomGraph(random)
		id, path := fmt.Sprint("seed", seed), filepath.Join(t.TempDir(), "blueprint.yaml")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, _, err := e.CreateDeployment(t.Context(), engine.Target{DeploymentID: id, Address: deploy.Address{Path: path}}); err != nil {
			t.Fatal(err)
		}
		for _, workflow := range []string{"install", "uninstall"} {
			p.after, p.finished = map[string]map[string][]string{"install": ancestors, "uninstall": descendants}[workflow], map[string]bool{}
			nodes := slices.Sorted(maps.Keys(ancestors))
			for try := range 3 {
				p.try(e, id, workflow, nodes, random, try == 2)
			}
			if len(p.finished) != len(nodes) || t.Failed() {
				t.Fatalf("%s of %s finished %d of %d nodes", workflow, id, len(p.finished), len(nodes))
			}
		}
	}
}

func (p *probe) try(e *engine.Engine, id, workflow string, nodes []string, random *rand.Rand, last bool) {
	p.failing, p.chosen, p.ran, p.allowed = map[string]bool{}, map[string]bool{}, maps.Clone(p.finished), 1+random.IntN(6)
	var filter []string
	for _, node := range nodes {
		p.failing[node] = !last && random.IntN(8) == 0
		if last || len(filter) == 0 || random.IntN(3) > 0 {
			filter = append(filter, node)
			if workflow == "uninstall" { // it refuses to strand dependents
				filter = append(filter, p.after[node]...)
			}
		}
	}
	for _, node := range filter {
		p.chosen[node] = true
	}
	before := maps.Clone(p.finished)
	call := engine.Invocation{Workflow: workflow, Parameters: blueprint.Given{Values: value.Null().With("node_ids", value.Strings(filter...))}}
	_, err := e.Start(id, call, engine.Control{Signals: run.NewSignals(), Options: run.Options{Parallelism: p.allowed}})

	fails := func(node string) bool { return p.chosen[node] && p.failing[node] && !before[node] }
	if (err != nil) != slices.ContainsFunc(nodes, fails) {
		p.t.Errorf("%s of %s gave %v", workflow, id, err)
	}
	for _, node := range filter {
		if !p.ran[node] && !slices.ContainsFunc(p.after[node], fails) {
			p.t.Errorf("%s of %s left out %s, which nothing blocked", workflow, id, node)
		}
	}
}
