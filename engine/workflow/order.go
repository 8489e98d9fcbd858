package workflow

import (
	"errors"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/schedule"
)

// work is what one instance does in one graph. Nil does nothing.
type work = func(*run.Sequence) error

// tasks returns a task for every instance, in the deployment's order. Instances
// with nothing to do are there too, so that the order holds through them.
func (f *flow) tasks(after deploy.Graph, workOf func(*deploy.Instance) work) []run.Task {
	position := make(map[*deploy.Instance]int, len(f.d.Instances))
	for at, i := range f.d.Instances {
		position[i] = at
	}
	tasks := make([]run.Task, len(f.d.Instances))
	for at, i := range f.d.Instances {
		tasks[at] = run.Task{Instance: i, Work: workOf(i)}
		for _, earlier := range after[i] {
			tasks[at].Needs = append(tasks[at].Needs, position[earlier])
		}
	}
	return tasks
}

// forward is the order of an install. Instances that have left the blueprint take no part in it.
func (f *flow) forward() deploy.Graph {
	graph := f.d.Graph((*deploy.Instance).Current)
	for i, dependencies := range graph {
		graph[i] = slices.DeleteFunc(dependencies, func(dependency *deploy.Instance) bool { return dependency.Wanted == nil })
	}
	return graph
}

// each does the same work on the selected instances, in dependency order or all at once.
func (f *flow) each(phase string, selected deploy.Set, ordered bool, do work) error {
	var after deploy.Graph
	if ordered {
		after = f.forward()
	}
	return f.graph(phase, f.tasks(after, only(selected, do)))
}

func only(selected deploy.Set, do work) func(*deploy.Instance) work {
	return func(i *deploy.Instance) work {
		if selected[i] {
			return do
		}
		return nil
	}
}

// backward runs dependents first. An update that failed midway may have built on
// either its old dependencies or its new ones, so both count, unless they conflict.
func (f *flow) backward(phase string, workOf func(*deploy.Instance) work) (err error) {
	applied, wanted := f.d.Graph((*deploy.Instance).AsInstalled), f.forward()
	either := deploy.Graph{}
	for i := range applied {
		either[i] = applied[i]
		if i.Current() != i.AsInstalled() && i.Facts().Installed() {
			either[i] = slices.Concat(applied[i], wanted[i])
		}
	}
	for _, graph := range []deploy.Graph{either, applied, wanted} {
		if err = f.graph(phase, f.tasks(graph.Reversed(), workOf)); !errors.Is(err, schedule.ErrLoop) {
			break
		}
	}
	return err
}
