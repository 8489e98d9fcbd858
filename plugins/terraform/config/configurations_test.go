package config_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/terrace/terrace/plugins/terraform/config"
)

func loadPairs(pairs ...string) *config.Module {
	files := fstest.MapFS{}
	for at := 0; at < len(pairs); at += 2 {
		files[pairs[at]] = &fstest.MapFile{Data: []byte(pairs[at+1])}
	}
	return config.Load(files, ".")
}

func requiring(entries string) string {
	return "terraform {\n required_providers {\n" + entries + "\n}\n}\n"
}

func TestSingleConfiguration(t *testing.T) {
	const child = `module "c" { source = "./c" }`
	for name, c := range map[string]struct {
		single bool
		files  []string
	}{
		"none":                     {true, []string{"a.tf", `resource "aws_vpc" "a" {}`}},
		"variables through locals": {true, []string{"a.tf", `provider "aws" { profile = local.a }`, "b.tf", `locals { a = lower(var.a) }`}},
		"another's alias":          {true, []string{"a.tf", `provider "google" { alias = "a" }`}},
		"a child that inherits":    {true, []string{"a.tf", child, "b.tf", `provider "aws" {}`, "c/a.tf", `resource "aws_vpc" "a" {}`}},
		"alias":                    {false, []string{"a.tf", `provider "aws" { alias = "a" }`}},
		"for_each":                 {false, []string{"a.tofu", `provider "aws" { for_each = var.a }`}},
		"aliases in JSON":          {false, []string{"a.tf.json", `{"provider": {"aws": [{}, {"alias": "a"}]}}`}},
		"alias by another name":    {false, []string{"a.tf", requiring(`x = { source = "HashiCorp/AWS" }`) + `provider "x" { alias = "a" }`}},
		"two names":                {false, []string{"a.tf", requiring(`x = { source = "hashicorp/aws" }`) + `resource "aws_vpc" "a" {}`}},
		"a child's block":          {false, []string{"a.tf", child, "c/a.tf", `provider "aws" {}`}},
		"a resource":               {false, []string{"a.tf", `provider "aws" { region = random_pet.a.id }`}},
		"data in JSON":             {false, []string{"a.tf.json", `{"provider": {"aws": {"assume_role": {"arn": "${data.a_b.c.d}"}}}}`}},
		"a module through locals":  {false, []string{"a.tf", "provider \"aws\" {\n assume_role { arn = local.a }\n}", "b.tf", `locals { a = module.c.a }`}},
		"the time":                 {false, []string{"a.tf", `provider "aws" { token = timestamp() }`}},
		"a file":                   {false, []string{"a.tf", `provider "aws" { token = file("a") }`}},
		"the phase":                {false, []string{"a.tf", `provider "aws" { profile = terraform.applying ? "a" : "b" }`}},
		"a subscription":           {true, []string{"a.tf", `resource "aws_sns_topic_subscription" "a" {}`}},
		"a program":                {false, []string{"a.tf", `data "external" "a" {}`}},
		"a broken child":           {false, []string{"a.tf", child, "c/a.tf", `provider {{`}},
	} {
		if got := loadPairs(c.files...).Configurations(nil).Single("registry.terraform.io/hashicorp/aws"); got != c.single {
			t.Errorf("%s: Single is %v", name, got)
		}
	}
}

func backend(key string) string { return "terraform {\n backend \"s3\" { key = \"" + key + "\" }\n}\n" }

func TestBackendBlocks(t *testing.T) {
	seen := map[string]bool{}
	for _, files := range [][]string{
		{"a.tf", backend("a")}, {"a.tf", backend("b")}, {"z.tf", backend("a"), "a_override.tf", backend("b")},
		{"z.tf", backend("a"), "a_override.tf", backend("c")}, {"z.tf", backend("b"), "a_override.tf", backend("a")},
		{"a.tf.json", `{"terraform": {"backend": {"s3": {"key": "a"}}}}`}, {"a.tf.json", `{"terraform": {"backend": {"s3": {"key": "b"}}}}`},
	} {
		blocks, constant := loadPairs(files...).BackendBlocks()
		text := strings.Join(blocks, "|")
		if seen[text] || !constant {
			t.Errorf("%q is not constant, or is spelt as another: %s", files, text)
		}
		seen[text] = true
	}
	for _, text := range []string{backend("${local.a}"), backend(`${file("a")}`), backend("${path.cwd}"), "terraform {\n cloud {}\n}"} {
		if _, constant := loadPairs("a.tf", text).BackendBlocks(); constant {
			t.Errorf("%q counts as constant", text)
		}
	}
}

func TestNeeds(t *testing.T) {
	const base = `resource "google_a" "a" { provider = google-beta }` + "\n"
	seen := map[string]string{}
	for _, more := range []string{
		"", `resource "google_a" "b" {}`, `data "local_file" "a" {}`, "check \"a\" {\n data \"http\" \"a\" {}\n}",
		`provider "google" { version = "1" }`, `provider "google" { version = "2" }`, `terraform { required_version = "1" }`,
		requiring(`a = { source = "a/a" }`), requiring(`a = { source = "b/a" }`), requiring(`a = { source = "b/a", version = "1" }`),
		`module "a" { source = "./c" }`, `module "b" { source = "./c" }`, `module "a" { source = "./d" }`,
	} {
		needs := loadPairs("a.tf", base+more, "c/a.tf", "", "d/a.tf", "").Needs()
		if other, repeated := seen[needs]; repeated || needs == "" {
			t.Errorf("%q has no digest, or that of %q", more, other)
		}
		seen[needs] = more
	}
	if more, ok := seen[loadPairs("b.tf", base+`resource "google_b" "b" { provider = google-beta }`).Needs()]; !ok || more != "" {
		t.Error("another resource of the same provider changes the digest")
	}
	if more, ok := seen[loadPairs("a.tf", base+backend("a"), "b_override.tf", backend("b")).Needs()]; !ok || more != "" {
		t.Error("a backend changes the digest")
	}
	if loadPairs("a.tf", base, "b_override.tf", backend("b")+base).Needs() != "" {
		t.Error("an override of more than the backend has a digest")
	}
	for _, text := range []string{"terraform {\n cloud {}\n}", `module "a" { source = "a/b/c" }`, "resource {{"} {
		if loadPairs("a.tf", text).Needs() != "" {
			t.Errorf("%q has a digest", text)
		}
	}
}
