package config

import (
	"bytes"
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
		case isPassedBy(dir):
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

// ReadsWorkspace reports whether the module, or a local one that it calls, mentions terraform.workspace.
func (m *Module) ReadsWorkspace() bool {
	return slices.ContainsFunc(m.files, func(f file) bool { return bytes.Contains(f.text, []byte("terraform.workspace")) }) ||
		slices.ContainsFunc(m.calls, func(c call) bool { return c.child != nil && c.child.ReadsWorkspace() })
}

// SettingsFiles lists the variables files and backend files that Terraform reads only when told to. Each is under the
// directory of the nearest module at or above it, by its path from there, or else under "".
func SettingsFiles(files fs.FS) (map[string][]string, error) {
	found, owners := map[string][]string{}, map[string]string{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		owner := owners[path.Dir(name)]
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isPassedBy(name):
			return fs.SkipDir
		case entry.IsDir() && HasConfig(files, name):
			owners[name] = name
		case entry.IsDir():
			owners[name] = owner
		case path.Dir(name) == owner && isAutomatic(entry.Name()), strings.HasPrefix(entry.Name(), "."):
		case path.Ext(name) == BackendExtension || path.Ext(strings.TrimSuffix(name, ".json")) == ".tfvars":
			found[owner] = append(found[owner], strings.TrimPrefix(name, owner+"/"))
		}
		return nil
	})
	return found, err
}

// BackendExtension ends the name of a file for init's -backend-config.
const BackendExtension = ".tfbackend"

func isPassedBy(dir string) bool {
	return dir != "." && (strings.HasPrefix(path.Base(dir), ".") || path.Base(dir) == "node_modules")
}

func isAutomatic(name string) bool {
	base := strings.TrimSuffix(name, ".json")
	return base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars")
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
		if isAutomatic(entry.Name()) {
			text, _ := fs.ReadFile(files, path.Join(m.Dir, entry.Name()))
			names = append(names, VariablesIn(entry.Name(), text)...)
		}
	}
	return names
}
