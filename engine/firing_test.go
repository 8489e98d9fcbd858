package engine

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
	"github.com/terrace/terrace/store/pgtest"
)

// scheduling is some servers' engines on one store, in which the deployment "dev" has the hourly schedule "hourly".
type scheduling struct {
	*testing.T
	engines []*Engine
	since   time.Time
}

var hourly = ScheduleName{"dev", "hourly"}

func newScheduling(t *testing.T, storeURL string, servers int) scheduling {
	s, dir := scheduling{T: t, since: time.Now().Add(time.Hour).Truncate(time.Second)}, t.TempDir()
	for at := range servers {
		home := filepath.Join(dir, "home")
		if storeURL != "" {
			home += strings.Repeat("+", at)
		}
		e, err := Open(Config{Home: home, WorkDir: filepath.Join(home, "work"), KeyFile: filepath.Join(dir, "key"), StoreURL: storeURL})
		s.must(err)
		t.Cleanup(func() { s.must(e.Close()) })
		s.engines = append(s.engines, e)
	}
	file := filepath.Join(t.TempDir(), "blueprint.yaml")
	s.must(os.WriteFile(file, []byte("tosca_definitions_version: terrace_1_0\nnode_templates: {app: {type: cloudify.nodes.Root}}\n"), 0o600))
	_, _, err := s.engines[0].CreateDeployment(t.Context(), Target{DeploymentID: "dev", Address: deploy.Address{Path: file}})
	s.must(err)
	change := ScheduleChange{WorkflowID: new("apply"), Since: new(s.since.Format(time.RFC3339)), Recurrence: new("1h")}
	_, err = s.engines[0].For(Caller{Name: "author"}).CreateSchedule(hourly, change)
	s.must(err)
	return s
}

func (s scheduling) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// due does what a server does in one round, some time after the first occurrence.
func (s scheduling) due(e *Engine, after time.Duration, watches bool) []Firing {
	s.must(e.TakeNotice(100))
	due := func(now time.Time, most int) ([]Firing, error) { return e.DueSchedules(now, nil, most) }
	if watches {
		due = e.DueWatches
	}
	firings, err := due(s.since.Add(after), 100)
	s.must(err)
	return firings
}

func (s scheduling) fire(e *Engine, firing Firing, observer run.Observer) {
	noPromise := func(*store.Tx, store.Execution) error { return nil }
	if ended := e.Fire(firing, noPromise, Control{Signals: run.NewSignals(), Observer: observer}); ended.Err != nil {
		s.Error(ended.Err)
	}
}

func (s scheduling) executions() []Execution {
	executions, err := s.engines[0].Executions(ExecutionListing{DeploymentID: "dev"})
	s.must(err)
	return executions
}

func (s scheduling) expectNote(name ScheduleName, text string) {
	s.Helper()
	if schedule, err := s.engines[0].Schedule(name, Masked); err != nil || !strings.Contains(schedule.Note, text) {
		s.Errorf("the note is %q (%v), want %q", schedule.Note, err, text)
	}
}

func TestSeveralServersFireOnce(t *testing.T) {
	database, err := pgtest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(database.Stop)
	url, err := database.NewURL()
	if err != nil {
		t.Fatal(err)
	}
	for name, url := range map[string]string{"SQLite": "", "PostgreSQL": url} {
		t.Run(name, func(t *testing.T) {
			s := newScheduling(t, url, 3)
			for hour := range 3 {
				// Each has found it due before any fires.
				var firings []Firing
				for _, e := range s.engines {
					firings = append(firings, s.due(e, time.Duration(hour)*time.Hour, false)...)
				}
				if len(firings) != len(s.engines) {
					t.Fatalf("%d servers found it due", len(firings))
				}
				var servers sync.WaitGroup
				for at, e := range s.engines {
					servers.Go(func() { s.fire(e, firings[at], run.Observer{}) })
				}
				servers.Wait()
				executions := s.executions()
				if len(executions) != hour+1 {
					t.Fatalf("%d occurrences made %d executions", hour+1, len(executions))
				}
				x := executions[hour]
				if x.Status != store.Completed || x.CreatedBy != "author" || x.ScheduledFor.String() != Time(s.since.Add(time.Duration(hour)*time.Hour)).String() {
					t.Errorf("got %+v", x)
				}
			}
		})
	}
}

