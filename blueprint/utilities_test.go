package blueprint_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
)

func TestAnAbsentPartOfTheUtilitiesPluginNamesThePlugin(t *testing.T) {
	const head = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml, plugin:cloudify-utilities-plugin]\n"
	const ofThePlugin = ` of the plugin "cloudify-utilities-plugin"`
	root := func(body string) string {
		return "node_templates: {b: {type: cloudify.nodes.Root}, a: {type: cloudify.nodes.Root, " + body + "}}"
	}
	for text, want := range map[string]string{
		"node_templates: {a: {type: cloudify.nodes.File}}":              `node type "cloudify.nodes.File"` + ofThePlugin,
		"node_types: {mine: {derived_from: configuration_loader}}":      `node type "configuration_loader"` + ofThePlugin,
		root("relationships: [{type: load_from_config, target: b}]"):    `relationship type "load_from_config"` + ofThePlugin,
		root("interfaces: {i: {op: rest.cloudify_rest.tasks.execute}}"): `task "rest.cloudify_rest.tasks.execute"` + ofThePlugin,
		"workflows: {w: suspend.cloudify_suspend.workflows.backup}":     `task "suspend.cloudify_suspend.workflows.backup"` + ofThePlugin,
		root("interfaces: {i: {op: resources.sh}}"):                     "neither a file of the blueprint",
	} {
		_, err := blueprint.Parse(sourceOf(head + text))
		refused(t, err, want)
	}
}

func TestAMissingURLIsNotTakenForAPath(t *testing.T) {
	source := sourceOf(terrace + "imports: ['https://example.com/types.yaml']")
	source.Fetch = func(string) ([]byte, error) { return nil, fs.ErrNotExist }
	_, err := blueprint.Parse(source)
	refused(t, err, "does not exist", "check the URL")
	if strings.Contains(err.Error(), "relative") {
		t.Errorf("the hint is about paths: %v", err)
	}
}
