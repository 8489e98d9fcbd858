package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/engine/workflow"
)

// Field is an input or a workflow's parameter, for a person to edit as text.
type Field struct {
	Name, Type, Description string
	Required                bool
	// Text spells the value, and is empty for none or for a secret.
	Text string
	// Secret is set if any part of the value is secret. It can only be replaced as a whole.
	Secret bool
	// Outline spells a value of which only parts are secret, with those masked.
	Outline string
	// Kind is that of the value, or a string's if there is none and the type calls for one.
	Kind value.Kind
}

func fieldFrom(p *blueprint.Parameter, current value.Value, secrets *conceal.Set) Field {
	field := Field{Name: p.Name, Type: p.Type, Description: p.Description, Required: p.Required, Kind: current.Kind()}
	if current.IsNull() && (p.Type == "string" || p.Type == "textarea") {
		field.Kind = value.KindString
	}
	shown := secrets.Masked(markPasswords(value.Map().With(p.Name, current))).Get(p.Name)
	switch field.Secret = p.Hidden || !shown.Equal(current); {
	case field.Secret && !p.Hidden && shown.Len() > 0:
		field.Outline = Indented(shown)
	case field.Secret || current.IsNull():
	case field.Kind == value.KindString:
		field.Text = current.Text()
	default:
		field.Text = Indented(current)
	}
	return field
}

// Indented spells a value as JSON for a person to read. It masks nothing.
func Indented(v value.Value) string {
	var text bytes.Buffer
	_ = json.Indent(&text, v.JSON(), "", "  ") // a value's JSON is valid
	return text.String()
}

// InputFields returns a deployment's inputs.
func (e *Engine) InputFields(deploymentID string) ([]Field, error) {
	d, err := e.load(deploymentID)
	if err != nil {
		return nil, err
	}
	secrets, err := e.concealed(d)
	if err != nil {
		return nil, err
	}
	return convert(d.Definition.Revision.Blueprint.Inputs, func(input *blueprint.Parameter) Field {
		return fieldFrom(input, d.Definition.Bound.Inputs.Get(input.Name), secrets)
	}), nil
}

// ParameterFields returns a workflow's parameters, with their defaults.
func (e *Engine) ParameterFields(deploymentID, name string) ([]Field, error) {
	d, err := e.load(deploymentID)
	if err != nil {
		return nil, err
	}
	declared, err := workflow.Find(d, e.config.Plugins, name)
	if err != nil {
		return nil, err
	}
	secrets, err := e.concealed(d)
	if err != nil {
		return nil, err
	}
	return convert(declared.Parameters, func(p *blueprint.Parameter) Field { return fieldFrom(p, p.Default, secrets) }), nil
}

// ReadFields reads what was typed, by name, for some of the fields. A string stays a
// string, a field with a declared type is read by it, and any other value is JSON.
func ReadFields(fields []Field, typed map[string]string) (blueprint.Given, error) {
	given := blueprint.Given{Values: value.Map()}
	for _, field := range fields {
		text, changed := typed[field.Name]
		if !changed {
			continue
		}
		read, err := value.ParseJSON([]byte(text))
		switch {
		case strings.Contains(text, value.Mask):
			return given, fmt.Errorf("%s holds the text %s, which only stands in for a secret; type the real value", field.Name, value.Mask)
		case field.Kind == value.KindString:
			read = value.String(text)
		case err == nil:
		case strings.TrimSpace(text) == "":
			read = value.Null()
		case field.Type == "" && field.Kind != value.KindNull:
			return given, fmt.Errorf("%s is not valid JSON; to make it a string, put it in double quotes", field.Name)
		default:
			read, given.Pairs = value.String(text), append(given.Pairs, field.Name)
		}
		// What replaces a secret is one too, before any run has seen it.
		given.Values = given.Values.With(field.Name, read.SensitiveIf(field.Secret))
	}
	return given, nil
}
