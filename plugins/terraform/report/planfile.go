package report

import (
	"archive/zip"
	"encoding/json"
)

// Underlies reports whether a plan file is known to have been made from the state. The file is
// a zip whose "tfstate" keeps the lineage and serial that were read; OpenTofu may encrypt it whole.
func (s State) Underlies(planFile string) bool {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return false
	}
	defer archive.Close()
	file, err := archive.Open("tfstate")
	if err != nil {
		return false
	}
	defer file.Close()
	var prior struct {
		Lineage string
		Serial  int64
	}
	return json.NewDecoder(file).Decode(&prior) == nil && prior.Lineage == s.Lineage && prior.Serial == s.Serial
}
