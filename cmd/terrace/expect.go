package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/terrace/terrace/blueprint/yamltree"
	"github.com/terrace/terrace/engine/run"
)

const planFormat = 1

// planFile is what plan --out writes and apply --expect reads.
type planFile struct {
	Format      int               `json:"terrace_plan"`
	Deployments []run.Expectation `json:"deployments"`
}

func writePlanFile(path string, reports []*run.Report) error {
	file := planFile{Format: planFormat}
	for _, report := range reports {
		file.Deployments = append(file.Deployments, report.Expectation)
	}
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// withdrawPlanFile keeps an earlier plan from passing for the result of one that fails. It removes nothing else.
func withdrawPlanFile(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		if _, err := readPlanFile(path); err == nil {
			return os.Remove(path)
		}
	}
	return nil
}

func readPlanFile(path string) (file planFile, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return file, err
	}
	text, err := yamltree.Decode(path, data)
	if err != nil || json.Unmarshal([]byte(text), &file) != nil || file.Format != planFormat || len(file.Deployments) == 0 {
		return file, fmt.Errorf("%s is not a file that terrace plan --out wrote", path)
	}
	return file, nil
}
