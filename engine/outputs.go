package engine

import (
	"errors"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// Outputs evaluates a deployment's outputs, each as a map of value and description.
// With an error, it still returns those that it could evaluate.
func (e *Engine) Outputs(id string, visibility Visibility) (value.Value, error) {
	return e.evaluate(id, visibility, outputs)
}

// Capabilities is [Engine.Outputs] for what a deployment offers to others.
func (e *Engine) Capabilities(id string, visibility Visibility) (value.Value, error) {
	return e.evaluate(id, visibility, capabilities)
}

// section is a part of a blueprint that holds named values.
type section func(*blueprint.Bound) []*blueprint.Output

func outputs(b *blueprint.Bound) []*blueprint.Output { return b.Outputs }

func capabilities(b *blueprint.Bound) []*blueprint.Output { return b.Capabilities }

func (e *Engine) evaluate(id string, visibility Visibility, section section) (value.Value, error) {
	d, _, err := e.fresh(id, readBy(section), Control{Signals: run.NewSignals()})
	if err != nil {
		return value.Null(), err
	}
	show, err := e.viewer(id, visibility)
	if err != nil {
		return value.Null(), err
	}
	var entries []value.Entry
	var errs []error
	for _, output := range section(d.Definition.Bound) {
		found, err := d.Evaluate(output.Value, deploy.Scope{})
		if err != nil {
			errs = append(errs, err)
			continue
		}
		description := value.Null()
		if output.Description != "" {
			description = value.String(output.Description)
		}
		entries = append(entries, value.Entry{Key: output.Name, Value: value.Map(
			value.Entry{Key: "value", Value: show(found)}, value.Entry{Key: "description", Value: description},
		)})
	}
	return value.Map(entries...), errors.Join(errs...)
}

// Offered returns a deployment's capabilities by name, marked but not masked, for another deployment to use.
func (e *Engine) Offered(id string) (value.Value, error) {
	d, err := e.load(id)
	if err != nil {
		return value.Null(), err
	}
	return d.Capabilities()
}

// OfferedNow is [Engine.Offered] as the modules' own backends have it. It is null if none of those was read.
func (e *Engine) OfferedNow(id string, control Control) (value.Value, error) {
	d, observed, err := e.fresh(id, readBy(capabilities), control)
	if !observed {
		return value.Null(), err
	}
	return d.Capabilities()
}
