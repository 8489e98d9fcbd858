package terraform

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

func describe(p record.Place) string {
	where := cmp.Or(p.Backend, "the store")
	if p.Workspace != settings.DefaultWorkspace {
		where += " (workspace " + p.Workspace + ")"
	}
	return where
}

func (c Config) inStore() string {
	switch {
	case c.SharedStore:
		return "in terrace's shared store"
	case c.Serving:
		return "in the server's store"
	}
	return "in terrace's store on this machine; give it a backend if this machine is temporary"
}

// stateLocation is [plugins.Plan.StateLocation].
func (c Config) stateLocation(p record.Place) string {
	if p.Backend == "" {
		return c.inStore()
	}
	return "in the backend " + describe(p)
}

// claim keeps two nodes from one state.
func (s *session) claim() error {
	place := s.work.place()
	if place.Backend == "" {
		return s.claimStateFile()
	}
	if err := cmp.Or(s.op.Keeper.Claim(describe(place)), s.claimInPreview(describe(place))); err != nil {
		return plugins.Finalf("cannot use the state at %s: %w", describe(place), err)
	}
	return nil
}

// claimInPreview finds two new nodes with one location, of which a preview's keeper would remember neither.
func (s *session) claimInPreview(location string) error {
	if s.op.Task != PreviewTask || s.op.Preview.Destroy {
		return nil
	}
	first, _ := s.previewed.get(location, func() (*plugins.Instance, error) { return s.op.Instance, nil })
	if first.ID != s.op.Instance.ID {
		return fmt.Errorf("node %q points there too; give each node a location of its own", first.NodeID)
	}
	return nil
}

// claimStateFile keeps two nodes, such as one in each environment, from managing the resources of one state_file.
func (s *session) claimStateFile() error {
	if w := s.work; !w.adopting || !w.state.HasObjects() {
		return nil
	}
	if err := s.op.Keeper.Claim("lineage " + s.work.state.Lineage); err != nil {
		return plugins.Finalf("state_file has been taken over already, so set it only where those resources belong: %w", err)
	}
	return nil
}

// checkLocation refuses to leave a state behind.
func (s *session) checkLocation() error {
	was, is := s.record.Place, s.work.place()
	mayHaveObjects := was.HasObjects || s.record.Unfinished
	if s.record.Current() == nil || !mayHaveObjects || was.SameLocation(is) {
		return nil
	}
	return plugins.Finalf("the state is in %s, but the node now points to %s, where everything would be built again\n"+
		"to move the state there: %s\nto take over the state that is there: %s",
		describe(was), describe(is), s.howTo("migrate_state"), s.howTo("execute_operation", "operation=terraform.adopt"))
}

// guard refuses a state that is not the one that the record knows. One that has
// been emptied is left to [session.refuseEmptied].
func (s *session) guard() error {
	if err := s.checkLocation(); err != nil {
		return err
	}
	if err := s.refuseState(s.stateProblem()); err != nil {
		return err
	}
	if err := s.checkErroredState(); err != nil {
		return err
	}
	return s.claim()
}

// stateProblem says how the open state fails to follow the recorded one, if it does.
func (s *session) stateProblem() string {
	switch was, is := s.record.Place, s.work.place(); {
	case s.record.Current() == nil || !was.HasObjects:
	case is.Lineage == "" || is.Lineage != was.Lineage && !is.HasObjects:
		return "is gone"
	case is.Backend == "":
		// The store has its own guard, and a user may overrule it.
	case is.Lineage != was.Lineage:
		return fmt.Sprintf("is another one: its lineage is %s, not %s", is.Lineage, was.Lineage)
	case is.Serial < was.Serial:
		return fmt.Sprintf("is older than the last one seen: its serial is %d, not %d", is.Serial, was.Serial)
	}
	return ""
}

// refuseEmptied keeps anything from being built on, or written to, a state that lost all its resources elsewhere.
func (s *session) refuseEmptied() error {
	if w := s.work; w.backend == "" || s.record.Current() == nil || !s.record.Place.HasObjects || w.state.HasObjects() || s.record.Removing {
		return nil
	}
	return s.refuseState("has become empty")
}

func (s *session) refuseState(problem string) error {
	if problem == "" {
		return nil
	}
	return plugins.Finalf("the state in %s %s, so resources could be lost or built again\n"+
		"put the right one back with `terrace state push`, or accept what is there: %s", describe(s.work.place()), problem, s.howToStartAfresh())
}

func (s *session) howToStartAfresh() string {
	return s.howTo("execute_operation", "operation=terraform.adopt", "'operation_kwargs={force: true}'")
}

// checkErroredState refuses to go on while Terraform's newest state has not reached its backend.
func (s *session) checkErroredState() error {
	w := s.work
	if !w.hasErroredState() {
		return nil
	}
	name := w.layout.Root(workdir.ErroredFile)
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if errored, err := report.ParseState(text); err == nil && errored.Serial >= w.state.Serial && errored.Gained(w.state) {
		return plugins.Finalf("an earlier run could not write its state to %s, which therefore lacks resources that exist\n"+
			"to write it now: %s state push %s", describe(w.place()), w.tf.Invocation, workdir.ErroredFile)
	}
	return os.Remove(name)
}

// inDoubt returns the resources that may exist though the state lacks them.
func (s *session) inDoubt() []string {
	if len(s.record.InDoubt) == 0 {
		return nil
	}
	objects := s.work.state.Objects()
	return slices.DeleteFunc(slices.Clone(s.record.InDoubt), func(address string) bool {
		return slices.ContainsFunc(objects[address], func(id string) bool { return !slices.Contains(s.record.Replacing[address], id) })
	})
}

// refuseDoubling keeps a plan from building what may exist already, until a person has looked.
func (s *session) refuseDoubling(plan *plugins.Plan) error {
	missing := s.inDoubt()
	builds := func(c plugins.Change) bool {
		return (c.Action == plugins.Create || c.Action == plugins.Replace) && slices.Contains(missing, c.Address)
	}
	if s.execution.ResetOperations || !slices.ContainsFunc(plan.Changes, builds) {
		return nil
	}
	return plugins.Finalf("%s\nthen, to build those that do not, pass --reset-operations", s.doubt())
}

func (s *session) doubt() string {
	missing := s.inDoubt()
	if len(missing) == 0 {
		return ""
	}
	return "Terraform was cut short after it began to create " + strings.Join(missing, ", ") +
		"; the state lacks these, so look for them, and import or delete any that exist"
}

// openToPlan opens a module on the state that the record knows.
func (s *session) openToPlan(ctx context.Context, m *module) error {
	if err := s.open(ctx, m); err != nil {
		return err
	}
	return s.guard()
}

// openGuarded is openToPlan for a command that has no plan to show whether an emptied state is right.
func (s *session) openGuarded(ctx context.Context, m *module) error {
	if err := s.openToPlan(ctx, m); err != nil {
		return err
	}
	return s.refuseEmptied()
}
