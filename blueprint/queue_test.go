package blueprint_test

import (
	"testing"

	"github.com/terrace/terrace/blueprint/value"
)

func TestWorkerQueue(t *testing.T) {
	bound := bind(t, terrace+`inputs: {zone: {default: dmz}}
module_defaults: {worker_queue: cloud}
node_templates:
  bare: {type: terraform.Module}
  long: {type: cloudify.nodes.terraform.Module}
  own: {type: terraform.Module, worker_queue: {get_input: zone}}
  none: {type: terraform.Module, worker_queue: null}
  script: {type: cloudify.nodes.Root}
  each: {type: cloudify.nodes.Root, for_each: [eu], worker_queue: {expr: '"site-" + each.key'}}
`, "")
	for node, want := range map[string]string{"bare": "cloud", "long": "cloud", "own": "dmz", "none": "", "script": "", "each.eu": "site-eu"} {
		same(t, bound.Node(node).WorkerQueue, want)
	}
	for queue, want := range map[string]string{
		"'Big Iron'":      "cannot name a queue",
		"[a]":             "worker_queue must be a string",
		"{get_secret: x}": "must be known when the deployment is created",
	} {
		_, err := create(sourceOf(terrace+"node_templates: {r: {type: cloudify.nodes.Root, worker_queue: "+queue+"}}"), value.Null())
		refused(t, err, want)
	}
}
