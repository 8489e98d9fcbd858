package terraform

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins/terraform/providers"
)

// leftoverFile overrides, since a module may have only one block of required providers.
const leftoverFile = "terrace_state_override.tf.json"

// requireLeftovers adds a file that requires the providers which only the state
// still uses, and reports whether there are any. Init does not see a state that
// the store keeps, so it would drop a provider along with its last resource's block.
func (w *work) requireLeftovers() bool {
	// Init leaves out a provider that the user supplies, and a second name for that one would lose its configuration.
	if w.files[leftoverFile] != nil || w.tf.Overridden || w.getenv("TF_REATTACH_PROVIDERS") != "" {
		return false
	}
	chosen := providers.Chosen(w.layout.Root(""))
	required := map[string]map[string]string{}
	for _, address := range w.state.Providers() {
		source := shortSource(address)
		if !strings.HasPrefix(source, "terraform.io/builtin/") && !slices.ContainsFunc(chosen, func(c string) bool { return shortSource(c) == source }) {
			required[fmt.Sprint("terrace-state-", len(required))] = map[string]string{"source": source}
		}
	}
	if len(required) > 0 {
		w.files[leftoverFile], _ = json.Marshal(map[string]map[string]map[string]map[string]string{"terraform": {"required_providers": required}}) // strings always encode
	}
	return len(required) > 0
}

// shortSource leaves out a default host, which Terraform and OpenTofu each fill in with their own.
func shortSource(address string) string {
	return strings.TrimPrefix(strings.TrimPrefix(address, "registry.terraform.io/"), "registry.opentofu.org/")
}
