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
	// Deployments lists the ids for which it chooses files and workspaces.
	Deployments []string
	// Unlocated lists the nodes of which a person has yet to say where their states are.
	Unlocated []string
	// Unused lists the variables files and backend files that a person has yet to give to a node.
	Unused []string
}

// drafter writes the nodes, and notes what they need.
type drafter struct {
	Draft
	files fs.FS
	out   strings.Builder
	// producers holds, by a variable's name, the node and output that may be meant for it.
	producers map[string][2]string
	inputs    map[string]value.Kind
}

// Blueprint drafts a blueprint for files.
func Blueprint(files fs.FS) (Draft, error) {
	modules, strays, err := terraform.FindRootModules(files)
	if err != nil {
		return Draft{}, err
	}
	d := drafter{files: files, producers: map[string][2]string{}, inputs: map[string]value.Kind{}}
	d.Nodes, d.Deployments, d.Unused = nodeIDs(modules), environments(modules), slices.Clone(strays)
	for at, module := range modules {
		for _, output := range module.Outputs {
			d.producers[output] = [2]string{d.Nodes[at], output}
			d.producers[d.Nodes[at]+"_"+output] = d.producers[output]
		}
	}
	for at, module := range modules {
		d.writeNode(d.Nodes[at], module)
	}
	if len(modules) == 0 {
		d.out.WriteString(sample)
		d.Nodes = []string{"hello"}
	}

	text := []byte("tosca_definitions_version: terrace_1_0\n")
	if len(d.Deployments) > 0 {
		text = fmt.Appendf(text, "\n# A deployment's id chooses its files and workspaces, so give -d one of: %s.\n", strings.Join(d.Deployments, ", "))
	}
	if len(strays) > 0 {
		text = fmt.Appendf(text, "\n# These files are in no module. Give them to their nodes, in variables_files or backend_config_files:\n# %s\n", list(strays))
	}
	if d.Inputs = slices.Sorted(maps.Keys(d.inputs)); len(d.Inputs) > 0 {
		text = append(text, "\ninputs:\n"...)
	}
	for _, name := range d.Inputs {
		text = fmt.Appendf(text, "  %s: {%s}\n", scalar(name), declaration(d.inputs[name]))
	}
	d.Text = fmt.Appendf(text, "\nnode_templates:\n%s", d.out.String())
	return d.Draft, nil
}

func (d *drafter) property(format string, args ...any) {
	d.out.WriteString("      " + fmt.Sprintf(format, args...) + "\n")
}

func (d *drafter) writeNode(id string, module terraform.RootModule) {
	if d.out.Len() > 0 {
		d.out.WriteString("\n")
	}
	fmt.Fprintf(&d.out, "  %s:\n    type: terraform.Module\n    properties:\n      source: %s\n", scalar(id), scalar(module.Dir))
	locate := d.writeLocalState
	if module.Backend != "" {
		locate = d.writeBackend
	}
	if !locate(module) {
		d.Unlocated = append(d.Unlocated, id)
	}
	d.writeFiles("variables_files", module, variablesFiles(module), d.Deployments)
	d.writeVariables(id, module)
}

// writeFiles gives each deployment its own of the files, or else offers them all in a comment.
func (d *drafter) writeFiles(key string, module terraform.RootModule, paths, deployments []string) (wired bool) {
	function, lacking := byDeployment(paths, deployments)
	switch {
	case len(lacking) > 0:
		d.property("%s: [%s]  # there is none for %s", key, function, strings.Join(lacking, ", "))
	case function != "":
		d.property("%s: [%s]", key, function)
	case len(paths) > 0:
		d.property("# %s: [%s]  # not read until you keep those that a deployment needs", key, list(paths))
		for _, name := range paths {
			d.Unused = append(d.Unused, path.Join(module.Dir, name))
		}
	}
	return function != ""
}

