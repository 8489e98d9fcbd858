package starter_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/terrace/terrace/cmd/terrace/starter"
)

func TestFilesAreWiredOnlyWhereTheirNamesLeaveNoDoubt(t *testing.T) {
	const (
		plain = `variable "env" {}`
		fixed = "terraform {\n  backend \"s3\" { key = \"app\" }\n}\n" + plain
		bare  = "terraform {\n  backend \"s3\" {}\n}\n" + plain
	)
	// Each of want starts a line, and left counts the nodes and files that are left to a person.
	for _, c := range []struct {
		module, files string
		want          []string
		left          int
	}{
		{plain, "m/envs/dev/terraform.tfvars m/envs/prod/terraform.tfvars", []string{`variables_files: [{expr: '"envs/" + deployment.id + "/terraform.tfvars"'}]`}, 0},
		{bare, "m/dev.tfvars m/prod.tfvars m/s3-prod.tfbackend", []string{
			`variables_files: [{expr: 'deployment.id + ".tfvars"'}]`,
			`backend_config_files: [{expr: '"s3-" + deployment.id + ".tfbackend"'}]  # there is none for dev`,
		}, 0},
		{plain, "m/common.tfvars m/prod.tfvars", []string{"# variables_files: [common.tfvars, prod.tfvars]"}, 2},
		{plain, "m/prod.tfvars m/prod-eu.tfvars", []string{"# variables_files: [prod-eu.tfvars, prod.tfvars]"}, 2},
		{plain, "m/dev/eu.tfvars m/prod/us.tfvars", []string{"# variables_files: "}, 2},
		{plain, "m/only.tfvars m/terraform.tfvars m/.terraform/x.tfvars", []string{"# variables_files: [only.tfvars]"}, 1},
		{fixed, "m/dev.tfvars m/prod.tfvars", []string{"# Every deployment has the same state", "# workspace: "}, 1},
		{plain, "m/dev.tfvars m/prod.tfvars m/terraform.tfstate", []string{"# state_file: terraform.tfstate"}, 1},
		{plain, "m/dev.tfvars m/prod.tfvars m/terraform.tfstate.d/old/terraform.tfstate", []string{"# workspace: ", "# state_file: "}, 1},
		{bare + "\nlocals { w = terraform.workspace }", "m/terraform.tfvars m/a.tfbackend m/b.tfbackend", []string{"backend_config_files: ", "# workspace: "}, 1},
		{"", "envs/dev.tfvars envs/prod.tfvars", []string{"# envs/dev.tfvars, envs/prod.tfvars"}, 2},
	} {
		files := fstest.MapFS{"m/main.tf": {Data: []byte(c.module)}}
		for name := range strings.FieldsSeq(c.files) {
			files[name] = &fstest.MapFile{Data: []byte(`env = "x"`)}
		}
		draft, err := starter.Blueprint(files)
		if err != nil || len(draft.Inputs) > 0 || len(draft.Unlocated)+len(draft.Unused) != c.left {
			t.Errorf("%s: asks for %v, leaves %v and %v, and fails with %v", c.files, draft.Inputs, draft.Unlocated, draft.Unused, err)
		}
		for _, want := range c.want {
			if !strings.Contains(strings.ReplaceAll(string(draft.Text), "\n      ", "\n"), "\n"+want) {
				t.Errorf("%s: no line starts with %q in\n%s", c.files, want, draft.Text)
			}
		}
	}
}
