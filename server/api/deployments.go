package api

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

func deploymentRoutes() []mountable {
	return []mountable{ListDeployments, GetDeployment, PutDeployment, PatchInputs, DeleteDeployment, GetOutputs, GetCapabilities, GetGraph}
}

// ByBlueprint is the input of [ListDeployments].
type ByBlueprint struct {
	Listing
	BlueprintID string `query:"blueprint_id"`
}

// NamedReveal is the input of a route that shows the values of one id.
type NamedReveal struct {
	Named
	Reveal
}

// Definition says what a deployment is to be made from. What it leaves out stays as it is.
type Definition struct {
	BlueprintID string      `json:"blueprint_id,omitempty"`
	Inputs      value.Value `json:"inputs,omitzero"`
	// TextInputs names the inputs that are text to be read by their declared type, as NAME=TEXT is.
	TextInputs []string            `json:"text_inputs,omitempty"`
	Labels     []map[string]string `json:"labels,omitempty"`
	// Address, if set, is stored as a new revision of the blueprint.
	Address deploy.Address `json:"address,omitzero"`
}

func (d Definition) target(deploymentID string) (engine.Target, error) {
	target := engine.Target{
		DeploymentID: deploymentID, BlueprintID: d.BlueprintID, Address: d.Address, Inputs: engine.Given{Values: d.Inputs, Pairs: d.TextInputs},
	}
	for _, label := range d.Labels {
		for _, key := range slices.Sorted(maps.Keys(label)) {
			target.Labels = append(target.Labels, store.Label{Key: strings.ToLower(key), Value: label[key]})
		}
	}
	return target, expectMap("inputs", d.Inputs)
}

func expectMap(name string, given value.Value) error {
	if !given.IsNull() && given.Kind() != value.KindMap {
		return errors.New(name + " must be an object")
	}
	return nil
}

// Stored is a deployment that has just been defined.
type Stored struct {
	engine.Deployment
	Warnings engine.Diagnostics `json:"warnings,omitempty"`
}

// Evaluated holds a deployment's outputs or its capabilities.
type Evaluated struct {
	DeploymentID string      `json:"deployment_id"`
	Outputs      value.Value `json:"outputs,omitzero"`
	Capabilities value.Value `json:"capabilities,omitzero"`
	Descriptions value.Value `json:"descriptions"`
	// Error tells of those that could not be evaluated, and are left out.
	Error *engine.Fault `json:"error,omitempty"`
}

// The routes of deployments.
var (
	ListDeployments = Route[ByBlueprint, Page[engine.Deployment]]{
		Pattern: "GET /deployments", Role: access.Viewer, Summary: "List the deployments", serve: listDeployments,
	}
	GetDeployment = Route[NamedReveal, engine.DeploymentDetails]{
		Pattern: "GET /deployments/{id}", Role: access.Viewer, Summary: "Get a deployment with its inputs and workflows",
		serve: func(c Call, in NamedReveal) (engine.DeploymentDetails, error) {
			return revealing(c, in.Reveal, func(v engine.Visibility) (engine.DeploymentDetails, error) { return c.Engine.Describe(in.ID, v) })
		},
	}
	PutDeployment = Route[NamedWith[Definition], Stored]{
		Pattern: "PUT /deployments/{id}", Role: access.Operator, Summary: "Create a deployment, and run nothing", Status: http.StatusCreated,
		serve: func(c Call, in NamedWith[Definition]) (out Stored, _ error) {
			target, err := in.Body.target(in.ID)
			if err == nil && target.BlueprintID == "" && target.Address.Path == "" {
				err = errors.New("blueprint_id is missing")
			}
			if err == nil {
				out.Deployment, out.Warnings, err = c.Engine.CreateDeployment(c.Request.Context(), target)
			}
			return out, err
		},
	}
	PatchInputs = Route[NamedWith[Definition], Stored]{
		Pattern: "PATCH /deployments/{id}/inputs", Role: access.Operator, Summary: "Store inputs over a deployment's own, and run nothing",
		serve: func(c Call, in NamedWith[Definition]) (out Stored, _ error) {
			target, err := in.Body.target(in.ID)
			if err == nil && target.Inputs.Values.IsNull() {
				err = errors.New(`the body must be {"inputs": {NAME: VALUE}}`)
			}
			if err == nil {
				out.Deployment, out.Warnings, err = c.Engine.SetInputs(c.Request.Context(), in.ID, target.Inputs)
			}
			return out, err
		},
	}
	DeleteDeployment = Route[Removal, None]{
		Pattern: "DELETE /deployments/{id}", Role: access.Operator, Summary: "Delete a deployment that is not installed",
		serve: func(c Call, in Removal) (None, error) {
			return None{}, c.Engine.DeleteDeployment(in.ID, engine.Deletion{Force: in.Force})
		},
	}
	GetOutputs = Route[NamedReveal, Evaluated]{
		Pattern: "GET /deployments/{id}/outputs", Role: access.Viewer, Summary: "Evaluate a deployment's outputs",
		serve: func(c Call, in NamedReveal) (out Evaluated, err error) {
			out.Outputs, err = out.evaluate(c, in, c.Engine.Outputs)
			return out, err
		},
	}
	GetCapabilities = Route[NamedReveal, Evaluated]{
		Pattern: "GET /deployments/{id}/capabilities", Role: access.Viewer, Summary: "Evaluate what a deployment offers to others",
		serve: func(c Call, in NamedReveal) (out Evaluated, err error) {
			out.Capabilities, err = out.evaluate(c, in, c.Engine.Capabilities)
			return out, err
		},
	}
	GetGraph = Route[NamedListing, Page[deploy.Vertex]]{
		Pattern: "GET /deployments/{id}/graph", Role: access.Viewer, Summary: "List a deployment's nodes with their dependencies",
		serve: func(c Call, in NamedListing) (Page[deploy.Vertex], error) {
			items, err := c.Engine.Graph(in.ID)
			return paged(c, in, items, err)
		},
	}
)

// listDeployments reads each deployment in full only if _include asks for a field that needs it.
func listDeployments(c Call, in ByBlueprint) (Page[engine.Deployment], error) {
	items, err := c.Engine.Deployments(in.BlueprintID)
	isDetail := func(field string) bool {
		return slices.Contains([]string{"description", "inputs", "workflows", "outputs", "capabilities"}, field)
	}
	if !slices.ContainsFunc(in.included(), isDetail) {
		return paged(c, in, items, err)
	}
	details := make([]engine.DeploymentDetails, len(items))
	for at := 0; at < len(items) && err == nil; at++ {
		details[at], err = c.Engine.Describe(items[at].ID, engine.Masked)
	}
	page, err := paged(c, in, details, err)
	return Page[engine.Deployment]{narrowed: page.narrowed, Metadata: page.Metadata}, err
}

// evaluate returns the values, and fills in the rest.
func (e *Evaluated) evaluate(c Call, in NamedReveal, read func(string, engine.Visibility) (value.Value, error)) (value.Value, error) {
	described, err := revealing(c, in.Reveal, func(v engine.Visibility) (value.Value, error) { return read(in.ID, v) })
	if described.IsNull() {
		return described, err
	}
	var values, descriptions []value.Entry
	for name, entry := range described.Entries() {
		values = append(values, value.Entry{Key: name, Value: entry.Get("value")})
		descriptions = append(descriptions, value.Entry{Key: name, Value: entry.Get("description")})
	}
	e.DeploymentID, e.Descriptions, e.Error = in.ID, value.Map(descriptions...), engine.FaultOf(err)
	return value.Map(values...), nil
}
