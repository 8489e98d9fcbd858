package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// ExecuteResource is the workflow that answers new outputs which someone's own Terraform has made.
const ExecuteResource = "execute_resource"

const executeResourceOperation = "terraform." + ExecuteResource

// Revivable reports whether an instance may have a process that runs need.
func Revivable(i *deploy.Instance) bool { return i.Current().Traits.ReviveTask != "" && installed(i) }

// Revive starts again the processes that a deployment's nodes keep, if they have died.
func Revive(r *run.Run) error {
	f := newFlow(r)
	instances := f.d.Where(Revivable)
	if len(instances) == 0 || r.Options.DryRun && !r.Preview {
		return nil
	}
	return r.Aside(func() error {
		return f.each("revive", instances, false, func(s *run.Sequence) error {
			view := s.Instance.Current()
			_, err := s.Look(view, view.Traits.ReviveTask, value.Null())
			s.Update(func(*deploy.Facts) {}) // stores what the task has published
			return err
		})
	})
}

// Follow has an instance take in the state that the store has for it. It leaves the report as it is.
func Follow(r *run.Run, i *deploy.Instance) (failure error) {
	view := i.Current()
	err := r.Aside(func() error {
		return newFlow(r).each("follow", deploy.Set{i: true}, false, func(s *run.Sequence) error {
			if r.Preview {
				_, failure = s.Look(view, view.Traits.FollowTask, value.Null())
			} else {
				_, failure = s.Call(run.OwnTask(view, view.Traits.FollowTask, value.Null()))
			}
			return nil
		})
	})
	return errors.Join(err, failure)
}

// executeResource marks first, so that an operation which fails leaves no reader looking current.
func (f *flow) executeResource() error {
	selected, err := f.selected()
	if err != nil {
		return err
	}
	outputs, following := map[*deploy.Instance][]string{}, deploy.Set{}
	for _, i := range f.d.Instances {
		if !selected[i] || i.Current().Traits.FollowTask == "" {
			continue
		}
		if outputs[i] = f.names("outputs"); len(outputs[i]) == 0 {
			outputs[i] = i.Facts().Runtime.Get("outputs").Keys()
		}
		readers := f.readersOf(i, outputs[i])
		if err := f.once("marks of "+i.ID, func() error { return f.reportReaders(readers, i) }); err != nil {
			return err
		}
		propagate, err := f.d.Evaluate(i.Current().Node.Properties.At("propagate"), deploy.Scope{Definition: i.Current().Definition, Self: i.Current()})
		if err != nil {
			return err
		}
		if propagate.IsTrue() {
			maps.Copy(following, readers)
		}
	}
	if err := f.announceOutputs(outputs); err != nil {
		return err
	}
	return f.propagate(following)
}

// announceOutputs runs the operation once for each output that has a value.
func (f *flow) announceOutputs(outputs map[*deploy.Instance][]string) error {
	for _, i := range f.d.Instances {
		operation := i.Current().Node.Operations[executeResourceOperation]
		for _, name := range outputs[i] {
			output, exists := i.Facts().Runtime.Get("outputs").Lookup(name)
			if !exists || !deploy.Mapped(operation) {
				continue
			}
			if output.Kind() == value.KindMap { // or else it is obfuscated
				output = output.Get("value")
			}
			err := f.each("output "+name, deploy.Set{i: true}, false, func(s *run.Sequence) error {
				_, err := s.Call(run.Call{View: i.Current(), Operation: operation, Inputs: value.Map().With("name", value.String(name)).With("value", output)})
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// readersOf returns the installed instances that some of a module's outputs shape. It
// tells them by what they evaluate to once those are unknown, whatever function reads them.
func (f *flow) readersOf(module *deploy.Instance, names []string) deploy.Set {
	runtime := module.Facts().Runtime
	hidden := runtime.Get("outputs")
	for _, name := range names {
		hidden = hidden.With(name, value.Unknown())
	}
	blinded := func(i *deploy.Instance) value.Value {
		if i == module {
			return runtime.With("outputs", hidden)
		}
		return i.Facts().Runtime
	}
	return f.d.Where(func(i *deploy.Instance) bool {
		return i != module && wanted(i) && installed(i) && slices.ContainsFunc(shapingTerms(i.Wanted), func(term blueprint.Term) bool {
			scope := deploy.Scope{Definition: i.Wanted.Definition, Self: i.Wanted, Blind: true}
			with, withErr := f.d.Evaluate(term, scope)
			scope.Runtime = blinded
			without, withoutErr := f.d.Evaluate(term, scope)
			return !with.Equal(without) || fmt.Sprint(withErr) != fmt.Sprint(withoutErr)
		})
	})
}

func shapingTerms(view *deploy.View) []blueprint.Term {
	terms := []blueprint.Term{view.Node.Properties}
	for _, name := range shapingOperations {
		if op := view.Node.Operations[name]; deploy.Mapped(op) {
			terms = append(terms, op.Inputs)
		}
	}
	return terms
}

// Desynchronize marks the instances that read some of a module's outputs. It leaves the report as it is.
func Desynchronize(r *run.Run, module *deploy.Instance, outputs []string) error {
	f := newFlow(r)
	return f.mark(f.readersOf(module, outputs), module)
}

func outdatedBy(module *deploy.Instance) finding {
	return finding{status: run.Desynchronized, reason: "an output that it reads from " + module.NodeID + " has changed"}
}

// mark records what a drift check would find. Drift that one has found is the graver news, and stays.
func (f *flow) mark(readers deploy.Set, module *deploy.Instance) error {
	return f.run.Aside(func() error {
		return f.each("mark", readers, false, func(s *run.Sequence) error {
			if status, _ := s.Instance.Facts().LastCheck(); status != string(run.Drifted) {
				outdatedBy(module).record(s, nil)
			}
			return nil
		})
	})
}

// reportReaders marks them first, unless that was done as the outputs changed: a run may have updated some since.
func (f *flow) reportReaders(readers deploy.Set, module *deploy.Instance) error {
	if f.flag("mark", true) {
		if err := f.mark(readers, module); err != nil {
			return err
		}
	}
	for _, i := range f.d.Instances {
		if status, _ := i.Facts().LastCheck(); readers[i] && status == string(run.Desynchronized) {
			f.run.Note(i, func(report *run.NodeReport) {
				report.Status, report.Reason = run.Desynchronized, outdatedBy(module).reason
			})
		}
	}
	return nil
}

// propagate updates readers, and in turn whatever reads the outputs that this changes.
func (f *flow) propagate(readers deploy.Set) error {
	if len(readers) == 0 {
		return nil
	}
	how := Convergence{WithDependents: true, OnlyChanged: true, SkipInstall: true}
	for i := range readers {
		how.Filter.InstanceIDs = append(how.Filter.InstanceIDs, i.ID)
		f.run.Note(i, func(report *run.NodeReport) { report.Status, report.Reason = run.Unchanged, "" })
	}
	return Converge(f.run, how)
}
