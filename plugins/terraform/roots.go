package terraform

import (
	"io/fs"
	"slices"

	"github.com/terrace/terrace/plugins/terraform/config"
)

// RootModule is a module that no other calls.
type RootModule struct {
	Dir       string
	Variables []Variable
	Outputs   []string
	// WorkspaceStates lists the states of its local workspaces, by their paths from Dir.
	WorkspaceStates []string
	// BareBackend is the kind of its backend, if the block leaves every setting to init.
	BareBackend string
}

// Variable is a declared input variable.
type Variable = config.Variable

// FindRootModules lists the root modules of a tree. A variable that the module's own files set is not required.
func FindRootModules(files fs.FS) ([]RootModule, error) {
	found, err := config.FindRoots(files)
	var roots []RootModule
	for _, m := range found {
		automatic := m.AutomaticVariables(files)
		for at, v := range m.Variables {
			m.Variables[at].Required = v.Required && !slices.Contains(automatic, v.Name)
		}
		root := RootModule{Dir: m.Dir, Variables: m.Variables, Outputs: m.Outputs}
		switch {
		case m.Backend.Kind == "" || m.Backend.Kind == "local":
			root.WorkspaceStates = workspaceStates(files, m.Dir)
		case m.Backend.Text == "" && m.Backend.Kind != "cloud":
			root.BareBackend = m.Backend.Kind
		}
		roots = append(roots, root)
	}
	return roots, err
}
