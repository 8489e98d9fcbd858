package blueprint_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

// lines repeats a format, giving it each number from 1 and the one before.
func lines(count int, format string) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		text.WriteString(strings.NewReplacer("$N", fmt.Sprint(n), "$P", fmt.Sprint(n-1)).Replace(format) + "\n")
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	inputs := func(count int, body string) string {
		return "inputs:\n  i0: {default: xxxxxxxx}\n" + lines(count, "  i$N: {default: "+body+"}") + fmt.Sprintf("outputs: {o: {value: {get_input: i%d}}}\n", count)
	}
	many := func(id string, count int, more string) string {
		return fmt.Sprintf("  %s: {type: cloudify.nodes.Root, instances: {deploy: %d}, %s}\n", id, count, more)
	}
	families := func(more string) string {
		return holder + "node_templates:\n  a: {type: T, for_each: 1..2000}\n  b: {type: T, for_each: 1..2000, " + more + "}\n"
	}
	dataTypes := func(count int) string {
		return "data_types:\n  D0: {properties: {a: {default: 1}}}\n" + lines(count, "  D$N: {properties: {a: {type: D$P}, b: {type: D$P}}}")
	}
	for _, c := range []struct{ text, want string }{
		{"imports: [ns--blueprint.yaml]", "limit of 1000 files"},
		{"node_types:\n  T0: {}\n" + lines(200, "  T$N: {derived_from: T$P}"), "deeper than the limit of 100"},
		{dataTypes(60), "larger than the limit of 64 MiB"},
		{dataTypes(19) + "node_types: {T: {properties: {p: {type: D19}}}}\nnode_templates:\n" + lines(100, "  n$N: {type: T}"), "together are larger"},
		{inputs(40, "{concat: [{get_input: i$P}, {get_input: i$P}]}"), "larger than the limit of 64 MiB"},
		{inputs(40, "[{get_input: i$P}, {get_input: i$P}]"), "larger than the limit of 64 MiB"},
		{inputs(8, "{string_replace: [{get_input: i$P}, x, {get_input: i$P}]}"), "larger than the limit of 64 MiB"},
		{inputs(60, "{get_input: i$P}"), "deeper than the limit of 50"},
		{"node_templates:\n" + many("a", 1000, "") + many("b", 1000, "relationships: [{type: cloudify.relationships.contained_in, target: a}]"), "limit of 100000 instances"},
		{"node_templates:\n" + many("a", 2000, "") + many("b", 2000, "relationships: [{type: cloudify.relationships.depends_on, target: a}]"), "limit of 2000000 links"},
		{families("relationships: [{type: cloudify.relationships.depends_on, target: a.*}]"), "limit of 2000000 links"},
		{families("properties: {p: {get_output: [a.*, o]}}"), "limit of 2000000 links"},
		{"node_templates:\n" + lines(500, "  n$N: {type: absent}"), "stopped at the limit of 200 errors"},
	} {
		_, err := create(sourceOf(terrace+c.text), value.Null())
		refused(t, err, c.want)
	}
}

// No input makes any phase panic, and every refusal is a diagnostic.
func FuzzBlueprint(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/language/*/blueprint.yaml"))(f) {
		f.Add(string(must(os.ReadFile(path))(f)))
	}
	f.Add(estate)
	f.Add(strings.Replace(regions, "type: dict", "default: {eu: {}, us: {}}", 1))
	f.Add(chain(2) + "module_defaults:\n  variables: {v: {get_output: [n1, x]}}\n  retry: {errors: [x]}\n  hooks:\n    on_error: |+\n      a\n      b\n")
	f.Add(chain(2) + "plan_checks: [{rule: add > 0}]\nworkflows: {w: {steps: [{operation: stop, when: 'true'}]}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := create(sourceOf(text), value.Null())
		if err == nil {
			_, err = d.outputs()
		}
		if found, _ := errors.AsType[blueprint.Diagnostics](err); err != nil && (len(found) == 0 || found.Error() == "") {
			t.Errorf("got %#v, want diagnostics", err)
		}
	})
}

// chain is a blueprint of modules that each read an input and the module before.
func chain(nodes int) string {
	return terrace + "inputs: {env: {default: dev}}\nnode_templates:\n  n0: {type: terraform.Module, properties: {source: modules/first}}\n" + lines(nodes-1, `  n$N:
    type: terraform.Module
    properties:
      source: modules/next
      variables:
        env: {get_input: env}
        upstream: {get_output: [n$P, id]}
    relationships:
      - type: cloudify.relationships.depends_on
        target: n$P`)
}

func BenchmarkValidate(b *testing.B) {
	for _, nodes := range []int{1000, 10000} {
		src := sourceOf(chain(nodes))
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				must(blueprint.Parse(src))(b)
			}
		})
	}
}

func BenchmarkBindAndLayOut(b *testing.B) {
	for _, nodes := range []int{1000, 10000} {
		parsed := parse(b, chain(nodes))
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				must(deploy(parsed.Bind(value.Null())))(b)
			}
		})
	}
}