func (d *drafter) writeBackend(module terraform.RootModule) (located bool) {
	located = d.writeFiles("backend_config_files", module, module.BackendFiles, d.Deployments)
	switch {
	case len(module.BackendFiles) > 0:
	case module.BareBackend:
		d.property("# backend_config: {}  # what you give terraform init for the backend %q", module.Backend)
	default:
		// With one backend for several environments, something that the files do not show keeps their states apart.
		if located = len(module.VariablesFiles) < 2 && len(d.Deployments) == 0; !located {
			d.property("# Every deployment has the same state here, until a workspace or backend_config sets them apart.")
		}
	}
	if module.ReadsWorkspace || !located && !module.BareBackend && len(module.BackendFiles) == 0 {
		d.property("# workspace: {expr: deployment.id}  # if you select a workspace for each environment")
		return false
	}
	return located
}

func (d *drafter) writeLocalState(module terraform.RootModule) (located bool) {
	d.writeFiles("backend_config_files", module, module.BackendFiles, nil)
	info, err := fs.Stat(d.files, path.Join(module.Dir, "terraform.tfstate"))
	hasDefault := err == nil && info.Size() > 0
	// The default workspace's state is one environment's at most, and the files do not say whose.
	if located = len(module.Workspaces) == 0 && len(d.Deployments) == 0; hasDefault && located {
		d.property("state_file: terraform.tfstate  # taken over by the first apply")
	} else if hasDefault {
		d.property("# state_file: terraform.tfstate  # for the one deployment whose state this is")
	}
	if len(module.Workspaces) == 0 {
		return located || !hasDefault
	}
	located = !hasDefault && !slices.ContainsFunc(module.Workspaces, func(name string) bool { return !slices.Contains(d.Deployments, name) })
	mark := "# "
	if located {
		mark = ""
	}
	d.property("%sworkspace: {expr: deployment.id}  # it has %s", mark, list(module.Workspaces))
	d.property("%sstate_file: %s  # taken over by the first apply", mark, aroundID("terraform.tfstate.d/", "/terraform.tfstate"))
	return located
}

func (d *drafter) writeVariables(id string, module terraform.RootModule) {
	heading, paths := "      variables:\n", variablesFiles(module)
	for _, variable := range module.Variables {
		if !variable.Required {
			continue
		}
		name := scalar(variable.Name)
		// What is written here would win over the files.
		without := slices.DeleteFunc(slices.Clone(paths), func(file string) bool { return slices.Contains(module.VariablesFiles[file], variable.Name) })
		if len(without) < len(paths) {
			if len(without) > 0 {
				d.property("# The variable %s is required, and is not set in %s.", name, list(without))
			}
			continue
		}
		// An input is stored and shown as it is, which a secret must not be.
		if variable.Sensitive || variable.Ephemeral {
			fmt.Fprintf(&d.out, "%s        %s: {get_env: %s}", heading, name, scalar("TF_VAR_"+variable.Name))
		} else {
			fmt.Fprintf(&d.out, "%s        %s: {get_input: %[2]s}", heading, name)
			if kind, shared := d.inputs[variable.Name]; shared && kind != variable.Kind {
				variable.Kind = value.KindNull
			}
			d.inputs[variable.Name] = variable.Kind
		}
		// A shared name is a hint, not proof, so the wiring is only offered.
		if producer, found := d.producers[variable.Name]; found && producer[0] != id {
			fmt.Fprintf(&d.out, "  # or {get_output: [%s]}", list(producer[:]))
		}
		d.out.WriteString("\n")
		heading = ""
	}
}

func list(texts []string) string {
	scalars := make([]string, len(texts))
	for at, text := range texts {
		scalars[at] = scalar(text)
	}
	return strings.Join(scalars, ", ")
}

// declaration gives an input the type that makes -i read it as its variable needs.
func declaration(kind value.Kind) string {
	return map[value.Kind]string{
		value.KindString: "type: string", value.KindBool: "type: boolean", value.KindFloat: "type: float",
		value.KindList: "type: list", value.KindMap: "type: dict",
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
