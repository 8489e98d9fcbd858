package terraform

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// planOperation is terraform.plan, which publishes a plan and may save it.
func (s *session) planOperation(ctx context.Context) error {
	name := s.op.Inputs.Get("save_as").Text()
	s.readOnly = name == ""
	p, err := s.planToday(ctx, s.sourceInputs(), fetchAll)
	if err != nil {
		return err
	}
	shown, err := s.show(ctx, p)
	if err != nil {
		return err
	}
	text, err := s.work.tf.Output(ctx, "show", "-no-color", s.dir.Private(planFile))
	if err != nil {
		return err
	}
	s.set("plan", shown.Value)
	s.set("plain_text_plan", s.op.Conceal(value.String(string(text))))
	counts := plugins.Count(p.Summary.Changes)
	s.op.Log(plugins.Info, fmt.Sprintf("plan: %d to add, %d to change, %d to destroy", counts.Add, counts.Change, counts.Destroy))
	if name == "" {
		return nil
	}
	return s.savePlan(name)
}

// savePlan stores the current plan, with the files that it generated.
func (s *session) savePlan(name string) error {
	snapshot, err := s.attempt()
	if err != nil {
		return err
	}
	dir := s.dir.Private("plan")
	tree, err := source.Scan(dir, source.ScanOptions{ExactModes: true})
	if err != nil {
		return err
	}
	id, err := source.Save(s.op.Keeper, dir, tree)
	if err != nil {
		return err
	}
	if s.record.Plans == nil {
		s.record.Plans = map[string]record.SavedPlan{}
	}
	s.record.Plans[name] = record.SavedPlan{Snapshot: *snapshot, Place: s.work.place(), Tree: id}
	return s.record.Save(s.op.Keeper)
}

// restorePlan makes a saved plan the current one, if nothing that it was made from has moved on.
func (s *session) restorePlan(ctx context.Context, name string) (*plan, error) {
	saved, ok := s.record.Plans[name]
	if !ok {
		return nil, plugins.Finalf("there is no saved plan %q; a plan is applied only once. To make one: %s",
			name, s.howTo("terraform_plan", "save_as="+name))
	}
	m, err := s.resolve(ctx, settings.Holding(saved.Snapshot.Overrides, s.blueprintSettings()), &saved.Snapshot, fetchLocal)
	if err != nil {
		return nil, err
	}
	moved := m.Changes(&saved.Snapshot)
	if len(moved) == 0 {
		if err := s.openWith(ctx, m, saved.Snapshot.Generated, false); err != nil {
			return nil, err
		}
		if s.work.place() != saved.Place {
			moved = []string{"the state changes"}
		}
	}
	if len(moved) > 0 {
		return nil, plugins.Finalf("the saved plan %q is out of date (%s); plan again", name, slices.Min(moved))
	}
	tree, err := s.tree(saved.Tree)
	if err != nil {
		return nil, err
	}
	p := &plan{Planned: cli.Planned{Differs: true}}
	return p, errors.Join(s.guard(), tree.Restore(s.op.Keeper, s.dir.Private("plan")))
}