func TestOccurrencesDoNotPileUp(t *testing.T) {
	s := newScheduling(t, "", 1)
	e := s.engines[0]
	s.fire(e, s.due(e, 0, false)[0], run.Observer{Begin: func(store.Execution) {
		if len(s.due(e, time.Hour, false))+len(s.due(e, 2*time.Hour, false)) > 0 {
			t.Error("it fires while its run goes on")
		}
	}})
	s.expectNote(hourly, "had not ended")
	if len(s.due(e, 2*time.Hour, false))+len(s.due(e, 50*time.Hour+30*time.Minute, false)) > 0 {
		t.Error("it makes up for what it has passed over")
	}
	s.expectNote(hourly, "no server")
	if len(s.due(e, 51*time.Hour, false)) != 1 {
		t.Error("it does not go on")
	}
}

func TestAScheduleDisabledAtTheLastMomentDoesNotFire(t *testing.T) {
	s := newScheduling(t, "", 1)
	e := s.engines[0]
	firing := s.due(e, 0, false)[0]
	_, err := e.UpdateSchedule(hourly, ScheduleChange{Enabled: new(false)})
	s.must(err)
	if s.fire(e, firing, run.Observer{}); len(s.executions()) > 0 {
		t.Error("it ran")
	}
}

func TestAWatchLeavesOutItsTurnDuringAPlan(t *testing.T) {
	s := newScheduling(t, "", 1)
	e := s.engines[0]
	_, err := e.Watch("dev", Watch{Every: "30s"})
	s.must(err)
	s.must(e.exclusively("dev", "a plan", func() error {
		s.fire(e, s.due(e, 0, true)[0], run.Observer{})
		return nil
	}))
	if s.expectNote(ScheduleName{"dev", WatchID}, "busy"); len(s.executions()) > 0 {
		t.Error("it left an execution")
	}
	for turn := range 5 {
		s.fire(e, s.due(e, time.Duration(turn+1)*time.Minute, true)[0], run.Observer{})
	}
	if s.due(e, 0, true); len(s.executions()) != 1 {
		t.Errorf("five checks with no news left %d executions", len(s.executions()))
	}
}

func TestAnOccurrenceThatWaitsForRoomIsNotTooLate(t *testing.T) {
	for name, running := range map[string][]string{"the server is full": {"one", "two"}, "its deployment has a run": {"dev"}} {
		t.Run(name, func(t *testing.T) {
			s := newScheduling(t, "", 2)
			for _, after := range []time.Duration{0, 20 * time.Minute} {
				if firings, err := s.engines[0].DueSchedules(s.since.Add(after), running, 2); len(firings) > 0 || err != nil {
					t.Fatalf("%d fire (%v)", len(firings), err)
				}
			}
			s.expectNote(hourly, "waits")
			other := s.engines[1]
			s.fire(other, s.due(other, 30*time.Minute, false)[0], run.Observer{})
			if executions := s.executions(); len(executions) != 1 || executions[0].ScheduledFor.String() != Time(s.since).String() {
				t.Errorf("got %+v", executions)
			}
			if len(s.due(other, 90*time.Minute, false)) > 0 {
				t.Error("the next, which has not waited, may be late too")
			}
		})
	}
}

func TestWhoeverChangesWhatAScheduleRunsBecomesItsAuthor(t *testing.T) {
	s := newScheduling(t, "", 1)
	editor := s.engines[0].For(Caller{Name: "editor"})
	for _, step := range []struct {
		change ScheduleChange
		author string
	}{{ScheduleChange{Slip: new(5)}, "author"}, {ScheduleChange{WorkflowID: new("uninstall")}, "editor"}} {
		_, err := editor.UpdateSchedule(hourly, step.change)
		if s.must(err); s.due(editor, 0, false)[0].Author != step.author {
			t.Errorf("its run is not recorded under %s", step.author)
		}
	}
}
