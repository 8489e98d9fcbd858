package terraform

import (
	"io/fs"
	"path"
	"slices"

	"github.com/terrace/terrace/plugins/terraform/config"
)

// RootModule is a module that no other calls. Its files are named by their paths from Dir.
type RootModule struct {
	Dir       string
	Variables []Variable
	Outputs   []string
	// Workspaces names the local workspaces that have a state.
	Workspaces     []string
	ReadsWorkspace bool
	// Backend is the kind of its backend, unless that is local. BareBackend is set if the block leaves every setting to init.
	Backend     string
	BareBackend bool
	// VariablesFiles holds the variables that each file sets, for the files that Terraform does not load unasked.
	VariablesFiles map[string][]string
	BackendFiles   []string
}

// Variable is a declared input variable.
type Variable = config.Variable

// FindRootModules lists the root modules of a tree, and the variables files and backend files that are in no module.
// A variable that is set by a file which Terraform loads unasked is not required.
func FindRootModules(files fs.FS) (roots []RootModule, strays []string, err error) {
	found, err := config.FindRoots(files)
	if err != nil {
		return nil, nil, err
	}
	settings, err := config.SettingsFiles(files)
	for _, m := range found {
		automatic := m.AutomaticVariables(files)
		for at, v := range m.Variables {
			m.Variables[at].Required = v.Required && !slices.Contains(automatic, v.Name)
		}
		root := RootModule{Dir: m.Dir, Variables: m.Variables, Outputs: m.Outputs, ReadsWorkspace: m.ReadsWorkspace(), VariablesFiles: map[string][]string{}}
		if m.Backend.Kind == "" || m.Backend.Kind == "local" {
			for _, state := range workspaceStates(files, m.Dir) {
				root.Workspaces = append(root.Workspaces, path.Base(path.Dir(state)))
			}
		} else {
			root.Backend, root.BareBackend = m.Backend.Kind, m.Backend.Text == "" && m.Backend.Kind != "cloud"
		}
		for _, name := range settings[m.Dir] {
			if path.Ext(name) == config.BackendExtension {
				root.BackendFiles = append(root.BackendFiles, name)
				continue
			}
			text, _ := fs.ReadFile(files, path.Join(m.Dir, name)) // what cannot be read sets nothing
			root.VariablesFiles[name] = config.VariablesIn(name, text)
		}
		roots = append(roots, root)
	}
	return roots, settings[""], err
}
