package terraform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// importResource puts an existing object into the state.
func (s *session) importResource(ctx context.Context) error {
	address, id := s.op.Inputs.Get("resource_address").Text(), s.op.Inputs.Get("resource_id")
	switch {
	case address == "" || id.Text() == "" || strings.HasPrefix(address, "-"):
		return plugins.Finalf("an import needs resource_address, such as aws_instance.web, and resource_id")
	case id.IsSensitive():
		return plugins.Finalf("resource_id holds a secret, which a command line would expose; use an import block with a variable")
	}
	m, err := s.today(ctx, s.sourceInputs(), fetchAll)
	if err != nil {
		return err
	}
	if err := s.openGuarded(ctx, m); err != nil {
		return err
	}
	w := s.work
	if err := s.attempting(ctx, false, false, func() error { return w.tf.Import(ctx, address, id.Text(), w.flags("import")) }); err != nil {
		return err
	}
	s.result.Applied = append(s.result.Applied, plugins.Change{Address: address, Action: plugins.Import})
	return s.refresh(ctx)
}

// migrateState copies the state to the backend and workspace that the node now
// has, or to the backend of the inputs. It never overwrites resources there.
func (s *session) migrateState(ctx context.Context) error {
	if s.record.Current() == nil {
		return plugins.Finalf("the module has no state to move, since " + neverApplied)
	}
	today, err := s.today(ctx, only(s.op.Inputs, settings.BackendKey, settings.BackendConfigKey), fetchLocal)
	if err != nil {
		return err
	}
	if err := s.openExisting(ctx); err != nil {
		return err
	}
	from := s.work
	moved, err := s.relocated(from.module, today)
	if err != nil {
		return err
	}
	if err := s.open(ctx, moved); err != nil {
		return err
	}
	to := s.work
	was, is := from.place(), to.place()
	switch {
	case was.SameLocation(is):
		s.op.Log(plugins.Warn, "nothing to move: the state is in "+describe(is)+", where the stored blueprint has it; "+
			"terrace apply FILE stores an edited one, and leaves a module alone until its state has been moved")
		return nil
	case to.state.HasObjects() && (is.Lineage != was.Lineage || is.Serial > was.Serial && !to.state.SameContent(from.state)):
		return plugins.Finalf("%s holds another state, which a migration would overwrite; "+
			"choose an empty place, or take that state over with terrace adopt", describe(is))
	}
	if err := s.claim(); err != nil {
		return err
	}
	if from.state.Text != nil {
		err = s.pushState(ctx, from.state.Text, true)
	}
	if err == nil && from.state.Gained(to.state) {
		err = fmt.Errorf("the copy in %s lacks some resources; the node keeps its state in %s", describe(is), describe(was))
	}
	if err != nil {
		return err
	}
	return s.recordMigration(ctx, was)
}

// relocated returns the recorded module with its state where today's has it.
// Only if the backend block itself has changed does that take today's source.
func (s *session) relocated(recorded, today *module) (*module, error) {
	if recorded.config.Backend != today.config.Backend {
		return today, nil
	}
	keys := settings.PlaceKeys()
	moved := recorded.Snapshot
	moved.Settings = value.Merge(moved.Settings.Without(keys...), only(today.Settings, keys...))
	moved.BackendFiles, moved.Overrides = today.BackendFiles, today.Overrides
	return s.load(moved)
}

func (s *session) recordMigration(ctx context.Context, was record.Place) error {
	snapshot, err := s.attempt()
	if err != nil {
		return err
	}
	if current := s.record.Current(); current.Source == snapshot.Source {
		*current = *snapshot
	} else {
		s.record.Partial, s.record.Unfinished = snapshot, true
	}
	s.record.Place = s.work.place()
	if err := s.conclude(ctx, change{known: true}); err != nil {
		return err
	}
	s.op.Log(plugins.Info, "the state has moved from "+describe(was)+" to "+describe(s.record.Place))
	return errors.Join(s.releaseClaim(was, s.record.Place), s.retireStoredState())
}

func (s *session) releaseClaim(was, is record.Place) error {
	if was.Backend == "" || is.Backend != "" {
		return nil
	}
	return s.op.Keeper.Claim("")
}

