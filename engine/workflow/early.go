package workflow

import (
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

func isEarly(r *blueprint.Relationship) bool {
	return r.IsA("cloudify.relationships.depends_on_lifecycle_operation")
}

// releaseEarly serves the relationship that waits for just one operation of its
// target: it cuts the target's task after that operation, and waits for the cut.
func (f *flow) releaseEarly(tasks []run.Task, subset deploy.Set, template run.Call) []run.Task {
	type wait struct{ task, need, cut int }
	var waits []wait
	cuts := map[int][]int{}
	for at, task := range tasks {
		for slot, target := range task.Needs {
			if cut := awaitedStage(task.Instance, tasks[target].Instance); cut > 0 && subset[tasks[target].Instance] {
				waits, cuts[target] = append(waits, wait{at, slot, cut}), append(cuts[target], cut)
			}
		}
	}
	needs := make([][]int, len(tasks))
	for at, task := range tasks {
		needs[at] = task.Needs
	}
	endingAt := map[[2]int]int{}
	for target := range len(needs) {
		i, first := tasks[target].Instance, 0
		for _, cut := range slices.Compact(slices.Sorted(slices.Values(cuts[target]))) {
			tasks = append(tasks, run.Task{Instance: i, Needs: tasks[target].Needs, Work: f.installStages(i, template, first, cut)})
			endingAt[[2]int{target, cut}], first = len(tasks)-1, cut
			tasks[target].Needs, tasks[target].Work = []int{len(tasks) - 1}, f.installStages(i, template, cut, len(installStages))
		}
	}
	for _, w := range waits {
		needs[w.task][w.need] = endingAt[[2]int{needs[w.task][w.need], w.cut}]
	}
	return tasks
}

// awaitedStage returns how many of its target's stages an instance waits for, or 0 for all.
func awaitedStage(i, target *deploy.Instance) (cut int) {
	view := i.Current()
	if !slices.ContainsFunc(view.Node.Relationships, isEarly) {
		return 0
	}
	for _, reference := range view.Node.References {
		if view.Traits.OrderedByReferences && reference.Node == target.Current().Node.ID {
			return 0
		}
	}
	for _, link := range view.Links() {
		if link.TargetID != target.ID {
			continue
		}
		name := link.Properties.Static().Get("operation").Text()
		at := slices.IndexFunc(installStages, func(stage stage) bool {
			return stage.operation == name || stage.operation == lifecycle+strings.TrimPrefix(name, "lifecycle.")
		})
		if !isEarly(link.Relationship) || at < 0 || at == len(installStages)-1 {
			return 0
		}
		cut = max(cut, at+1)
	}
	return cut
}
