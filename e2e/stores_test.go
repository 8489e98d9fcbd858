package e2e

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const keptStores = "testdata/stores"

var storeToWrite = flag.String("stores.write", "", "first write this `NAME` in "+keptStores+", with today's binary")

const keptBlueprint = `tosca_definitions_version: terrace_1_0
imports: [logged.yaml]
inputs:
  generation: {type: integer}
labels:
  team: {values: [platform]}
node_templates:
  module:
    type: terraform.Module
    properties: {source: logged, variables: {name: module, generation: {get_input: generation}}}
  script:
    type: Logged
    properties: {name: script}
    relationships: [{type: cloudify.relationships.depends_on, target: module}]
    interfaces:
      cloudify.interfaces.lifecycle:
        start: {implementation: start.sh, inputs: {token: {get_secret: token}}}
outputs:
  ids: {value: {get_output: [module, ids]}}
  token: {value: {get_attribute: [script, token]}}
`

// writeStore leaves one deployment installed, and another halfway, after a failure.
func writeStore(t *testing.T, dir string) {
	o := newOperator(t, "terraform")
	o.write("bp/kept.yaml", keptBlueprint)
	o.write("bp/start.sh", `test -z "$FAIL" && ctx instance runtime-properties token "$token"`)
	o.run("secrets", "create", "token", "-s", "kept-secret")
	o.run("apply", "bp/kept.yaml", "-d", "whole", "-i", "generation=1", "--auto-approve")
	o.run("apply", "-d", "whole", "-i", "generation=2", "--auto-approve")
	o.env = append(o.env, "FAIL=yes")
	if o.wait(o.start("apply", "bp/kept.yaml", "-d", "halfway", "-i", "generation=1", "--auto-approve")) != 1 {
		t.Fatal(o.output)
	}
	o.run("backup", "terrace.db")
	o.check(errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)))
	for _, name := range []string{"terrace.db", "home/key", "ledger"} {
		o.check(os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(readFile(t, o.path(name))), 0o644))
	}
}

// TestKeptStores opens the stores that released versions wrote. None is ever
// rewritten once released; a release whose formats differ adds its own:
//
//	go test ./e2e -run TestKeptStores -count=1 -stores.write NAME
func TestKeptStores(t *testing.T) {
	t.Parallel()
	if *storeToWrite != "" {
		writeStore(t, filepath.Join(keptStores, *storeToWrite))
	}
	stores, err := os.ReadDir(keptStores)
	if len(stores) == 0 {
		t.Fatal("there is no kept store:", err)
	}
	for _, kept := range stores {
		t.Run(kept.Name(), func(t *testing.T) { useKeptStore(t, filepath.Join(keptStores, kept.Name())) })
	}
}

func useKeptStore(t *testing.T, dir string) {
	o := newOperator(t, "terraform")
	o.check(errors.Join(os.CopyFS(o.path("home"), os.DirFS(dir)), os.Rename(o.path("home/ledger"), o.path("ledger")), os.RemoveAll(o.path("bp"))))
	for _, step := range [][2]string{
		// A rotation decrypts every value, and gc reads every tree.
		{"secrets rotate-key", "new key"},
		{"gc --keep-days 65535", "removed 0 executions"},
		{"secrets get token", "kept-secret"},
		{"deployments list --json", "platform"},
		{"deployments outputs whole", "(sensitive)"},
		{"deployments outputs whole --show-sensitive", "kept-secret"},
		{"events list -d whole", "Creation complete"},
		{"state pull -d whole module", "terraform_data"},
		{"plan -d whole --detailed-exitcode", "unchanged"},
		{"executions resume -d halfway", "apply of halfway completed"},
		{"uninstall halfway", "2 destroyed"},
		{"uninstall whole", "2 destroyed"},
	} {
		if o.run(strings.Fields(step[0])...); !strings.Contains(o.output, step[1]) {
			t.Errorf("%s gives no %q:\n%s", step[0], step[1], o.output)
		}
	}
	log := readFile(t, o.path("ledger"))
	for line := range strings.Lines(log) {
		if object, ok := strings.CutPrefix(line, "create "); ok && strings.Count(log, line) != strings.Count(log, "destroy "+object) {
			t.Errorf("%s is left in:\n%s", object, log)
		}
	}
}
