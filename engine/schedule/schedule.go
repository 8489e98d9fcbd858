// Package schedule runs a graph of tasks in dependency order.
//
// A task starts only after all it needs has succeeded. Stopping prevents new
// starts, but [Run] still waits for those under way, because an abandoned apply
// can lose state. The package knows nothing of Terraform or the store.
package schedule

import (
	"container/heap"
	"context"
	"errors"
)

// Task is one vertex of the graph.
type Task struct {
	// Needs holds the indexes of the tasks that must succeed first.
	Needs []int
	// Run is nil for a task that only passes the order on, and takes no slot.
	Run func() error
	// Blocked, if set, is told the index of the failed task that keeps this one from running.
	Blocked func(cause int)
}

// Outcome is how a task ended.
type Outcome int

// The outcomes.
const (
	NotStarted Outcome = iota
	Succeeded
	Failed
	Blocked
)

// ErrLoop says that tasks need each other. Nothing has run.
var ErrLoop = errors.New("the tasks form a loop")

type walk struct {
	tasks      []Task
	outcomes   []Outcome
	dependents [][]int
	unmet      []int
	ready      queue
}

type ending struct {
	task int
	err  error
}

// Run runs tasks, at most limit at once, until none can start or stop is done.
// Of the tasks that are ready, it prefers the one with the longest chain behind it.
func Run(stop context.Context, tasks []Task, limit int) ([]Outcome, error) {
	w, err := newWalk(tasks)
	if err != nil {
		return nil, err
	}
	endings := make(chan ending)
	for running := 0; ; running-- {
		for w.ready.Len() > 0 && running < limit && stop.Err() == nil {
			next, _ := heap.Pop(&w.ready).(int)
			if tasks[next].Run == nil {
				w.succeed(next)
				continue
			}
			running++
			go func() { endings <- ending{next, tasks[next].Run()} }()
		}
		if running == 0 {
			return w.outcomes, nil
		}
		if ended := <-endings; ended.err == nil {
			w.succeed(ended.task)
		} else {
			w.fail(ended.task)
		}
	}
}

func newWalk(tasks []Task) (*walk, error) {
	w := &walk{
		tasks:      tasks,
		outcomes:   make([]Outcome, len(tasks)),
		dependents: make([][]int, len(tasks)),
		unmet:      make([]int, len(tasks)),
	}
	for at, task := range tasks {
		w.unmet[at] = len(task.Needs)
		for _, need := range task.Needs {
			w.dependents[need] = append(w.dependents[need], at)
		}
		if len(task.Needs) == 0 {
			w.ready.tasks = append(w.ready.tasks, at)
		}
	}
	if !w.measureChains() {
		return nil, ErrLoop
	}
	heap.Init(&w.ready)
	return w, nil
}

// measureChains walks back from the tasks that nothing needs. Only a loop can
// keep it from reaching every task.
func (w *walk) measureChains() (complete bool) {
	w.ready.chain = make([]int, len(w.tasks))
	unseen := make([]int, len(w.tasks))
	var reached []int
	for at := range w.tasks {
		if unseen[at] = len(w.dependents[at]); unseen[at] == 0 {
			reached = append(reached, at)
		}
	}
	for next := 0; next < len(reached); next++ {
		at := reached[next]
		for _, need := range w.tasks[at].Needs {
			w.ready.chain[need] = max(w.ready.chain[need], w.ready.chain[at]+1)
			if unseen[need]--; unseen[need] == 0 {
				reached = append(reached, need)
			}
		}
	}
	return len(reached) == len(w.tasks)
}

func (w *walk) succeed(at int) {
	w.outcomes[at] = Succeeded
	for _, dependent := range w.dependents[at] {
		if w.unmet[dependent]--; w.unmet[dependent] == 0 {
			heap.Push(&w.ready, dependent)
		}
	}
}

func (w *walk) fail(cause int) {
	w.outcomes[cause] = Failed
	for reached := []int{cause}; len(reached) > 0; reached = reached[1:] {
		for _, dependent := range w.dependents[reached[0]] {
			if w.outcomes[dependent] == Blocked {
				continue
			}
			w.outcomes[dependent] = Blocked
			if blocked := w.tasks[dependent].Blocked; blocked != nil {
				blocked(cause)
			}
			reached = append(reached, dependent)
		}
	}
}
