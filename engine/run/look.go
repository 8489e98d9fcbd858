package run

import (
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
)

// OwnTask is a call of a task of the plugin that declares a view's traits.
func OwnTask(view *deploy.View, task string, inputs value.Value) Call {
	op := &blueprint.Operation{Name: deploy.ShortName(task), Plugin: view.Traits.Plugin, Task: task}
	return Call{View: view, Operation: op, Inputs: inputs, Check: true}
}

// Look runs a task that only reads, even in a dry run. The runtime properties that it sets stay in memory.
func (s *Sequence) Look(view *deploy.View, task string, inputs value.Value) (plugins.Result, error) {
	c := OwnTask(view, task, inputs)
	c.preview, c.looks = new(plugins.Preview), true
	return s.Call(c)
}

// Aside runs graphs that only serve the workflow. They add an instance to the report only if it fails.
func (r *Run) Aside(graphs func() error) error {
	known, nested := len(r.reported), r.aside
	r.aside = true
	err := graphs()
	r.aside = nested
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reported = append(r.reported[:known], slices.DeleteFunc(r.reported[known:], func(i *deploy.Instance) bool {
		unremarkable := r.reports[i].Status != Error
		if unremarkable {
			delete(r.reports, i)
		}
		return unremarkable
	})...)
	return err
}
