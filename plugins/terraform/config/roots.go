package config

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// FindRoots lists the modules of a tree that no other calls. It passes hidden directories by.
func FindRoots(files fs.FS) ([]*Module, error) {
	l := &loader{files: files, loaded: map[string]*Module{}}
	var modules []*Module
	called := map[*Module]bool{}
	err := fs.WalkDir(files, ".", func(dir string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case dir != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case HasConfig(files, dir):
			m := l.load(dir)
			modules = append(modules, m)
			for _, c := range m.calls {
				called[c.child] = true
			}
		}
		return nil
	})
	return slices.DeleteFunc(modules, func(m *Module) bool { return called[m] }), err
}

// VariablesIn lists the variables that a variables file sets.
func VariablesIn(name string, text []byte) []string {
	body, _ := parse(name, text)
	var names []string
	for variable := range sortedAttributes(body) {
		names = append(names, variable)
	}
	return names
}

// AutomaticVariables lists the variables set by the files that Terraform loads unasked.
func (m *Module) AutomaticVariables(files fs.FS) []string {
	var names []string
	entries, _ := fs.ReadDir(files, m.Dir) // what cannot be read sets nothing
	for _, entry := range entries {
		if base := strings.TrimSuffix(entry.Name(), ".json"); base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars") {
			text, _ := fs.ReadFile(files, path.Join(m.Dir, entry.Name()))
			names = append(names, VariablesIn(entry.Name(), text)...)
		}
	}
	return names
}
