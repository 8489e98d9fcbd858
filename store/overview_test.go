package store

import (
	"fmt"
	"testing"
	"time"
)

func addDeployments(t *testing.T, s *Store, ids ...string) {
	must(t, s.Write(func(tx *Tx) error {
		revision := Revision{}
		must(t, tx.AddRevision(&revision))
		definition := Definition{RevisionID: revision.ID}
		must(t, tx.AddDefinition(&definition))
		for _, id := range ids {
			must(t, tx.PutDeployment(Deployment{ID: id, DefinitionID: definition.ID}))
		}
		return nil
	}))
}

func TestThePulseFollowsOneDeploymentOrAll(t *testing.T) {
	s := openIn(t, t.TempDir())
	addDeployments(t, s, "own", "other")
	x := Execution{ID: "x", DeploymentID: "own"}
	pulses := func() (all [3]string) {
		for at, id := range []string{"own", "", "other"} {
			var err error
			all[at], err = s.Pulse(id)
			must(t, err)
		}
		return all
	}
	for at, change := range []func(*Tx) error{
		func(tx *Tx) error { return tx.AddExecution(x) },
		func(tx *Tx) error { return tx.StartExecution(x) },
		func(tx *Tx) error { return tx.AddEvents(x.ID, []Event{{}}) },
		func(tx *Tx) error { return tx.CancelExecution(x.ID, Cancelling) },
		func(tx *Tx) error { return tx.EndExecution(x.ID, Cancelled, "") },
		func(tx *Tx) error { return tx.AddState(StateVersion{DeploymentID: "own"}, []byte("{}")) },
		func(tx *Tx) error { return tx.DeleteDeployment("own") },
	} {
		before := pulses()
		must(t, s.Write(change))
		if after := pulses(); after[0] == before[0] || after[1] == before[1] || after[2] != before[2] {
			t.Errorf("change %d took the pulses from %q to %q", at, before, after)
		}
	}
}

func TestOverviewsLeaveOutWhatIsPastOrRoutine(t *testing.T) {
	s := openIn(t, t.TempDir())
	addDeployments(t, s, "d")
	checked := time.UnixMilli(5000).UTC()
	must(t, s.Write(func(tx *Tx) error {
		for at, status := range []string{"DRIFT", "DRIFT", ""} {
			i := Instance{ID: fmt.Sprint(at), DeploymentID: "d", State: "started", DriftStatus: status, CheckedAt: checked.Add(-time.Duration(at) * time.Second)}
			must(t, tx.PutInstance(i))
		}
		for _, id := range []string{"old", "last", "check", "active"} {
			x := Execution{ID: id, DeploymentID: "d"}
			if id == "check" {
				x.ScheduleID = WatchID
			}
			if must(t, tx.AddExecution(x)); id != "active" {
				must(t, tx.EndExecution(id, Completed, ""))
			}
		}
		return nil
	}))
	ids := func(found []Execution, err error) (text string) {
		must(t, err)
		for _, x := range found {
			text += x.ID + " "
		}
		return text
	}
	got := []string{
		ids(s.CurrentExecutions("")), ids(s.CurrentExecutions("d")),
		ids(s.RecentExecutions(Recent{Skip: 1, Limit: 1})), ids(s.RecentExecutions(Recent{DeploymentID: "d", Routine: true, Limit: 2})),
	}
	if want := []string{"last active ", "last active ", "last ", "active check "}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the executions are %q, want %q", got, want)
	}
	tallies, err := s.Tallies("")
	drifted := Tally{"d", "started", "DRIFT", 2, checked}
	if must(t, err); len(tallies) != 2 || tallies[0] != drifted && tallies[1] != drifted {
		t.Errorf("the tallies are %v", tallies)
	}
}
