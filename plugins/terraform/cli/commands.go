package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/report"
)

func logOnly(report.Event) {}

// Init initialises the module.
func (t *Terraform) Init(ctx context.Context, flags, env []string) error {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error { return tf.Init(ctx) }
	observe := func(e report.Event) {
		t.Overridden = t.Overridden || strings.Contains(e.Message, "development overrides")
	}
	done, err := t.awaitInit(ctx)
	if err != nil {
		return err
	}
	defer done()
	_, err = t.run(ctx, call{name: "init", drive: drive, flags: flags, env: env, observe: observe})
	return err
}

// Validate checks the configuration.
func (t *Terraform) Validate(ctx context.Context) error {
	_, err := t.run(ctx, call{name: "validate", args: []string{"validate", "-no-color"}, observe: logOnly})
	return err
}

// Planned is what a plan's own output says of it.
type Planned struct {
	// Summary has no attributes, and is empty unless [Terraform.Streams].
	Summary plugins.Plan
	// Differs is Terraform's verdict, which leaves drift out.
	Differs bool
}

// Plan writes a plan to a file.
func (t *Terraform) Plan(ctx context.Context, file string, flags []string) (Planned, error) {
	var planned Planned
	observe := func(e report.Event) {
		change := plugins.Change{Address: e.Address, Type: e.ResourceType, Action: report.ActionNamed(e.Action)}
		switch {
		case change.Action == "" || e.Data:
		case e.Type == report.Planned:
			planned.Summary.Changes = append(planned.Summary.Changes, change)
		case e.Type == report.Drifted:
			planned.Summary.Drift = append(planned.Summary.Drift, change)
		}
		for name, output := range e.Outputs {
			if action := report.ActionNamed(output.Action); action != "" {
				planned.Summary.Outputs = append(planned.Summary.Outputs, plugins.Change{Address: name, Action: action})
			}
		}
	}
	drive := func(ctx context.Context, tf *tfexec.Terraform) error {
		_, err := tf.Plan(ctx, tfexec.Out(file))
		return err
	}
	result, err := t.run(ctx, call{name: "plan", drive: drive, flags: flags, streams: true, observe: observe, differs: true})
	for _, changes := range [][]plugins.Change{planned.Summary.Changes, planned.Summary.Drift, planned.Summary.Outputs} {
		slices.SortStableFunc(changes, func(a, b plugins.Change) int { return strings.Compare(a.Address, b.Address) })
	}
	planned.Differs = result.exitCode == 2
	return planned, err
}

// Apply applies a plan file, and returns those of its changes that were made.
func (t *Terraform) Apply(ctx context.Context, file string, changes []plugins.Change, flags []string) ([]plugins.Change, error) {
	done := map[string][]plugins.Action{}
	observe := func(e report.Event) {
		if e.Type == report.Completed {
			done[e.Address] = append(done[e.Address], report.ActionNamed(e.Action))
		}
	}
	drive := func(ctx context.Context, tf *tfexec.Terraform) error { return tf.Apply(ctx, tfexec.DirOrPlan(file)) }
	_, err := t.run(ctx, call{name: "apply", drive: drive, flags: flags, streams: true, journal: true, observe: observe})
	if err == nil {
		return changes, nil
	}
	var made []plugins.Change
	for _, change := range changes {
		// Half a replacement is a delete or a create.
		if steps := done[change.Address]; len(steps) > 0 {
			if len(steps) == 1 {
				change.Action = steps[0]
			}
			made = append(made, change)
		}
	}
	return made, err
}

// Refresh brings the state up to date, and changes no resource.
func (t *Terraform) Refresh(ctx context.Context, flags []string) error {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error { return tf.Refresh(ctx) }
	_, err := t.run(ctx, call{name: "refresh", drive: drive, flags: flags, streams: true, observe: logOnly})
	return err
}

// Import puts an existing object into the state.
func (t *Terraform) Import(ctx context.Context, address, id string, flags []string) error {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error { return tf.Import(ctx, address, id) }
	_, err := t.run(ctx, call{name: "import", drive: drive, flags: flags, observe: logOnly})
	return err
}

// PullState reads the state from the module's backend.
func (t *Terraform) PullState(ctx context.Context) (report.State, error) {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error {
		_, err := tf.StatePull(ctx)
		return err
	}
	result, err := t.run(ctx, call{name: "state pull", drive: drive})
	if err != nil {
		return report.State{}, err
	}
	state, err := report.ParseState(result.stdout)
	state.Pulled = state.Text != nil
	return state, err
}

// PushState writes a state file to the module's backend.
func (t *Terraform) PushState(ctx context.Context, file string, force bool) error {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error {
		return tf.StatePush(ctx, file, tfexec.Force(force), tfexec.Lock(true))
	}
	_, err := t.run(ctx, call{name: "state push", drive: drive, observe: logOnly})
	return err
}

// Workspaces lists the backend's workspaces.
func (t *Terraform) Workspaces(ctx context.Context) (names []string, err error) {
	drive := func(ctx context.Context, tf *tfexec.Terraform) (err error) {
		names, _, err = tf.WorkspaceList(ctx)
		return err
	}
	_, err = t.run(ctx, call{name: "workspace list", drive: drive})
	return names, err
}

// CreateWorkspace adds a workspace to the backend.
func (t *Terraform) CreateWorkspace(ctx context.Context, name string) error {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error { return tf.WorkspaceNew(ctx, name) }
	_, err := t.run(ctx, call{name: "workspace new", drive: drive, env: []string{"TF_WORKSPACE=" + name}, observe: logOnly})
	return err
}

// DeleteWorkspace removes an empty workspace from the backend.
func (t *Terraform) DeleteWorkspace(ctx context.Context, name string) error {
	drive := func(ctx context.Context, tf *tfexec.Terraform) error { return tf.WorkspaceDelete(ctx, name) }
	_, err := t.run(ctx, call{name: "workspace delete", drive: drive, env: []string{"TF_WORKSPACE=default"}, observe: logOnly})
	return err
}
