package engine

import (
	"errors"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// knownSecrets returns what to mask in all that a deployment's runs have left to read.
// A text can turn out to be secret after a run, and a wary caller is not shown hidden inputs.
func (e *Engine) knownSecrets(deploymentID string) (*conceal.Set, error) {
	secrets, err := e.catalog.Concealed(deploymentID)
	if !e.wary || err != nil {
		return secrets, err
	}
	// Parents may have handed their hidden inputs down, and children may hide what they were handed.
	above, err := e.hiddenIn(deploymentID, e.parentsOf, map[string]bool{})
	below, belowErr := e.hiddenIn(deploymentID, e.componentsOf, map[string]bool{})
	return conceal.New(slices.Concat(secrets.Secrets(), above, below)...), errors.Join(err, belowErr)
}

// hiddenIn returns the hidden inputs of a deployment, and of all that next leads to.
func (e *Engine) hiddenIn(deploymentID string, next func(string) ([]string, error), seen map[string]bool) ([]string, error) {
	seen[deploymentID] = true
	hidden, err := e.store.Hidden(deploymentID)
	if store.IsNotFound(err) {
		return nil, nil
	}
	ids, nextErr := next(deploymentID)
	for _, id := range ids {
		if !seen[id] {
			more, moreErr := e.hiddenIn(id, next, seen)
			hidden, err = append(hidden, more...), errors.Join(err, moreErr)
		}
	}
	return hidden, errors.Join(err, nextErr)
}

// Remask makes the entries of a kept question or report fit for the caller.
func (e *Engine) Remask(deploymentID string, nodes []run.NodeReport) error {
	_, err := e.remask(deploymentID, nodes)
	return err
}

func (e *Engine) remask(deploymentID string, nodes []run.NodeReport) (*conceal.Set, error) {
	secrets, err := e.knownSecrets(deploymentID)
	for at := range nodes {
		nodes[at].Remask(secrets)
	}
	return secrets, err
}

// RemaskOutcome is [Engine.Remask] for a whole outcome of a deployment.
func (e *Engine) RemaskOutcome(deploymentID string, o *Outcome) error {
	report := o.Report
	if report == nil {
		report = new(run.Report)
	}
	secrets, err := e.remask(deploymentID, report.Nodes)
	report.Outputs = secrets.Masked(report.Outputs)
	if fault := FaultOf(o.Err); fault != nil {
		fault.Message = secrets.Text(fault.Message)
		o.Err = fault
	}
	return err
}

// maskDefaults hides from a wary caller the defaults of hidden inputs, and
// those that a deployment of the blueprint has found to be secret.
func (e *Engine) maskDefaults(blueprintID string, inputs []*blueprint.Parameter) ([]Parameter, error) {
	listed := convert(inputs, parameterFrom)
	if !e.wary {
		return listed, nil
	}
	deployments, err := e.store.Deployments(blueprintID)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, d := range deployments {
		secrets, err := e.catalog.Concealed(d.ID)
		if err != nil {
			return nil, err
		}
		known = append(known, secrets.Secrets()...)
	}
	secrets := conceal.New(known...)
	for at, input := range inputs {
		named := value.Map().With(input.Name, input.Default.SensitiveIf(input.Hidden && !input.Default.IsNull()))
		listed[at].Default = secrets.Masked(markPasswords(named).Get(input.Name))
	}
	return listed, nil
}
