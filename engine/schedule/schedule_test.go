package schedule_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/terrace/terrace/engine/schedule"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLoopRunsNothing(t *testing.T) {
	never := func() error {
		t.Error("a task ran")
		return nil
	}
	tasks := []schedule.Task{{Run: never}, {Run: never, Needs: []int{2}}, {Run: never, Needs: []int{1}}}
	if _, err := schedule.Run(t.Context(), tasks, 4); !errors.Is(err, schedule.ErrLoop) {
		t.Fatalf("got %v, want a loop", err)
	}
}

func TestStopWaitsForWhatIsRunning(t *testing.T) {
	stop, cancel := context.WithCancel(t.Context())
	tasks := []schedule.Task{
		{Run: func() error { cancel(); return nil }},
		{Run: func() error { return nil }, Needs: []int{0}},
	}
	outcomes, err := schedule.Run(stop, tasks, 4)
	if want := []schedule.Outcome{schedule.Succeeded, schedule.NotStarted}; err != nil || !slices.Equal(outcomes, want) {
		t.Fatalf("got %v, %v; want %v", outcomes, err, want)
	}
}

func TestEverySlotIsUsed(t *testing.T) {
	const slots = 5
	var arrived sync.WaitGroup
	arrived.Add(slots)
	meet := schedule.Task{Run: func() error {
		arrived.Done()
		arrived.Wait()
		return nil
	}}
	if outcomes, _ := schedule.Run(t.Context(), slices.Repeat([]schedule.Task{meet}, slots), slots); slices.Contains(outcomes, schedule.NotStarted) {
		t.Fatalf("got %v", outcomes)
	}
}

func TestLongestChainStartsFirst(t *testing.T) {
	var order []int
	tasks := []schedule.Task{{}, {}, {Needs: []int{1}}, {Needs: []int{2}}}
	for at := range tasks {
		tasks[at].Run = func() error {
			order = append(order, at)
			return nil
		}
	}
	if _, err := schedule.Run(t.Context(), tasks, 1); err != nil || !slices.Equal(order, []int{1, 2, 0, 3}) {
		t.Fatalf("ran %v, %v", order, err)
	}
}
