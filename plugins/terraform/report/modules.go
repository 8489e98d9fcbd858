package report

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// InstalledModule is a module that init or get has found or downloaded.
type InstalledModule struct {
	// Key is the path of calls that leads to it, and Dir its directory from the root module.
	Key, Dir string
	// Version is set for a registry's module.
	Version string
}

// InstalledModules reads the list of modules in a data directory.
func InstalledModules(dataDir string) ([]InstalledModule, error) {
	text, err := os.ReadFile(filepath.Join(dataDir, "modules", "modules.json"))
	if err != nil {
		return nil, err
	}
	var manifest struct{ Modules []InstalledModule }
	err = json.Unmarshal(text, &manifest)
	return manifest.Modules, err
}
