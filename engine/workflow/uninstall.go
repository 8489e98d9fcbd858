package workflow

import (
	"fmt"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/inventory"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// removal says how instances are uninstalled.
type removal struct {
	ignoreFailure bool
	// deleteInputs reach the delete operation of nodes with state.
	deleteInputs value.Value
	// inputs lie over those that each instance was applied with.
	inputs value.Value
	reason string
}

func (f *flow) uninstall() error {
	filter := f.filter()
	selected, err := f.selectedBy(filter)
	if err != nil {
		return err
	}
	how := removal{ignoreFailure: f.flag("ignore_failure", false), inputs: f.parameter("inputs")}
	for _, name := range []string{"source", "source_path", "variables", "environment_variables"} {
		if given := f.parameter(name); !given.IsEmpty() {
			how.deleteInputs = how.deleteInputs.With(name, given)
		}
	}
	if err := filter.refuseBroadcast(selected.Where(hasState), how.deleteInputs, []string{"source", "source_path"}); err != nil {
		return err
	}
	if stranded := f.stranded(selected); len(stranded) > 0 {
		return fmt.Errorf("this would strand %s, installed and dependent on what is to be removed; uninstall them too", nodeIDs(stranded))
	}
	if err := f.refuseProtected(selected); err != nil {
		return err
	}
	if err := f.refuseAppliedElsewhere(selected); err != nil {
		return err
	}
	if err := f.confirmRemoval(selected); err != nil {
		return err
	}
	if f.flag("recursive", false) {
		if err := f.request.UninstallChildren(); err != nil {
			return err
		}
	}
	if err := f.refuseIfNeeded(); err != nil {
		return err
	}
	if err := f.uninstallSubset(selected, how); err != nil {
		return err
	}
	return f.forgetRemoved()
}

// PreviewUninstall shows, in a preview, what uninstalling would destroy.
func PreviewUninstall(r *run.Run, filter Filter) error {
	f := newFlow(r)
	f.request = Request{Where: filter.Where, Force: true, Parameters: value.Map(
		value.Entry{Key: "node_ids", Value: value.Strings(filter.NodeIDs...)},
		value.Entry{Key: "node_instance_ids", Value: value.Strings(filter.InstanceIDs...)},
	)}
	return f.uninstall()
}

func (f *flow) reinstall() error {
	selected, err := f.installable()
	if err != nil {
		return err
	}
	if err := f.refuseIfNeeded(); err != nil {
		return err
	}
	return f.reinstallSubset(selected, f.flag("ignore_failure", false))
}

func (f *flow) reinstallSubset(subset deploy.Set, ignoreFailure bool) error {
	err := f.once("uninstall", func() error { return f.uninstallSubset(subset, removal{ignoreFailure: ignoreFailure}) })
	if err != nil {
		return err
	}
	return f.installSubset(subset)
}

// stranded returns the installed instances outside a subset that depend on an installed one in it.
func (f *flow) stranded(subset deploy.Set) deploy.Set {
	going := func(i *deploy.Instance) bool { return subset[i] && installed(i) }
	return f.d.Where(func(i *deploy.Instance) bool {
		return !subset[i] && installed(i) && slices.ContainsFunc(f.d.Dependencies(i, i.AsInstalled()), going)
	})
}

// refuseAppliedElsewhere keeps a store that knows only part of a deployment from
// leaving the rest behind, or from destroying what the rest is built on.
func (f *flow) refuseAppliedElsewhere(subset deploy.Set) error {
	untouched := deploy.Reach(subset, f.forward().Reversed().Of).Where(func(i *deploy.Instance) bool {
		if i.HasChild() && installed(i) {
			// The child knows only the nodes that it was last given.
			return wanted(i) && (!started(i) || i.AsInstalled().Definition != i.Wanted.Definition)
		}
		return i.Facts().State == deploy.Uninitialized && !installed(i) && i.Current().Traits.ObserveTask != ""
	})
	strangers, err := f.search(untouched, func(s *run.Sequence) (bool, error) {
		state, err := readState(s, s.Instance.Current(), plugins.AsWanted)
		// A state that another node of this store has applied is not this one's to leave behind.
		return slices.ContainsFunc(sightings(s.Instance, state), func(one plugins.Sighting) bool {
			return one.Exists && !f.run.Store.IsClaimed(one.Location)
		}), err
	})
	if len(strangers) == 0 {
		return err
	}
	return fmt.Errorf("%s has resources that this store has not applied; take them over first with: terrace adopt -d %s", nodeIDs(strangers), f.d.ID)
}

func protected(i *deploy.Instance) bool { return i.Facts().Protected && installed(i) }

// refuseProtected comes before any removal, which would otherwise take a protected node's dependents first.
func (f *flow) refuseProtected(subset deploy.Set) error {
	var kept []string
	for i := range subset {
		held, err := f.d.Held(i)
		if err != nil {
			return err
		}
		for path, inner := range held {
			if protected(inner) {
				kept = append(kept, path)
			}
		}
		if protected(i) {
			kept = append(kept, i.NodeID)
		}
	}
	if len(kept) > 0 {
		return fmt.Errorf("%s is protected and cannot be removed; %s", run.Enumerate(kept), run.LiftProtection)
	}
	return nil
}

// refuseIfNeeded keeps a deployment running for the others that rely on it.
func (f *flow) refuseIfNeeded() error {
	if f.request.Force {
		return nil
	}
	dependents, err := f.d.Dependents(f.request.Owner, true)
	if err == nil && len(dependents) > 0 {
		err = fmt.Errorf("deployment %s depends on %q; uninstall that first, or pass --force", run.Enumerate(dependents), f.d.ID)
	}
	return err
}

// confirmRemoval asks once, and only where real resources are at stake.
func (f *flow) confirmRemoval(subset deploy.Set) error {
	if len(subset.Where(func(i *deploy.Instance) bool { return i.Facts().Live })) == 0 {
		return nil
	}
	return f.run.Confirm(f.run.Signals.Stop, run.Question{Prompt: "Destroy all of this?", Nodes: f.listRemovals(subset)})
}

func (f *flow) listRemovals(subset deploy.Set) (nodes []run.NodeReport) {
	for _, i := range f.d.Instances {
		if !subset[i] || !installed(i) {
			continue
		}
		node := run.NodeReport{NodeID: i.NodeID, InstanceID: i.ID, Status: run.Destroy}
		for _, resource := range inventory.Read(i.Facts().Runtime) {
			if !resource.IsData() {
				node.Changes = append(node.Changes, plugins.Change{Address: resource.Address, Action: plugins.Delete})
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// uninstallSubset uninstalls instances, after the others have unlinked from them.
func (f *flow) uninstallSubset(subset deploy.Set, how removal) error {
	if len(subset) == 0 {
		return nil
	}
	if err := f.refuseProtected(subset); err != nil {
		return err
	}
	views, err := overrideInputs(subset, how.inputs)
	if err != nil {
		return err
	}
	return f.backward("uninstall", func(i *deploy.Instance) work {
		if !subset[i] {
			return f.unlinkFrom(i, subset)
		}
		return func(s *run.Sequence) error { return how.remove(s, views[i]) }
	})
}

func (how removal) remove(s *run.Sequence, view *deploy.View) error {
	facts := s.Instance.Facts()
	if !facts.Installed() {
		return nil
	}
	p := passage{Sequence: s, was: facts.State, deleteInputs: how.deleteInputs, template: run.Call{
		View: view, Removal: true, IgnoreFailure: how.ignoreFailure, PreferProperties: !how.inputs.IsEmpty(),
	}}
	// An operation run outside the lifecycle may have built something. It is a component's stop that removes it.
	if facts.State.Absent() && s.Instance.HasChild() {
		p.was = deploy.Started
	} else if facts.State.Absent() {
		p.was = deploy.Stopped
	}
	if err := p.through(slices.Concat(stopStages, deleteStages)); err != nil {
		return err
	}
	s.Update(func(facts *deploy.Facts) {
		if s.Run.Options.DryRun {
			facts.Live = false
		}
		// An instance that has left the blueprint keeps its last view until it is forgotten.
		if !facts.Live && s.Instance.Wanted != nil {
			facts.Applied, facts.Unlinked, facts.Upstream = nil, nil, ""
		}
	})
	s.Conclude(run.Destroy, how.reason)
	return nil
}

// unlinkFrom is the part of an instance that stays while targets of its links go. It cannot fail.
func (f *flow) unlinkFrom(i *deploy.Instance, subset deploy.Set) work {
	p := passage{template: run.Call{View: i.AsInstalled(), Removal: true, IgnoreFailure: true}}
	inward := linksInto(f.d, p.template.View.Links(), subset)
	if f.converging {
		inward = slices.DeleteFunc(inward, i.Facts().IsUnlinked())
	}
	if len(inward) == 0 {
		return nil
	}
	return func(s *run.Sequence) error {
		p.Sequence = s
		return p.relink(unlink, inward)
	}
}

// overrideInputs returns each instance's view for removal, with inputs laid over those of its definition.
func overrideInputs(subset deploy.Set, inputs value.Value) (map[*deploy.Instance]*deploy.View, error) {
	views := map[*deploy.Instance]*deploy.View{}
	overridden := map[*deploy.Definition]*deploy.Definition{}
	for i := range subset {
		view := *i.AsInstalled()
		if views[i] = &view; inputs.IsEmpty() {
			continue
		}
		was := view.Definition
		if overridden[was] == nil {
			var err error
			if overridden[was], err = deploy.Define(was.Revision, value.Merge(was.Given, was.Revision.Declared(inputs))); err != nil {
				return nil, err
			}
		}
		view.Definition = overridden[was]
		if view.Node = view.Definition.Bound.Node(view.Node.ID); !sameLinks(view.Node, i.AsInstalled().Node) {
			return nil, fmt.Errorf("with those inputs the blueprint no longer has node %q as it was installed", i.NodeID)
		}
	}
	return views, nil
}

func sameLinks(a, b *blueprint.Node) bool {
	return a != nil && len(a.Relationships) == len(b.Relationships)
}

func (f *flow) forgetRemoved() error {
	f.d.ForgetRemoved()
	return f.run.SaveDeployment()
}
