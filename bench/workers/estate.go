package main

import (
	"fmt"
	"strings"
)

// estate is a blueprint's files by name.
type estate map[string]string

const blueprintFile = "blueprint.yaml"

// emptySteps are as many as a module's install has.
var emptySteps = []string{"create", "configure", "start"}

// emptyNodes have operations that start no process: each removes a directory that is not there.
func emptyNodes(count int, chained bool) estate {
	var text strings.Builder
	text.WriteString("tosca_definitions_version: terrace_1_0\nnode_types:\n  Empty:\n    derived_from: cloudify.nodes.Root\n")
	text.WriteString("    interfaces:\n      cloudify.interfaces.lifecycle:\n")
	for _, step := range emptySteps {
		fmt.Fprintf(&text, "        %s: tf.cloudify_tf.tasks.uninstall\n", step)
	}
	text.WriteString("node_templates:\n")
	for at := range count {
		fmt.Fprintf(&text, "  n%d:\n    type: Empty\n", at)
		if chained && at > 0 {
			fmt.Fprintf(&text, "    relationships: [{type: cloudify.relationships.depends_on, target: n%d}]\n", at-1)
		}
	}
	return estate{blueprintFile: text.String()}
}

// waitingModules are real modules whose one resource takes a while, as a cloud's would. The
// waits are spread evenly around their mean: with equal ones, all slots would want the cores at the same moments.
func waitingModules(count int) estate {
	var text strings.Builder
	text.WriteString("tosca_definitions_version: terrace_1_0\nnode_templates:\n")
	for at := range count {
		share := 1 + 0.3*(float64(at*7%20)/9.5-1)
		fmt.Fprintf(&text, "  m%d: {type: terraform.Module, properties: {source: module, variables: {seconds: %.2f}}}\n", at, share*wait.Seconds())
	}
	return estate{blueprintFile: text.String(), "module/main.tf": `variable "seconds" {}
resource "terraform_data" "slow" {
  provisioner "local-exec" {
    command = "sleep ${var.seconds}"
  }
}
`}
}
