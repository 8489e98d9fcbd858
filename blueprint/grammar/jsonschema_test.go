package grammar

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
	"github.com/terrace/terrace/schemas"
)

var update = flag.Bool("update", false, "rewrite schemas/blueprint.schema.json")

type object = map[string]any

// generator writes shapes as JSON Schema, draft 7, which editors support best.
type generator struct{ definitions map[string]object }

func (g generator) schema(s shape) object {
	if name := s.name; name != "" {
		description := s.description
		s.name, s.description = "", ""
		g.definitions[name] = g.schema(s)
		return described(object{"$ref": "#/definitions/" + name}, description)
	}
	out := object{}
	names := map[value.Kind]string{value.KindBool: "boolean", value.KindInt: "integer", value.KindFloat: "number",
		value.KindString: "string", value.KindList: "array", value.KindMap: "object", value.KindNull: "null"}
	if len(s.kinds) > 0 && !s.isRequired {
		s = s.or(value.KindNull)
	}
	var types []string
	for _, kind := range s.kinds {
		types = append(types, names[kind])
	}
	switch {
	case s.choices != nil:
		out["enum"] = s.choices
	case types != nil:
		out["type"] = types
	}
	if s.each != nil && s.kinds[0] == value.KindList {
		out["items"] = g.schema(*s.each)
	} else if s.each != nil {
		out["additionalProperties"] = g.schema(*s.each)
	}
	if s.fields != nil {
		properties := object{}
		for key, field := range s.fields {
			properties[key] = g.schema(field)
		}
		out["properties"], out["additionalProperties"] = properties, false
		if s.advisory {
			// The whole may be a function, whose key is none of the fields.
			out["propertyNames"] = object{"pattern": "^(" + strings.Join(slices.Sorted(maps.Keys(s.fields)), "|") + "|get_.*|merge|expr)$"}
			delete(out, "additionalProperties")
		}
	}
	if required := s.keys(func(f shape) bool { return f.isRequired }); required != nil {
		out["required"] = required
	}
	return described(out, s.description)
}

func described(schema object, description string) object {
	if description != "" {
		schema["description"] = description
	}
	return schema
}

// shortModule lists the properties of terraform.Module, each of which may be a function.
func shortModule(t *testing.T) shape {
	doc, err := yamltree.Parse("terraform.yaml", schemas.Terraform)
	if err != nil {
		t.Fatal(err)
	}
	own := doc.Root.Get("node_types", "cloudify.nodes.terraform.Module", "properties").Value
	config := doc.Root.Get("data_types", own.Get("resource_config", "type").Text(), "properties").Value
	properties := fields{"use_external_resource": boolean(), "resource_id": anything(), "hooks": hooks(), "retry": retry()}
	for name, declared := range value.Merge(own.Without("resource_config"), config).Entries() {
		properties[name] = anything().doc(declared.Get("description").Text())
	}
	return record(properties)
}

// scriptedNodes gives each script-backed type its properties, each of which may be a function.
func (g generator) scriptedNodes(t *testing.T) (rules []object) {
	doc, err := yamltree.Parse("scripted.yaml", schemas.Scripted)
	if err != nil {
		t.Fatal(err)
	}
	for typeName, declaration := range doc.Root.Get("node_types").Value.Entries() {
		properties := fields{"use_external_resource": boolean(), "resource_id": anything()}
		for name, declared := range declaration.Get("properties").Entries() {
			properties[name] = anything().doc(declared.Get("description").Text())
		}
		rules = append(rules, object{
			"if":   object{"required": []string{"type"}, "properties": object{"type": object{"const": typeName}}},
			"then": object{"properties": object{"properties": g.schema(record(properties))}},
		})
	}
	return rules
}

func TestJSONSchemaIsCurrent(t *testing.T) {
	g := generator{definitions: map[string]object{}}
	root := g.schema(file())
	g.definitions["node"]["if"] = object{"required": []string{"type"}, "properties": object{"type": object{"const": "terraform.Module"}}}
	g.definitions["node"]["then"] = object{"properties": object{"properties": g.schema(shortModule(t).named("module"))}}
	defaults := object{"worker_queue": g.schema(workerQueue())}
	for name := range g.definitions["module"]["properties"].(object) {
		defaults[name] = object{"$ref": "#/definitions/module/properties/" + name}
	}
	g.definitions["moduleDefaults"] = maps.Clone(g.definitions["module"])
	g.definitions["moduleDefaults"]["properties"] = defaults
	g.definitions["node"]["allOf"] = g.scriptedNodes(t)
	root["$schema"], root["title"], root["definitions"] = "http://json-schema.org/draft-07/schema#", "terrace blueprint", g.definitions
	want, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile("../../schemas/blueprint.schema.json", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(schemas.JSONSchema(), want) {
		t.Error("schemas/blueprint.schema.json is stale; run: go test ./blueprint/grammar -update")
	}
}

// The parser takes the embedded files on trust.
func TestEmbeddedFilesFollowTheGrammar(t *testing.T) {
	for name, text := range map[string]string{
		"types.yaml": schemas.Types, "terraform.yaml": schemas.Terraform, "utilities.yaml": schemas.Utilities, "scripted.yaml": schemas.Scripted,
	} {
		doc, err := yamltree.Parse(name, text)
		if err != nil {
			t.Fatal(err)
		}
		Check(doc.Root, DSL15, func(f Fault) { t.Errorf("%s: %s", f.Pos, f.Message) })
	}
}
