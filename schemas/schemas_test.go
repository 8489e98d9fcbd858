package schemas_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/terrace/terrace/blueprint/yamltree"
	"github.com/terrace/terrace/schemas"
)

func validator(t *testing.T) func(yaml []byte) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemas.JSONSchema()))
	must(err)
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("blueprint.schema.json", document))
	schema, err := compiler.Compile("blueprint.schema.json")
	must(err)
	return func(yaml []byte) error {
		text, err := yamltree.Decode("blueprint.yaml", yaml)
		must(err)
		doc, err := yamltree.Parse("blueprint.yaml", text)
		must(err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(doc.Root.Value.JSON()))
		must(err)
		return schema.Validate(instance)
	}
}

func TestSchemaAcceptsEveryExample(t *testing.T) {
	validate := validator(t)
	for _, dir := range []string{"../examples", "../blueprint/testdata"} {
		checked := 0
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Name() != "blueprint.yaml" {
				return err
			}
			checked++
			data, err := os.ReadFile(path)
			if invalid := validate(data); invalid != nil {
				t.Errorf("%s: %v", path, invalid)
			}
			return err
		})
		if err != nil || checked == 0 {
			t.Errorf("%s: checked %d blueprints: %v", dir, checked, err)
		}
	}
}

func TestSchemaRejectsTypos(t *testing.T) {
	validate := validator(t)
	const right = `
tosca_definitions_version: terrace_1_0
inputs: {env: {default: dev, constraints: [{valid_values: [dev]}]}}
module_defaults: {backend: {name: pg}, retry: {errors: [x], attempts: {get_input: n}}, hooks: {on_error: page.sh}}
node_templates:
  app:
    for_each: inputs.regions
    retry: {get_input: retry}
    type: terraform.Module
    protect: true
    plan_checks: [{rule: destroy == 0}]
    properties: {source: app, variables: {env: {get_input: env}}}
    relationships: [{type: cloudify.relationships.depends_on, target: net}]
    interfaces: {admin: {backup: {implementation: backup.sh, max_retries: 2}}}
workflows: {nightly: {steps: [{operation: backup}]}}
outputs: {id: {value: 1}}
`
	if err := validate([]byte(right)); err != nil {
		t.Fatal(err)
	}
	for word, typo := range map[string]string{
		"terrace_1_0": "terrace_1", "node_templates": "nodes", "default": "defaults", "valid_values": "valid",
		"protect: true": "protect: 1", "rule:": "rules:", "variables": "vars", ", target: net": "",
		"backend": "backends", "attempts": "tries", "on_error": "on_failure", "inputs.regions": "3",
		"max_retries": "retries", "operation:": "op:", "value: 1": "description: x",
	} {
		if validate(bytes.Replace([]byte(right), []byte(word), []byte(typo), 1)) == nil {
			t.Errorf("accepted %q in place of %q", typo, word)
		}
	}
}
