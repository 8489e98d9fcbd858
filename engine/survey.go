package engine

import (
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/inventory"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Survey is a deployment as the store has it, masked. Unlike [Engine.Outputs] and
// [Engine.Resources], making one takes no lock and reads no module's backend.
type Survey struct {
	Description string
	// Instances follow the blueprint's order.
	Instances []Surveyed
	Outputs   []Output
}

// Surveyed is one instance in a [Survey].
type Surveyed struct {
	ID, NodeID, Type string
	// Label is the node's id, or the instance's where the node has several.
	Label     string
	State     deploy.State
	Condition Condition
	// Reason is the last drift check's.
	Reason    string
	CheckedAt time.Time
	// DependsOn holds indexes into [Survey.Instances].
	DependsOn []int
	Resources int
	// Module is set if it can be planned and checked for drift, and Leaving if it has left the blueprint.
	Module, Leaving, Protected bool
}

// Output is one of a deployment's outputs or capabilities, or one of a module's outputs.
type Output struct {
	Name, Description string
	Value             value.Value
	Capability        bool
	// Missing says why it has no value.
	Missing string
}

// Survey describes a deployment and each of its instances.
func (e *Engine) Survey(deploymentID string) (Survey, error) {
	d, err := e.load(deploymentID)
	if err != nil {
		return Survey{}, err
	}
	secrets, err := e.concealed(d)
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{Description: d.Definition.Revision.Description, Instances: surveyInstances(d, secrets.Text)}
	bound := d.Definition.Bound
	for at, declared := range slices.Concat(bound.Outputs, bound.Capabilities) {
		found, err := d.Evaluate(declared.Value, deploy.Scope{})
		output := Output{Name: declared.Name, Description: declared.Description, Value: secrets.Masked(found), Capability: at >= len(bound.Outputs)}
		if err != nil {
			output.Missing = secrets.Text(err.Error())
		}
		survey.Outputs = append(survey.Outputs, output)
	}
	return survey, nil
}

func surveyInstances(d *deploy.Deployment, mask func(string) string) []Surveyed {
	position, siblings := map[*deploy.Instance]int{}, map[string]int{}
	for at, i := range d.Instances {
		position[i] = at
		siblings[i.NodeID]++
	}
	return convert(d.Instances, func(i *deploy.Instance) Surveyed {
		facts, view := i.Facts(), i.Current()
		status, checkedAt := facts.LastCheck()
		s := Surveyed{
			ID: i.ID, NodeID: i.NodeID, Label: i.NodeID, Type: view.Node.Type, State: facts.State,
			Condition: conditionOf(facts.State, status), Reason: mask(reasonOf(facts.System.Get(deploy.DriftProperty))), CheckedAt: checkedAt,
			DependsOn: convert(d.Dependencies(i, view), func(other *deploy.Instance) int { return position[other] }),
			Module:    view.Traits.Previews(), Leaving: i.Wanted == nil, Protected: facts.Protected,
		}
		if siblings[i.NodeID] > 1 {
			s.Label = i.ID
		}
		if view.Traits.HasState {
			s.Resources = len(slices.DeleteFunc(inventory.Read(facts.Runtime), inventory.Resource.IsData))
		}
		return s
	})
}

// reasonOf relies on a failed check's result being its error.
func reasonOf(check value.Value) string {
	if check.Get("ok").IsTrue() {
		return check.Get("reason").Masked().Text()
	}
	return check.Get("result").Masked().Text()
}

// Inspection is one instance as the store has it, masked.
type Inspection struct {
	Surveyed
	Dependencies, Dependents []Surveyed
	// Objects holds its resources, and then its data sources. Ungrouped says why they are missing.
	Objects   []Resource
	Ungrouped string
	Outputs   []Output
	// Differences and OutputDifferences are what the last drift check found, less Omitted attributes.
	Differences, OutputDifferences []run.Resource
	Omitted                        int
	// Runtime leaves out what Objects and Outputs have, and plans.
	Properties, Runtime value.Value
	// Checks holds the outcomes of its own check_status and check_drift.
	Checks value.Value
}

// Inspect describes an instance. Like [Engine.Survey], it only reads the store.
func (e *Engine) Inspect(deploymentID, instanceID string) (Inspection, error) {
	d, err := e.load(deploymentID)
	if err != nil {
		return Inspection{}, err
	}
	i := d.Instance(instanceID)
	if i == nil {
		return Inspection{}, &store.NotFoundError{Kind: "node instance", ID: instanceID}
	}
	secrets, err := e.concealed(d)
	if err != nil {
		return Inspection{}, err
	}
	var found Inspection
	found.relate(surveyInstances(d, secrets.Text), slices.Index(d.Instances, i))
	facts := i.Facts()
	found.Runtime = secrets.Masked(facts.Runtime)
	found.Properties, found.Checks = secrets.Masked(markPasswords(i.Current().Node.Properties.Raw())), secrets.Masked(facts.System)
	found.readCheck()
	if i.Current().Traits.HasState {
		found.readOutputs()
	}
	if found.Objects, err = e.resourcesIn(d, deploy.Set{i: true}, ResourceQuery{Visibility: Masked}); err != nil {
		found.Ungrouped = secrets.Text(err.Error())
	}
	return found, nil
}

func (in *Inspection) relate(all []Surveyed, own int) {
	in.Surveyed = all[own]
	in.Dependencies = convert(in.DependsOn, func(at int) Surveyed { return all[at] })
	for _, other := range all {
		if slices.Contains(other.DependsOn, own) {
			in.Dependents = append(in.Dependents, other)
		}
	}
}

func (in *Inspection) readCheck() {
	var omitted int
	check := in.Checks.Get(deploy.DriftProperty)
	in.Differences, in.Omitted = run.Kept(check.Get("resources"))
	in.OutputDifferences, omitted = run.Kept(check.Get("outputs"))
	in.Omitted, in.Checks = in.Omitted+omitted, in.Checks.Without(deploy.DriftProperty)
}

func (in *Inspection) readOutputs() {
	for name, entry := range in.Runtime.Get("outputs").Entries() {
		if entry.Kind() == value.KindMap {
			entry = entry.Get("value")
		}
		in.Outputs = append(in.Outputs, Output{Name: name, Value: entry})
	}
	in.Runtime = in.Runtime.Without("outputs", "resources", "state", "plan", "plain_text_plan", "drifts")
}
