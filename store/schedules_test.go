package store

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOnlyTheFirstWriterOfAScheduleGetsThrough(t *testing.T) {
	s := openIn(t, t.TempDir())
	fill(t, s)
	schedule := Schedule{DeploymentID: "d", ID: "nightly", NextAt: time.Now(), Data: []byte("{}")}
	for range 2 {
		put := func(tx *Tx) error { return tx.PutSchedule(schedule) }
		must(t, s.Write(put))
		if err := s.Write(put); !errors.Is(err, ErrScheduleChanged) {
			t.Fatalf("the second writer got %v", err)
		}
		due, err := s.DueSchedules(false, time.Now(), 10)
		must(t, err)
		schedule = due[0]
	}
}

func TestAWatchKeepsFewChecks(t *testing.T) {
	s := openIn(t, t.TempDir())
	fill(t, s)
	for at := range 8 {
		id := fmt.Sprint(at)
		must(t, s.Write(func(tx *Tx) error {
			must(t, tx.AddExecution(Execution{ID: id, DeploymentID: "d", Occasion: Occasion{ScheduleID: WatchID}}))
			if at == 1 {
				must(t, tx.PutJournalEntry(id, JournalEntry{Step: "repair", Status: StepRunning}))
			}
			return tx.EndExecution(id, Completed, "")
		}))
	}
	ended, err := s.UnnoticedExecutions(100)
	must(t, err)
	for _, execution := range ended {
		must(t, s.Write(func(tx *Tx) error { return tx.NoticeExecution(execution) }))
	}
	expect := func(want ...string) {
		t.Helper()
		if got, err := all(s.readers, column[string], `SELECT id FROM executions ORDER BY number`); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v (%v), want %v", got, err, want)
		}
	}
	must(t, s.Write(func(tx *Tx) error { return tx.DeleteChecks("d", "6", 3) }))
	expect("x", "1", "4", "5", "7")
	must(t, s.Write(func(tx *Tx) error {
		_, err := tx.DeleteExecutions(time.Now().Add(time.Hour))
		return err
	}))
	expect("x")
}

// A server asks these each second.
func TestLookingForWorkReadsNoWholeTable(t *testing.T) {
	onlyOnSQLite(t)
	s := openIn(t, t.TempDir())
	detail := func(rows *sql.Rows, into *string) error { return rows.Scan(new(int), new(int), new(int), into) }
	for index, query := range map[string]string{"schedules_due": dueSchedules, "executions_unnoticed": unnoticedExecutions} {
		steps, err := all(s.readers, detail, "EXPLAIN QUERY PLAN "+query, []any{1, 1, 1}[:strings.Count(query, "$")]...)
		if plan := strings.Join(steps, "; "); err != nil || !strings.Contains(plan, index) || strings.Contains(plan, "TEMP") {
			t.Errorf("the plan is %q (%v), want %s alone", plan, err, index)
		}
	}
}
