package engine

import (
	"fmt"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/expression"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/inventory"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
)

// Resource is one object that a module manages or reads.
type Resource struct {
	NodeID     string `json:"node_id"`
	InstanceID string `json:"instance_id"`
	inventory.Resource
	// Groups names the resource groups that hold it.
	Groups []string `json:"groups"`
}

// ResourceQuery narrows [Engine.Resources].
type ResourceQuery struct {
	DeploymentID string
	NodeIDs      []string
	// Where is an expression over a resource, like those of resource groups.
	Where      string
	Visibility Visibility
}

// Resources lists what a deployment's modules have in their states.
func (e *Engine) Resources(query ResourceQuery) ([]Resource, error) {
	all := func(d *deploy.Deployment) deploy.Set { return d.Where(func(*deploy.Instance) bool { return true }) }
	d, _, err := e.fresh(query.DeploymentID, all, Control{Signals: run.NewSignals()})
	if err != nil {
		return nil, err
	}
	selected, err := workflow.Filter{NodeIDs: query.NodeIDs}.Select(d)
	if err != nil {
		return nil, err
	}
	return e.resourcesIn(d, selected, query)
}

func (e *Engine) resourcesIn(d *deploy.Deployment, selected deploy.Set, query ResourceQuery) ([]Resource, error) {
	show, err := e.viewer(d.ID, query.Visibility)
	if err != nil {
		return nil, err
	}
	rules := resourceRules{}
	resources := []Resource{}
	for _, i := range d.Instances {
		if !selected[i] || !i.Current().Traits.HasState {
			continue
		}
		groups := value.Merge(d.Definition.Revision.Blueprint.ResourceGroups, i.Current().Node.Properties.Static().Get("resource_groups"))
		for _, resource := range resourcesOf(i) {
			facts := resource.facts()
			if resource.Groups, err = rules.groupsOf(facts, groups); err != nil {
				return nil, err
			}
			// The query sees only what its caller may, or it could be used to guess a secret.
			resource.Attributes = show(resource.Attributes)
			listed, err := rules.holds(query.Where, facts.With("attributes", resource.Attributes).With("groups", value.Strings(resource.Groups...)))
			if err != nil {
				return nil, fmt.Errorf("where: %w", err)
			}
			if listed {
				resources = append(resources, resource)
			}
		}
	}
	return resources, nil
}

func resourcesOf(i *deploy.Instance) []Resource {
	facts := i.Facts()
	check := facts.System.Get(deploy.DriftProperty)
	return convert(inventory.Read(facts.Runtime), func(resource inventory.Resource) Resource {
		if check.Get("status").Text() == string(run.Drifted) && !check.Get("result", resource.Address).IsNull() {
			resource.Status = "drifted"
		}
		return Resource{NodeID: i.NodeID, InstanceID: i.ID, Resource: resource}
	})
}

func (r Resource) facts() value.Value {
	facts := value.Map(value.Entry{Key: "attributes", Value: r.Attributes})
	for name, text := range map[string]string{
		"address": r.Address, "mode": r.Mode, "type": r.Type, "name": r.Name, "module": r.Module, "node": r.NodeID, "status": r.Status,
	} {
		facts = facts.With(name, value.String(text))
	}
	return facts
}

// resourceRules holds expressions over a resource, compiled once each.
type resourceRules map[string]*expression.Program

func (rules resourceRules) holds(text string, facts value.Value) (_ bool, err error) {
	if text == "" {
		return true, nil
	}
	if rules[text] == nil {
		rules[text], err = blueprint.CompileResourceGroup(text, "groups")
		if err != nil {
			return false, err
		}
	}
	verdict, err := rules[text].Evaluate(facts)
	if err == nil && verdict.Kind() != value.KindBool {
		err = fmt.Errorf("it gives a %s, not a boolean", verdict.Kind())
	}
	return verdict.IsTrue(), err
}

func (rules resourceRules) groupsOf(facts, groups value.Value) ([]string, error) {
	names := []string{}
	for name, rule := range groups.Entries() {
		member, err := rules.holds(rule.Text(), facts)
		if err != nil {
			return nil, fmt.Errorf("resource group %s, on %s: %w", name, facts.Get("address").Text(), err)
		}
		if member {
			names = append(names, name)
		}
	}
	return names, nil
}
