package store

import (
	"cmp"
	"strings"
	"testing"
	"time"
)

func TestTheHistoryIsChosenPagedAndForgotten(t *testing.T) {
	s := openIn(t, t.TempDir())
	addDeployments(t, s, "one", "two")
	must(t, s.Write(func(tx *Tx) error {
		for _, x := range []Execution{
			{ID: "aa", DeploymentID: "one", WorkflowID: "install", Status: Completed},
			{ID: "ab", DeploymentID: "two", WorkflowID: "install", Status: Failed, DryRun: true},
			{ID: "ba", DeploymentID: "one", WorkflowID: "drift", Status: Completed},
			{ID: "bb", DeploymentID: "one", WorkflowID: "heal"},
		} {
			if must(t, tx.AddExecution(x)); x.Status != "" {
				must(t, tx.EndExecution(x.ID, x.Status, ""))
			}
		}
		return nil
	}))
	expect := func(query ExecutionQuery, want string, wantTotal int) {
		t.Helper()
		query.Limit = cmp.Or(query.Limit, 10)
		page, total, err := s.ExecutionPage(query)
		must(t, err)
		var ids []string
		for _, x := range page {
			ids = append(ids, x.ID)
		}
		if got := strings.Join(ids, " "); got != want || total != wantTotal {
			t.Errorf("%+v gives %q of %d, want %q of %d", query, got, total, want, wantTotal)
		}
	}
	later := time.Now().Add(time.Hour)
	expect(ExecutionQuery{Skip: 1, Limit: 2}, "ab ba", 4)
	expect(ExecutionQuery{Matching: map[string][]string{"deployment_id": {"one"}, "status": {"completed", "failed"}}}, "aa ba", 2)
	expect(ExecutionQuery{IDHolds: "A", DryRun: new(false)}, "aa ba", 2)
	expect(ExecutionQuery{IDHolds: "_"}, "", 0)
	expect(ExecutionQuery{Periods: []Period{{Column: "ended_at", To: later}}}, "aa ab ba", 3)
	expect(ExecutionQuery{Periods: []Period{{Column: "created_at", From: later}}}, "", 0)
	expect(ExecutionQuery{Order: []Ordering{{"workflow_id", false}, {"created_at", true}}}, "ba bb ab aa", 4)
	expect(ExecutionQuery{Order: []Ordering{{"ended_at", false}}, Limit: 1}, "bb", 4)
	_, _, err := s.ExecutionPage(ExecutionQuery{Order: []Ordering{{Column: "sealed_error"}}})
	refused(t, err, "is none of")

	parts, total, err := s.SplitQuery(ExecutionQuery{Order: []Ordering{{"created_at", true}}, Skip: 1, Limit: 10}, 2)
	if len(parts) != 2 || total != 4 || err != nil {
		t.Fatalf("got %+v of %d (%v)", parts, total, err)
	}
	expect(parts[0], "ba ab", 2)
	expect(parts[1], "aa", 1)

	if forgotten, err := s.ForgetExecutions(later); forgotten != 2 || err != nil {
		t.Errorf("forgot %d (%v)", forgotten, err)
	}
	expect(ExecutionQuery{}, "ab bb", 2)
	expect(parts[0], "ab", 1)
}

func TestPromisedAndSparedExecutionsAreNotForgotten(t *testing.T) {
	s := openIn(t, t.TempDir())
	addDeployments(t, s, "one", "two")
	must(t, s.Write(func(tx *Tx) error {
		for _, id := range []string{"one-old", "one-promised", "one-latest", "two-old", "two-latest"} {
			if must(t, tx.AddExecution(Execution{ID: id, DeploymentID: id[:3]})); id == "one-promised" {
				must(t, tx.AddPromise(id, []byte("{}")))
			}
			must(t, tx.EndExecution(id, Cancelled, ""))
		}
		return nil
	}))
	forgotten, err := s.ForgetExecutions(time.Now().Add(time.Hour), "two")
	must(t, err)
	if _, err := s.Execution("one-old"); forgotten != 1 || !IsNotFound(err) {
		t.Errorf("forgot %d, and the old one gives %v", forgotten, err)
	}
}
