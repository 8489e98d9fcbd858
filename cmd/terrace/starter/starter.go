// Package starter writes a first blueprint for the Terraform modules in a directory.
package starter

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform"
)

const sample = `  # No root module was found, so here is one to start from.
  hello:
    type: terraform.Module
    properties:
      contents: |
        resource "terraform_data" "hello" {
          input = "hello"
        }
`

// Draft is a first blueprint.
type Draft struct {
	Text []byte
	// Nodes and Inputs list what it declares. Every input is required.
	Nodes, Inputs []string
	// Unlocated lists the nodes of which a person has yet to say where their states are.
	Unlocated []string
}

// Blueprint drafts a blueprint for files.
func Blueprint(files fs.FS) (Draft, error) {
	modules, err := terraform.FindRootModules(files)
	if err != nil {
		return Draft{}, err
	}
	ids := nodeIDs(modules)
	var unlocated []string
	producers := map[string]string{}
	for at, module := range modules {
		for _, output := range module.Outputs {
			producers[output] = ids[at]
		}
	}
	inputs := map[string]value.Kind{}
	var nodes strings.Builder
	for at, module := range modules {
		writeNode(&nodes, files, ids[at], module, producers, inputs)
		if stateHint(module) != "" {
			unlocated = append(unlocated, ids[at])
		}
	}
	if len(modules) == 0 {
		nodes.WriteString(sample)
		ids = []string{"hello"}
	}

	text, names := []byte("tosca_definitions_version: terrace_1_0\n"), slices.Sorted(maps.Keys(inputs))
	if len(inputs) > 0 {
		text = append(text, "\ninputs:\n"...)
	}
	for _, name := range names {
		text = fmt.Appendf(text, "  %s: {%s}\n", scalar(name), declaration(inputs[name]))
	}
	return Draft{Text: fmt.Appendf(text, "\nnode_templates:\n%s", nodes.String()), Nodes: ids, Inputs: names, Unlocated: unlocated}, nil
}

// stateHint returns a comment for a module whose files do not tell which state is a deployment's.
func stateHint(module terraform.RootModule) string {
	switch {
	case module.BareBackend != "":
		return fmt.Sprintf("      # backend_config: {}  # what you give terraform init for the backend %q\n", module.BareBackend)
	case len(module.WorkspaceStates) > 0:
		return `      # state_file: {expr: '"terraform.tfstate.d/" + deployment.id + "/terraform.tfstate"'}  # its workspace's state` + "\n"
	}
	return ""
}

func writeNode(out *strings.Builder, files fs.FS, id string, module terraform.RootModule, producers map[string]string, inputs map[string]value.Kind) {
	if out.Len() > 0 {
		out.WriteString("\n")
	}
	fmt.Fprintf(out, "  %s:\n    type: terraform.Module\n    properties:\n      source: %s\n", scalar(id), scalar(module.Dir))
	if _, err := fs.Stat(files, path.Join(module.Dir, "terraform.tfstate")); err == nil {
		out.WriteString("      state_file: terraform.tfstate  # taken over by the first apply\n")
	}
	out.WriteString(stateHint(module))
	heading := "      variables:\n"
	for _, variable := range module.Variables {
		if !variable.Required {
			continue
		}
		name := scalar(variable.Name)
		// An input is stored and shown as it is, which a secret must not be.
		if variable.Sensitive || variable.Ephemeral {
			fmt.Fprintf(out, "%s        %s: {get_env: %s}", heading, name, scalar("TF_VAR_"+variable.Name))
		} else {
			fmt.Fprintf(out, "%s        %s: {get_input: %[2]s}", heading, name)
			if kind, shared := inputs[variable.Name]; shared && kind != variable.Kind {
				variable.Kind = value.KindNull
			}
			inputs[variable.Name] = variable.Kind
		}
		// A shared name is a hint, not proof, so the wiring is only offered.
		if producer := producers[variable.Name]; producer != "" && producer != id {
			fmt.Fprintf(out, "  # or {get_output: [%s, %s]}", scalar(producer), name)
		}
		out.WriteString("\n")
		heading = ""
	}
}

// declaration gives an input the type that makes -i read it as its variable needs.
func declaration(kind value.Kind) string {
	return map[value.Kind]string{
		value.KindBool: "type: boolean", value.KindFloat: "type: float", value.KindList: "type: list", value.KindMap: "type: dict",
	}[kind]
}

// nodeIDs names each module after its directory, or after its whole path where directories share a name.
func nodeIDs(modules []terraform.RootModule) []string {
	sharing := map[string]int{}
	for _, module := range modules {
		sharing[path.Base(module.Dir)]++
	}
	separators := regexp.MustCompile(`[^\pL\pN]+`)
	ids := make([]string, len(modules))
	for at, module := range modules {
		name := path.Base(module.Dir)
		if sharing[name] > 1 {
			name = module.Dir
		}
		if name = strings.Trim(separators.ReplaceAllString(name, "_"), "_"); name == "" {
			name = "main"
		}
		ids[at] = name
		for number := 2; slices.Contains(ids[:at], ids[at]); number++ {
			ids[at] = fmt.Sprintf("%s_%d", name, number)
		}
	}
	return ids
}

// scalar quotes whatever YAML could read as anything but this text.
func scalar(text string) string {
	plain := regexp.MustCompile(`^[A-Za-z_][\w./-]*$`).MatchString(text)
	if plain && !slices.Contains([]string{"yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text)) {
		return text
	}
	return string(value.String(text).JSON())
}
