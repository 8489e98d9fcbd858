package workflow

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

func (f *flow) install() error {
	selected, err := f.installable()
	if err != nil {
		return err
	}
	return f.installSubset(selected)
}

// installable returns the chosen instances that the blueprint still has, unless one lacks a prerequisite.
func (f *flow) installable() (deploy.Set, error) {
	selected, err := f.selected()
	if err != nil {
		return nil, err
	}
	selected = selected.Where(wanted)
	return selected, f.checkPrerequisites(selected)
}

func wanted(i *deploy.Instance) bool { return i.Wanted != nil }

func started(i *deploy.Instance) bool { return i.Facts().State == deploy.Started }

func installed(i *deploy.Instance) bool { return i.Facts().Installed() }

func hasState(i *deploy.Instance) bool { return i.Current().Traits.HasState }

// checkPrerequisites refuses to apply a module on top of something that is not there.
func (f *flow) checkPrerequisites(selected deploy.Set) error {
	if err := f.observeUpstream(selected); err != nil {
		return err
	}
	order := f.forward()
	for _, i := range f.d.Instances {
		if !selected[i] || !hasState(i) {
			continue
		}
		missing := deploy.Set{}
		for _, dependency := range order[i] {
			if !selected[dependency] && !started(dependency) && !dependency.Facts().Observed {
				missing[dependency] = true
			}
		}
		if len(missing) > 0 {
			return fmt.Errorf("%s needs %s, which is not installed and not among the chosen nodes; add it to them, or install it first",
				i.NodeID, nodeIDs(missing))
		}
	}
	return nil
}

// installSubset installs instances, and links the others to them.
func (f *flow) installSubset(subset deploy.Set) error {
	return f.graph("install", f.installTasks(subset, run.Call{}, func(i *deploy.Instance) work {
		view := i.Current()
		inward := linksInto(f.d, view.Links(), subset)
		if len(inward) == 0 {
			return nil
		}
		return func(s *run.Sequence) error {
			return passage{Sequence: s, template: run.Call{View: view}}.relink(establish, inward)
		}
	}))
}

func linksInto(d *deploy.Deployment, links []deploy.Link, subset deploy.Set) []deploy.Link {
	return slices.DeleteFunc(links, func(link deploy.Link) bool { return !subset[d.Instance(link.TargetID)] })
}

// installTasks installs a subset, while the other instances do what outside gives them.
func (f *flow) installTasks(subset deploy.Set, template run.Call, outside func(*deploy.Instance) work) []run.Task {
	tasks := f.tasks(f.forward(), func(i *deploy.Instance) work {
		if !subset[i] {
			return outside(i)
		}
		return f.installStages(i, template, 0, len(installStages))
	})
	return f.releaseEarly(tasks, subset, template)
}

// installStages is the work of installStages[first:end].
func (f *flow) installStages(i *deploy.Instance, template run.Call, first, end int) work {
	was := i.Facts().State
	template.View = i.Wanted
	return func(s *run.Sequence) error {
		if was == deploy.Started {
			return nil
		}
		if first == 0 {
			s.Update(func(facts *deploy.Facts) {
				// A module with resources is removed as it was last applied, until it is applied again.
				if !facts.Live || facts.Applied == nil {
					facts.Applied = i.Wanted
				}
				facts.Unlinked = nil
			})
		}
		if err := (passage{Sequence: s, template: template, was: was}).through(installStages[first:end]); err != nil {
			return err
		}
		if end == len(installStages) {
			upstream := f.upstream(i)
			s.Update(func(facts *deploy.Facts) {
				facts.Applied, facts.Unlinked, facts.Pending, facts.Upstream = i.Wanted, nil, false, upstream
				facts.System = facts.System.Without(statusProperty, driftProperty, linkDriftProperty, deploy.DriftProperty)
			})
			s.Conclude(run.Create, "")
		}
		return nil
	}
}
