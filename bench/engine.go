package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func engineRows() []row {
	return []row{
		{"engine-nodes", noOperations},
		{"engine-scripts", scripts},
		{"engine-start", startUp},
		{"engine-store", fullStore},
		{"engine-resources", manyResources},
	}
}

const quickLimit = 15 * time.Millisecond

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// blueprint has nodes that form a binary tree, each with a script as its create operation if one is named.
func blueprint(nodes int, script string) string {
	var text strings.Builder
	text.WriteString("tosca_definitions_version: terrace_1_0\noutputs:\n  first: {value: {get_attribute: [n0, node_instance_id]}}\nnode_templates:\n")
	for at := range nodes {
		fmt.Fprintf(&text, "  n%d:\n    type: cloudify.nodes.Root\n", at)
		if at > 0 {
			fmt.Fprintf(&text, "    relationships:\n      - {type: cloudify.relationships.depends_on, target: n%d}\n", (at-1)/2)
		}
		if script != "" {
			fmt.Fprintf(&text, "    interfaces:\n      cloudify.interfaces.lifecycle: {create: %s}\n", script)
		}
	}
	return text.String()
}

// install measures the install of a blueprint as a deployment, and checks that all its nodes have started.
func (l *lab) install(name string, nodes int, script string) (cost, error) {
	files := map[string]string{name + "/blueprint.yaml": blueprint(nodes, "")}
	if script != "" {
		files = map[string]string{name + "/blueprint.yaml": blueprint(nodes, "run.sh"), name + "/run.sh": "#!/bin/sh\n" + script + "\n"}
	}
	if err := l.write(files); err != nil {
		return cost{}, err
	}
	c, err := l.ours("install", name+"/blueprint.yaml", "-b", name, "-d", name)
	if err != nil {
		return c, err
	}
	listed, err := l.ours("node-instances", "list", "-d", name, "--json")
	if started := bytes.Count(listed.stdout, []byte(`"started"`)); err == nil && started != nodes {
		err = fmt.Errorf("%d of %d nodes have started", started, nodes)
	}
	return c, err
}

func noOperations(l *lab) error {
	small, err := l.install("small", 1000, "")
	if err := errors.Join(err, os.RemoveAll(l.path("home"))); err != nil {
		return err
	}
	large, err := l.install("large", 10000, "")
	if err != nil {
		return err
	}
	small.memory, large.memory = small.largest, large.largest // one process, which samples could miss
	growth := large.wall.Seconds() / small.wall.Seconds()
	fmt.Printf("- 1,000 nodes, wall s / CPU s / MB: %s. %s\n", small, verdict("0.5 s", small.wall <= 500*time.Millisecond))
	fmt.Printf("- 10,000 nodes: %s, %.1f times as long. %s\n", large, growth, verdict("12 times and 500 MB", growth <= 12 && large.memory <= 500e6))
	return nil
}

func scripts(l *lab) error {
	c, err := l.install("scripts", 100, "echo done")
	if err == nil {
		fmt.Printf("- 100 scripts, wall s / CPU s / MB: %s. %s\n", c, verdict("0.8 s of CPU", c.cpu <= 800*time.Millisecond))
	}
	return err
}

func startUp(l *lab) error {
	const calls = 200
	version, versionErr := l.typical("version")
	_, firstErr := l.install("first", 1, "true") // this one makes the store
	without, withoutErr := l.install("without", 1, "true")
	with, withErr := l.install("with", 1, "set -e\n"+strings.Repeat("ctx node id\n", calls))
	if err := errors.Join(versionErr, firstErr, withoutErr, withErr); err != nil {
		return err
	}
	call := (with.wall - without.wall) / calls
	fmt.Printf("- version: %s. %s\n", milliseconds(version), verdict("15 ms", version <= quickLimit))
	fmt.Printf("- one ctx call: %s. %s\n", milliseconds(call), verdict("15 ms", call <= quickLimit))
	return nil
}

// timedTerraform logs the CPU time of each command. The module has no provider, so that is all that is not ours.
const timedTerraform = "#!/bin/sh\n%q \"$@\"\ncode=$?\ntimes >> %q\nexit $code\n"

func manyResources(l *lab) error {
	const resources = 5000
	err := l.write(map[string]string{
		"bin/terraform":       fmt.Sprintf(timedTerraform, filepath.Join(l.tools, "bin", "terraform"), l.path("times")),
		"ours/blueprint.yaml": "tosca_definitions_version: terrace_1_0\nnode_templates:\n  big: {type: terraform.Module, properties: {source: big}}\n",
		"ours/big/main.tf":    fmt.Sprintf("resource \"terraform_data\" \"each\" {\n  count = %d\n  input = count.index\n}\n", resources),
	})
	if err != nil {
		return err
	}
	for _, w := range works[:3] {
		c, err := l.ours(strings.Fields(w.ours)...)
		if err != nil {
			return err
		}
		terraform, err := takeTimes(l.path("times"))
		if err != nil {
			return err
		}
		share := 100 * (c.cpu - terraform).Seconds() / c.cpu.Seconds()
		fmt.Printf("- %s of %d resources, wall s / CPU s / MB: %s, of which %.1f%% of the CPU is ours. %s\n",
			w.name, resources, c, share, verdict("Under 10%", share < 10))
	}
	return nil
}

// takeTimes adds up what the shell's times command has logged, and removes the log.
func takeTimes(name string) (total time.Duration, err error) {
	text, err := os.ReadFile(name)
	for field := range strings.FieldsSeq(string(text)) {
		spent, err := time.ParseDuration(field)
		if err != nil {
			return 0, err
		}
		total += spent
	}
	return total, errors.Join(err, os.Remove(name))
}
