// Package schemas embeds the types that every blueprint can import, and the
// JSON Schema that editors check blueprints with.
package schemas

import _ "embed" // for the go:embed lines

// The importable files, as YAML.
var (
	// Types holds the built-in node types, relationships and workflows.
	//
	//go:embed types.yaml
	Types string
	// Terraform is what plugin:cloudify-terraform-plugin imports.
	//
	//go:embed terraform.yaml
	Terraform string
	// Utilities is what plugin:cloudify-utilities-plugin imports.
	//
	//go:embed utilities.yaml
	Utilities string
	// Scripted is what plugin:terrace-script-resources imports.
	//
	//go:embed scripted.yaml
	Scripted string
)

//go:embed blueprint.schema.json
var jsonSchema string

// JSONSchema returns the JSON Schema of a blueprint file.
func JSONSchema() []byte { return []byte(jsonSchema) }
