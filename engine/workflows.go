package engine

import (
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/workflow"
)

// Workflow is a workflow that a deployment offers.
type Workflow struct {
	Name         string `json:"name"`
	DeploymentID string `json:"deployment_id"`
	BlueprintID  string `json:"blueprint_id"`
	// Unavailable says why it cannot be started, if so.
	Unavailable Optional    `json:"unavailable"`
	Parameters  []Parameter `json:"parameters"`
}

// Parameter is a declared input or workflow parameter.
type Parameter struct {
	Name        string      `json:"name"`
	Type        Optional    `json:"type"`
	Default     value.Value `json:"default"`
	Required    bool        `json:"required"`
	Description Optional    `json:"description"`
}

// Workflows lists a deployment's workflows by name.
func (e *Engine) Workflows(deploymentID string) ([]Workflow, error) {
	d, err := e.load(deploymentID)
	if err != nil {
		return nil, err
	}
	return e.workflowsOf(d), nil
}

func (e *Engine) workflowsOf(d *deploy.Deployment) []Workflow {
	declared := d.Definition.Revision.Blueprint.Workflows
	return convert(slices.Sorted(maps.Keys(declared)), func(name string) Workflow {
		listed := Workflow{Name: name, DeploymentID: d.ID, BlueprintID: d.BlueprintID, Parameters: convert(declared[name].Parameters, parameterFrom)}
		if _, err := workflow.Find(d, e.config.Plugins, name); err != nil {
			listed.Unavailable = Optional(err.Error())
		}
		return listed
	})
}
