package config_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/config"
)

func tree(files map[string]string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			tree[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return tree
}

func TestRoaming(t *testing.T) {
	const download = `module "m" { source = "a/b/c" }` + "\n"
	for text, want := range map[string]bool{
		`resource "a" "b" {}`: false, `module "n" { source = "../lib" }`: false,
		`locals { a = file(var.a) }`: true, `data "external" "a" {}`: true,
	} {
		files := tree(map[string]string{"app/main.tf": download + text, "lib/main.tf": ""})
		m := config.Load(files, "app")
		if reach, err := m.Reach(files, value.Map(), nil); err != nil || !reach.Open || reach.Roams != want || m.MayRoam() != want {
			t.Errorf("%s: reach %+v, %v; as a download it roams: %v", text, reach, err, m.MayRoam())
		}
	}
	for name, text := range map[string]string{"a.tf": `resource "a" "b" { chart = "../c" }`, "b.tf": `locals { a = dirname(path.cwd) }`, "c.tf.json": "{}"} {
		if !config.Load(tree(map[string]string{name: text}), ".").MayRoam() {
			t.Errorf("a download with %s does not roam", text)
		}
	}
}

func TestReach(t *testing.T) {
	for _, c := range []struct{ name, file, text, variable, want string }{
		{name: "nothing", want: "s/app"},
		{name: "child and its own reads", text: `module "m" { source = "../lib" }`, want: "data/b s/app s/lib"},
		{name: "child of a child", text: `module "m" { source = "../../shared/a" }`, want: "s/app shared/a shared/b"},
		{name: "fileset", text: `locals { a = fileset("../../data", "*") }`, want: "data s/app"},
		{name: "one file", text: `locals { a = file("${path.module}/../../data/a") }`, want: "data/a s/app"},
		{name: "interpolated name", text: `locals { a = file("../../data/x-${var.n}.txt") }`, want: "data s/app"},
		{name: "missing file", text: `locals { a = fileexists("../../data/new") }`, want: "data s/app"},
		{name: "unknown base", text: `locals { a = file("${local.dir}/../x") }`, want: "."},
		{name: "dirname", text: `locals { a = dirname(abspath(path.module)) }`, want: "."},
		{name: "joined steps", text: `locals { a = join("/", ["..", "..", "data"]) }`, want: "."},
		{name: "command", text: "resource \"a\" \"b\" {\n provisioner \"local-exec\" { command = \"cat ../../data/a > out\" }\n}", want: "data/a s/app"},
		{name: "variable", variable: "../../data", want: "data s/app"},
		{name: "script", file: "run.sh", text: `cat "$(dirname "$0")/../../data/a" $DIR/../other/main.tf`, want: "data/a s/app s/other/main.tf"},
		{name: "link", file: "common.tf", text: "-> ../other/main.tf", want: "s/app s/other/main.tf"},
		{name: "json", file: "x.tf.json", text: `{"locals": {"a": "${file(\"../../data/a\")}"}}`, want: "data/a s/app"},
		{name: "prose", text: `variable "a" { description = "see ../../data" }` + "\n" + `locals { a = "wait..." }`, want: "s/app"},
		{name: "text that only looks like a path", variable: "../../../../x", want: "s/app"},
		{name: "backend", text: "terraform {\n backend \"local\" { path = \"../../../x\" }\n}", want: "s/app"},
		{name: "leaving", text: `locals { a = file("../../../x") }`, want: "error s/app/x.tf:1: the path ../../../x leaves"},
		{name: "leaving child", text: `module "m" { source = "../../../m" }`, want: "error s/app/x.tf:1: the path ../../../m leaves"},
		{name: "leaving variable", text: `locals { a = fileset(var.v, "*") }`, variable: "../../../x", want: "error variable v: the path"},
	} {
		files := map[string]string{"s/app/main.tf": "", "s/other/main.tf": "", "data/a": "", "data/b": "",
			"shared/a/main.tf": `module "b" { source = "../b" }`, "shared/b/main.tf": "",
			"s/lib/main.tf": `locals { b = "${path.module}/../../data/b" }`}
		if c.file == "" {
			c.file = "x.tf"
		}
		files["s/app/"+c.file] = c.text
		reach, err := config.Load(tree(files), "s/app").Reach(tree(files), value.Map().With("v", value.Strings(c.variable)), nil)
		got := strings.Join(reach.Paths, " ")
		if err != nil {
			got = "error " + err.Error()
		}
		if got != c.want && (err == nil || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

var flowing = tree(map[string]string{
	"main.tf": `
		locals { url = "https://${var.host}" }
		provider "a" { url = local.url }
		resource "t" "key" { seed = var.seed }
		provider "b" {
		  auth { token = t.key.id }
		}
		module "child" {
		  source = "./child"
		  inner  = var.nested
		  plain  = upper(var.secret.password)
		}
		module "far" {
		  source = "example/far/away"
		  x      = var.far
		}
		resource "t" "user" {
		  name = var.secret.name
		  tags = { a = "x", b = var.secret.password }
		}
		output "mixed" { value = { id = t.user.id, password = module.child.out } }`,
	"child/main.tf": `
		provider "c" { region = var.inner }
		resource "t" "inner" { text = var.plain }
		output "out" { value = t.inner.text }`,
})

func TestFeedsProvider(t *testing.T) {
	m := config.Load(flowing, ".")
	for variable, want := range map[string]bool{"host": true, "seed": true, "nested": true, "secret": false, "far": false} {
		if got := m.FeedsProvider(variable, false); got != want {
			t.Errorf("%s: got %t", variable, got)
		}
	}
	if !m.FeedsProvider("far", true) {
		t.Error("a downloaded module's provider is overlooked")
	}
}

func TestDerivedFollowsASecretAndNothingElse(t *testing.T) {
	flow := config.Load(flowing, ".").Derived([]string{"secret.password"})
	for name, want := range map[string]bool{
		"t.user.tags.b": true, "t.user.tags.a": false, "t.user.name": false, "t.user.id": false,
		config.ResourceName("module.child", "t.inner.text"): true,
		config.OutputName("mixed.password"):                 true,
		config.OutputName("mixed.id"):                       false,
	} {
		if got := flow.Covers(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestFindRoots(t *testing.T) {
	roots, err := config.FindRoots(tree(map[string]string{
		"a/main.tf":              `module "m" { source = "../lib" }` + "\n" + `variable "need" {}` + "\n" + `variable "may" { default = null }`,
		"b/main.tf.json":         `{"output": {"o": {"value": 1}}}`,
		"lib/main.tf":            `module "loop" { source = "../lib" }`,
		"a/.terraform/m/main.tf": "",
	}))
	if err != nil || len(roots) != 2 {
		t.Fatalf("got %v, %v", roots, err)
	}
	if want := []config.Variable{{Name: "need", Required: true}, {Name: "may"}}; !slices.Equal(roots[0].Variables, want) || !slices.Equal(roots[1].Outputs, []string{"o"}) {
		t.Errorf("got %+v and %+v", roots[0].Variables, roots[1].Outputs)
	}
}

func TestWithUnknowns(t *testing.T) {
	files, err := config.Load(tree(map[string]string{"main.tf": `variable "x" {
  sensitive = true
  validation {
    condition     = var.x != var.y
    error_message = "same"
  }
}
locals { a = "${var.x.id} var.x ${var.xy} ${var["x"]}" }
`}), ".").WithUnknowns(map[string]string{"x": "UNKNOWN"})
	if err != nil {
		t.Fatal(err)
	}
	want := "\n\n\n\n\n\n\n" + `locals { a = "${module.terrace_unknown.x.id} var.x ${var.xy} ${module.terrace_unknown["x"]}" }` + "\n"
	if got := string(files["main.tf"]); got != want {
		t.Errorf("got %q", got)
	}
	if child := string(files[".terrace_unknown/main.tf"]); strings.Contains(child, "var.y") || strings.Count(child, "sensitive = true") != 2 {
		t.Errorf("got the child %s", child)
	}
	if _, err := config.Load(tree(map[string]string{"main.tf.json": `{"variable": {"x": {}}}`}), ".").WithUnknowns(map[string]string{"x": "U"}); err == nil {
		t.Error("JSON was passed over in silence")
	}
}
