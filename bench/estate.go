package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// estate is a set of generated modules, which both tools are given.
type estate struct {
	name string
	size int
	// upstream lists the modules that one reads.
	upstream func(at int) []int
	// distinct gives each module its own source, and aws adds that provider to each.
	distinct, aws bool
	// backend gives each a state outside the store, and provisioner a program to run. Each rules a saving out.
	backend, provisioner bool
	// wait is how long each module takes to be created.
	wait time.Duration
}

func chain(at int) []int { return layers(1)(at) }

func fan(at int) []int {
	if at == 0 {
		return nil
	}
	return []int{0}
}

// layers makes each module read two neighbours in the layer before its own.
func layers(width int) func(int) []int {
	return func(at int) []int {
		above := at - width
		switch {
		case above < 0:
			return nil
		case width == 1:
			return []int{above}
		}
		return []int{above, above - at%width + (at+1)%width}
	}
}

// depth counts the modules on the longest path.
func (e estate) depth() (deepest int) {
	depths := make([]int, e.size)
	for at := range depths {
		for _, above := range e.upstream(at) {
			depths[at] = max(depths[at], depths[above])
		}
		depths[at]++
		deepest = max(deepest, depths[at])
	}
	return deepest
}

func moduleName(at int) string { return fmt.Sprintf("m%03d", at) }

func (e estate) source(at int) string {
	if e.distinct {
		return "modules/" + moduleName(at)
	}
	return "modules/shared"
}

// moduleText builds a file that depends on every module upstream, and is the same whoever applies it.
const moduleText = `variable "name" { type = string }
variable "out" { type = string }
variable "note" { type = string }
variable "upstream" { type = list(string) }

resource "random_integer" "OWN" {
  min  = 1
  max  = 1000000000
  seed = join(",", concat([var.name], var.upstream))
}

resource "local_file" "OWN" {
  filename = "${var.out}/${var.name}"
  content  = jsonencode([random_integer.OWN.result, var.upstream, var.note, local.extra])
}

output "id" { value = "${var.name}-${random_integer.OWN.result}" }
`

// awsText makes no call: the provider renders the document itself, and is told to look nothing up.
const awsText = `
provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "none"
  secret_key                  = "none"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  skip_requesting_account_id  = true
  endpoints {
    iam = "http://127.0.0.1:1"
    sts = "http://127.0.0.1:1"
  }
}

data "aws_iam_policy_document" "OWN" {
  statement {
    actions   = ["s3:GetObject"]
    resources = ["arn:aws:s3:::${var.name}/*"]
  }
}

locals { extra = data.aws_iam_policy_document.OWN.json }
`

const waitText = `
resource "time_sleep" "OWN" { create_duration = "%s" }

locals { extra = time_sleep.OWN.id != "" }
`

const provisionerText = `
resource "terraform_data" "OWN" {
  provisioner "local-exec" { command = "true" }
}
`

const remoteStateText = `remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = %q }
}
`

func (e estate) module(at int) string {
	extra := "\nlocals { extra = \"OWN\" }\n"
	if e.aws {
		extra = awsText
	} else if e.wait > 0 {
		extra = fmt.Sprintf(waitText, e.wait)
	}
	if e.provisioner {
		extra += provisionerText
	}
	return strings.ReplaceAll(moduleText+extra, "OWN", filepath.Base(e.source(at)))
}

// files returns the modules, a blueprint and Terragrunt's units. The note is an
// input of the first module, and does not reach its output.
func (e estate) files(l *lab, note string) map[string]string {
	files := map[string]string{}
	var nodes, outputs strings.Builder
	for at := range e.size {
		name := moduleName(at)
		files["ours/"+e.source(at)+"/main.tf"], files["theirs/"+e.source(at)+"/main.tf"] = e.module(at), e.module(at)
		var reads, peerReads []string
		unit := fmt.Sprintf("terraform { source = \"../../%s\" }\n", e.source(at))
		for _, above := range e.upstream(at) {
			reads = append(reads, fmt.Sprintf("{get_output: [%s, id]}", moduleName(above)))
			peerReads = append(peerReads, fmt.Sprintf("dependency.%s.outputs.id", moduleName(above)))
			unit += fmt.Sprintf("dependency %q { config_path = \"../%[1]s\" }\n", moduleName(above))
		}
		backend := "{}"
		if e.backend {
			backend = fmt.Sprintf("{name: local, options: {path: %q}}", l.path("states/ours-"+name))
			unit += fmt.Sprintf(remoteStateText, l.path("states/theirs-"+name))
		}
		files["theirs/live/"+name+"/terragrunt.hcl"] = unit + fmt.Sprintf("inputs = { name = %q, out = %q, note = %q, upstream = [%s] }\n",
			name, l.path("built/theirs"), note, strings.Join(peerReads, ", "))
		fmt.Fprintf(&nodes, "  %s:\n    type: terraform.Module\n    properties:\n      source: %s\n"+
			"      variables: {name: %[1]s, out: %[3]q, note: %q, upstream: [%s]}\n      backend: %s\n",
			name, e.source(at), l.path("built/ours"), note, strings.Join(reads, ", "), backend)
		fmt.Fprintf(&outputs, "  %s: {value: {get_output: [%[1]s, id]}}\n", name)
		note = ""
	}
	files["ours/blueprint.yaml"] = "tosca_definitions_version: terrace_1_0\nnode_templates:\n" + nodes.String() + "outputs:\n" + outputs.String()
	return files
}