// retireStoredState keeps a state that a backend has taken over from coming
// back to life. It stays among the earlier versions.
func (s *session) retireStoredState() error {
	stored, err := s.storedState()
	if err != nil || stored.IsEmpty() || s.record.Place.Backend == "" {
		return err
	}
	return s.op.Keeper.SaveState(stored.Emptied(), plugins.Version)
}

// pull returns the state's text.
func (s *session) pull(ctx context.Context) error {
	s.readOnly = true
	state, err := s.storedState()
	if err == nil && (s.record.Current() == nil && state.Text == nil || s.record.Place.Backend != "") {
		if err = s.openUnguarded(ctx); err == nil {
			state = s.work.state
		}
	}
	s.result.Returned = value.String(string(state.Text))
	return err
}

func (s *session) openUnguarded(ctx context.Context) error {
	m, err := s.existing(ctx)
	if err != nil {
		return err
	}
	if err := s.open(ctx, m); err != nil || s.checkLocation() == nil {
		return err
	}
	// A secret that was taken afresh says where the state is, and is from before a migration.
	recorded, err := s.load(*s.record.Current())
	if err != nil {
		return err
	}
	recorded.Binary = m.Binary
	return s.open(ctx, recorded)
}

// sync accepts the state as it is, having pushed one if given.
func (s *session) sync(ctx context.Context) error {
	s.work = nil // the engine may have changed the state under it
	if err := s.openUnguarded(ctx); err != nil {
		return err
	}
	if err := s.claim(); err != nil {
		return err
	}
	if text := s.op.Inputs.Get("state"); !text.IsEmpty() {
		if err := s.pushState(ctx, []byte(text.Text()), s.op.Inputs.Get("force").IsTrue()); err != nil {
			return plugins.Final(err)
		}
	}
	return s.acceptState(ctx)
}

// acceptState makes the record and the runtime properties follow the open state.
func (s *session) acceptState(ctx context.Context) error {
	snapshot, err := s.attempt()
	if err != nil {
		return err
	}
	if s.record.Current() == nil && s.work.state.HasObjects() && !s.work.adopting {
		s.record.Partial = snapshot
	}
	s.record.Place, s.record.Unfinished = s.work.place(), true
	return s.conclude(ctx, change{known: true})
}

// command runs what a person typed, with today's configuration if that reaches the state.
func (s *session) command(ctx context.Context) error {
	args := s.op.Inputs.Get("args").Texts()
	if s.Terminal == nil || len(args) == 0 {
		return plugins.Finalf("a Terraform command needs a terminal and arguments, such as `-- state list`")
	}
	m, err := s.today(ctx, value.Null(), fetchNothing)
	if err == nil {
		if err = s.open(ctx, m); err == nil {
			err = s.checkLocation()
		}
	}
	// A plan or an apply of the old configuration would pass for one of today's.
	if err != nil && s.record.Current() != nil && ctx.Err() == nil && args[0] != "plan" && args[0] != "apply" {
		s.op.Log(plugins.Warn, "using the configuration that was last applied, since today's cannot be: "+err.Error())
		err = s.openUnguarded(ctx)
	}
	if err == nil {
		// A person's arguments may name any file.
		err = errors.Join(s.claim(), s.linkRest(s.work.module))
	}
	if err != nil {
		return err
	}
	w := s.work
	if w.takesVariables(args) {
		args = slices.Insert(args, 1, variableFlags(w.variableFiles)...)
	}
	pushing := len(args) > 1 && args[0] == "state" && args[1] == "push"
	return s.attempting(ctx, false, pushing, func() error {
		terminal := s.Terminal
		if s.op.Inputs.Get("captured").IsTrue() {
			terminal = nil
		}
		ended, err := w.tf.Typed(ctx, terminal, args)
		s.result.Returned = value.Map().With("exit_code", value.Int(ended.ExitCode)).
			With("stdout", value.String(string(ended.Stdout))).With("stderr", value.String(string(ended.Stderr)))
		return err
	})
}

func (w *work) takesVariables(args []string) bool {
	if args[0] == "apply" {
		last := args[len(args)-1]
		return len(args) == 1 || !w.hasFile(last) || len(args) > 2 && strings.HasSuffix(args[len(args)-2], "var-file")
	}
	return slices.Contains([]string{"plan", "destroy", "refresh", "import", "console", "test"}, args[0])
}
