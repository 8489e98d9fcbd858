package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
)

// control is a field on a form. The form also carries the text that the field was first shown with,
// so that only what a person changes is stored: never a secret's blank, or a value that has moved since.
type control struct {
	engine.Field
	Was, Typed string
}

// Boolean reports whether the control is a choice of true and false.
func (c control) Boolean() bool {
	return !c.Secret && (c.Kind == value.KindBool || c.Kind == value.KindNull && c.Type == "boolean")
}

// Lines reports whether the control needs more than one line.
func (c control) Lines() bool {
	return c.Secret || strings.ContainsAny(c.Was+c.Typed, "\r\n") || c.Kind == value.KindList || c.Kind == value.KindMap || c.Type == "textarea"
}

// Format names how the text is read.
func (c control) Format() string {
	if c.Type == "" && c.Kind != value.KindNull {
		return c.Kind.String()
	}
	return cmp.Or(c.Type, "any")
}

type formPage struct {
	heading
	Controls []control
	Problem  string
	Saved    bool
	// Workflow and Harmless are for a workflow's parameters.
	Workflow string
	Harmless bool
}

// lineEnds undoes what a browser does to the text of a form.
func lineEnds(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

// fill returns the fields as the request has them, and reads those that a person has changed.
func (v *visit) fill(fields []engine.Field) ([]control, engine.Given, error) {
	controls, changed := make([]control, len(fields)), map[string]string{}
	for at, field := range fields {
		c := control{Field: field, Was: field.Text, Typed: field.Text}
		if v.r.PostForm.Has("value." + field.Name) {
			c.Was, c.Typed = lineEnds(v.r.PostFormValue("was."+field.Name)), lineEnds(v.r.PostFormValue("value."+field.Name))
		}
		if controls[at] = c; c.Typed != c.Was {
			changed[field.Name] = c.Typed
		}
	}
	given, err := engine.ReadFields(fields, changed)
	return controls, given, err
}

// showForm shows a form, with why it was refused and all that was typed.
func (v *visit) showForm(as page, p formPage, refusal error) error {
	if refusal == nil {
		return v.show(as, p)
	}
	p.Problem = refusal.Error()
	if problems, ok := errors.AsType[engine.Diagnostics](refusal); ok {
		// Their places in the blueprint, and their hints about flags, mean nothing on a form.
		lines := make([]string, len(problems))
		for at, problem := range problems {
			lines[at] = sentence(problem.Message)
		}
		p.Problem = strings.Join(lines, "\n")
	}
	return v.showAs(access.StatusOf(refusal), as, p)
}

func (v *visit) inputs() error {
	h, err := v.stillHeading("Inputs")
	if err != nil {
		return err
	}
	fields, err := v.Engine.InputFields(h.ID)
	if err != nil {
		return err
	}
	controls, given, refusal := v.fill(fields)
	if v.r.Method == http.MethodPost && refusal == nil {
		if given.Values.IsEmpty() {
			return v.redirect(h.Link("inputs"))
		}
		if _, _, refusal = v.Engine.SetInputs(v.r.Context(), h.ID, given); refusal == nil {
			return v.redirect(h.Link("inputs") + "?saved=yes")
		}
	}
	return v.showForm(h.page("inputs"), formPage{heading: h, Controls: controls, Saved: v.ticked("saved")}, refusal)
}

func (v *visit) workflows() error {
	h, err := v.heading("Workflows")
	if err != nil {
		return err
	}
	all, err := v.Engine.Workflows(h.ID)
	if err != nil {
		return err
	}
	p := struct {
		heading
		Available, Unavailable []engine.Workflow
	}{heading: h}
	for _, workflow := range all {
		if workflow.Unavailable == "" {
			p.Available = append(p.Available, workflow)
		} else {
			p.Unavailable = append(p.Unavailable, workflow)
		}
	}
	return v.show(h.page("workflows"), p)
}

// harmless reports whether a workflow only looks. Any other can destroy, since a blueprint says what it does.
func harmless(workflow string) bool {
	return slices.Contains([]string{"check_status", "check_drift", "terraform_plan", "run_infracost"}, workflow)
}

func (v *visit) workflow() error {
	h, err := v.stillHeading("Workflows")
	if err != nil {
		return err
	}
	name := v.r.PathValue("name")
	fields, err := v.Engine.ParameterFields(h.ID, name)
	if err != nil {
		return err
	}
	required := slices.DeleteFunc(slices.Clone(fields), func(field engine.Field) bool { return !field.Required })
	controls, given, refusal := v.fill(append(required, slices.DeleteFunc(fields, func(field engine.Field) bool { return field.Required })...))
	order, dryRun := v.order(engine.ActionStart), v.ticked("dry_run")
	order.Invocation = engine.Invocation{Workflow: name, Parameters: given}
	switch {
	case v.r.Method != http.MethodPost || refusal != nil:
	case !dryRun && !harmless(name) && !v.ticked("understood"):
		refusal = errors.New("this workflow can change or destroy what is deployed; tick the box that says so, and start it again")
	default:
		if refusal = v.start(order, dryRun); refusal == nil {
			return nil
		}
	}
	return v.showForm(page{"workflow", name + " · " + h.ID}, formPage{heading: h, Controls: controls, Workflow: name, Harmless: harmless(name)}, refusal)
}
