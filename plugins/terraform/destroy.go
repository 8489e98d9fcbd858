package terraform

import (
	"context"
	"errors"
	"fmt"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

const neverApplied = "nothing was applied or adopted"

// delete destroys what was applied, and forgets the module.
func (s *session) delete(ctx context.Context) error {
	return s.destroy(ctx, s.sourceInputs(), false)
}

// destroyKeepingNode is terraform.destroy, after which the module can be applied again as it was.
func (s *session) destroyKeepingNode(ctx context.Context) error {
	return s.destroy(ctx, s.sourceInputs(), true)
}

func (s *session) destroy(ctx context.Context, inputs value.Value, keepOverrides bool) error {
	kept := record.Record{}
	if keepOverrides {
		kept.Overrides = s.overrides()
	}
	if err := s.assumeApplied(ctx); err != nil {
		return err
	}
	if s.record.Current() == nil {
		s.result.Skipped = neverApplied
		return s.forget(kept)
	}
	p, err := s.planRemoval(ctx, inputs)
	if err != nil {
		return err
	}
	if p == nil {
		if err := s.op.Review(ctx, s.emptyPlan()); err != nil {
			return err
		}
		return s.forget(kept)
	}
	if err := s.approve(ctx, p); err != nil {
		return err
	}
	w := s.work
	if p.Differs || !w.state.IsEmpty() {
		s.record.Unfinished, s.record.Removing = true, true
		c := s.changing(ctx, false, func() error {
			err := s.applyPlanFile(ctx, p)
			w.emptied = err == nil && w.isEmptiedBy(p)
			return err
		})
		if c.err != nil || w.state.HasObjects() && w.isTargeted() {
			return s.conclude(ctx, c)
		}
		if w.state.HasObjects() {
			c.err = errors.New("the destroy has ended, but the state still holds resources; run it again")
			return s.conclude(ctx, c)
		}
	}
	if w.purgesWorkspace() {
		if err := w.despiteNeighbours(ctx, func() error { return w.tf.DeleteWorkspace(ctx, w.settings.Workspace) }); err != nil {
			return errors.Join(err, s.conclude(ctx, change{known: true}))
		}
	}
	return s.forget(kept)
}

func (w *work) purgesWorkspace() bool {
	return w.settings.PurgeWorkspace && w.backend != "" && w.settings.Workspace != settings.DefaultWorkspace
}

// isEmptiedBy reports whether a removal that succeeds has deleted every object
// in the backend's state, and is the last thing to be done with it.
func (w *work) isEmptiedBy(p *plan) bool {
	left := w.state.Objects()
	for _, change := range p.Summary.Changes {
		if change.Action == plugins.Delete {
			delete(left, change.Address)
		}
	}
	return len(left) == 0 && w.backend != "" && w.tf.Streams() && !w.isTargeted() && !w.purgesWorkspace()
}

func (w *work) isTargeted() bool {
	return len(w.settings.Flags.Without("target", "exclude")) < len(w.settings.Flags)
}

// planRemoval plans the removal from the record. It returns no plan if the store's state is empty already.
func (s *session) planRemoval(ctx context.Context, inputs value.Value) (*plan, error) {
	if s.record.Place.Backend == "" && len(s.record.InDoubt) == 0 {
		if state, err := s.storedState(); err != nil || state.IsEmpty() && (state.Lineage != "" || !s.record.Place.HasObjects) {
			return nil, err
		}
	}
	if s.record.Partial != nil && s.record.Applied != nil {
		s.op.Log(plugins.Warn, "a later run added resources without being applied whole, so its source and inputs are used for the removal")
	}
	// An uninstall's properties have the inputs of the last success. Any others may name another endpoint.
	uninstalling := s.op.Task == "cloudify_tf.tasks.destroy" || s.op.Task == PreviewTask
	m, err := s.recorded(!uninstalling || s.record.Partial != nil)
	if err == nil {
		err = s.openForRemoval(ctx, m, inputs)
	}
	if err == nil && s.checkLocation() != nil {
		// A value that was taken afresh says where the state is, and is from before a migration.
		if m, err = s.load(*s.record.Current()); err == nil {
			err = s.openForRemoval(ctx, m, inputs)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := s.guard(); err != nil {
		return nil, err
	}
	if err := s.refuseOutdatedRecord(); err != nil {
		return nil, err
	}
	p, err := s.makePlan(ctx, true)
	if err != nil {
		return nil, err
	}
	return p, s.refuseOutdatedRecord() // the plan may have found a newer state
}

// refuseOutdatedRecord keeps what someone else has applied from being removed with our settings.
// At another endpoint its objects would look deleted, and be dropped from the state while they exist.
func (s *session) refuseOutdatedRecord() error {
	if !s.changedElsewhere() || s.record.Place.Writing || !s.work.state.HasObjects() {
		return nil
	}
	return plugins.Finalf("its state was changed elsewhere, perhaps with another source or inputs than were last applied here, "+
		"so removing it could leave resources behind\n"+
		"to take the current files and inputs: terrace adopt [FILE] -d %s --node-ids %s\nif those that this store has are still right: %s",
		s.execution.DeploymentID, s.op.Instance.NodeID,
		s.howTo("execute_operation", "operation=terraform.adopt", "'operation_kwargs={recorded: true}'"))
}

func (s *session) openForRemoval(ctx context.Context, m *module, inputs value.Value) error {
	m, err := s.overridden(ctx, m, inputs)
	if err != nil {
		return err
	}
	if _, err := s.finder.Terraform(ctx, m.Binary, binaryRequest(s.op)); err != nil {
		s.op.Log(plugins.Warn, fmt.Sprintf("the binary that applied the module cannot be had (%v); looking for another", err))
		if m.Binary, err = s.binarySpec(m.Binary); err != nil {
			return err
		}
	}
	if s.op.Task != "terrace.destroy" {
		m.settings.Flags = m.settings.Flags.Without("target", "exclude") // they would leave resources behind
	}
	m.settings.Upgrade = false
	return s.open(ctx, m)
}

// overridden lays a removal's inputs over the recorded module.
func (s *session) overridden(ctx context.Context, m *module, inputs value.Value) (*module, error) {
	overrides, err := settings.Overriding(nil, m.Settings, inputs)
	if err != nil {
		return nil, plugins.Final(err)
	}
	// The same location may by now serve a mended module.
	refetch := !inputs.Get(settings.SourceKey).IsEmpty() || !inputs.Get(settings.SourcePathKey).IsEmpty()
	if len(overrides) == 0 && !refetch {
		return m, nil
	}
	m.Settings = settings.Overridden(m.Settings, overrides)
	if refetch {
		from, err := settings.ParseSource(m.Settings)
		if err != nil {
			return nil, plugins.Final(err)
		}
		if m.Source, err = s.locate(ctx, from, m.Binary); err != nil {
			return nil, err
		}
	}
	return s.load(m.Snapshot)
}

// forget leaves nothing of the module but its old states and what is kept.
func (s *session) forget(kept record.Record) error {
	s.record, s.work, s.layout = &kept, nil, nil
	s.unpublish()
	return errors.Join(s.record.Save(s.op.Keeper), s.op.Keeper.Claim(""), s.dir.Remove())
}
