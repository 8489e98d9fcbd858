package workflow

import (
	"cmp"
	"errors"
	"maps"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// DriftCheck asks whether nodes are as they were applied.
type DriftCheck struct {
	Filter Filter `json:"filter"`
	// Repair applies the nodes that have drifted and whose record is unchanged.
	Repair bool `json:"repair,omitempty"`
	// Repairing, if set, is held while repairs run, which are better not interrupted.
	Repairing sync.Locker `json:"-"`
	// Unlocked is that of [plugins.Preview]. A watch's checks always are.
	Unlocked bool `json:"-"`
}

// Drift gives a status to each node that can be planned, and records it.
func Drift(r *run.Run, request DriftCheck) error {
	f := newFlow(r)
	selected, err := request.Filter.Select(f.d)
	if err != nil {
		return err
	}
	selected = selected.Where(func(i *deploy.Instance) bool { return i.Current().Traits.PlanTask() != "" })
	preview := plugins.Preview{Drift: true, Unlocked: request.Unlocked || r.Execution.Routine()}
	selected, observeErr := f.observeForDrift(selected)
	if errors.Is(observeErr, run.ErrCancelled) {
		return observeErr
	}
	repairable, err := f.classify(selected, preview)
	err = cmp.Or(err, observeErr)
	if request.Repair {
		f.explainUnrecorded(selected)
	}
	if !request.Repair || len(repairable) == 0 || errors.Is(err, run.ErrCancelled) {
		return err
	}
	repaired := deploy.Set{}
	var mu sync.Mutex
	repairing := cmp.Or[sync.Locker](request.Repairing, new(sync.Mutex))
	repairing.Lock()
	repairErr := f.each("repair", repairable, true, func(s *run.Sequence) error {
		s.Run.Note(s.Instance, func(report *run.NodeReport) { report.Changes, report.Reason = nil, "" })
		err := passage{Sequence: s, template: run.Call{View: s.Instance.Current(), Repair: true}}.operations(lifecycle + "update")
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			repaired[s.Instance] = true
		}
		return err
	})
	repairing.Unlock()
	for i := range repairable.Where(func(i *deploy.Instance) bool { return !repaired[i] }) {
		r.Note(i, func(report *run.NodeReport) {
			if report.Status == run.Error {
				report.Status = run.Unchecked
			} else {
				report.Status, report.Reason = run.Drifted, "not repaired: "+report.Reason
			}
		})
	}
	// A repair can change outputs, so what depends on it is checked again too.
	affected := deploy.Reach(repaired, f.forward().Reversed().Of)
	_, recheckErr := f.classify(affected.Where(func(i *deploy.Instance) bool { return selected[i] && (repaired[i] || !repairable[i]) }), preview)
	for i := range repaired {
		r.Note(i, func(report *run.NodeReport) { report.Notes = append(report.Notes, "its drift was repaired") })
		r.Update(i, func(facts *deploy.Facts) {
			found := facts.System.Get(deploy.DriftProperty).With(deploy.RepairedKey, value.String(r.Execution.ID))
			facts.System = facts.System.With(deploy.DriftProperty, found)
		})
	}
	if err = errors.Join(err, repairErr); err == nil {
		err = recheckErr
	}
	return err
}

func (f *flow) explainUnrecorded(selected deploy.Set) {
	for i := range selected.Where(appliedElsewhere) {
		f.run.Note(i, func(report *run.NodeReport) {
			if report.Status == run.Drifted {
				report.Reason += "; not repaired, since this store has no record to tell drift from your changes: use terrace apply"
			}
		})
	}
}

// observeForDrift reads the states that the check relies on, and returns the instances that it can then judge.
func (f *flow) observeForDrift(selected deploy.Set) (deploy.Set, error) {
	needed := f.upstreamOf(selected)
	maps.Copy(needed, selected.Where(func(i *deploy.Instance) bool { return !i.Facts().Live }))
	unread, err := f.observe(needed)
	blind := deploy.Reach(unread, f.forward().Reversed().Of)
	for _, i := range f.d.Instances {
		if blind[i] && (selected[i] || unread[i]) {
			f.run.Note(i, func(report *run.NodeReport) {
				report.Status, report.Reason = run.Unchecked, cmp.Or(report.Reason, "a state that it depends on could not be read")
			})
		}
	}
	return selected.Where(func(i *deploy.Instance) bool { return !blind[i] }), err
}

// classify checks all at once: each node is judged against its upstream's applied outputs.
func (f *flow) classify(selected deploy.Set, preview plugins.Preview) (repairable deploy.Set, err error) {
	var mu sync.Mutex
	repairable = deploy.Set{}
	err = f.each("drift", selected, false, func(s *run.Sequence) error {
		found, err := inspect(s, preview)
		// An interrupted plan can end well without having read everything.
		if err == nil && s.Run.Signals.Interrupt.Err() != nil {
			err = run.ErrCancelled
		}
		if run.Withheld(err) {
			return err
		}
		s.Run.Note(s.Instance, func(report *run.NodeReport) {
			report.Status, report.Reason, report.Changes = found.status, found.reason, found.changes
			report.OutputChanges = found.outputs
		})
		found.record(s, err)
		mu.Lock()
		defer mu.Unlock()
		if found.repairable {
			repairable[s.Instance] = true
		}
		return err
	})
	// A node that could not be checked must never pass for clean.
	for i := range selected {
		f.run.Note(i, func(report *run.NodeReport) {
			if report.Status == run.Error || report.Status == run.Skipped {
				report.Status = run.Unchecked
			}
		})
	}
	return repairable, err
}

type finding struct {
	status           run.Status
	reason           string
	changes, outputs []plugins.Change
	repairable       bool
}

func (f finding) record(s *run.Sequence, err error) {
	recordCheck(s, deploy.DriftProperty, "drift", f.value(), err)
	details := f.details(s.Run)
	s.Update(func(facts *deploy.Facts) {
		facts.System = facts.System.With(deploy.DriftProperty, value.Merge(facts.System.Get(deploy.DriftProperty), details))
	})
}

func inspect(s *run.Sequence, preview plugins.Preview) (finding, error) {
	i := s.Instance
	switch {
	case !wanted(i):
		return finding{status: run.Desynchronized, reason: "it has left the blueprint"}, nil
	case !i.Facts().Live && !started(i) && !i.Facts().Observed:
		return finding{status: run.Desynchronized, reason: "it is not installed"}, nil
	}
	result, err := s.Preview(run.Call{View: i.Wanted}, preview)
	if err != nil {
		return finding{status: run.Unchecked}, err
	}
	plan := result.Plan
	reasons := strings.Join(plan.Reasons, ", ")
	switch {
	case len(plan.Drift) > 0 && reasons != "":
		return finding{status: run.Drifted, reason: "changed outside; also " + reasons, changes: plan.Drift}, nil
	case len(plan.Drift) > 0:
		return finding{status: run.Drifted, reason: "changed outside", changes: plan.Drift, repairable: i.Facts().Live}, nil
	case plan.Waiting != "":
		return finding{status: run.Desynchronized, reason: plan.Waiting}, nil
	case plan.Differs():
		reasons = cmp.Or(reasons, "an apply would change it")
		return finding{status: run.Desynchronized, reason: reasons, changes: plan.Changes, outputs: plan.Outputs}, nil
	}
	return finding{status: run.InSync}, nil
}

// value is the finding's stored result: each resource's action by its address.
func (f finding) value() value.Value {
	var entries []value.Entry
	for _, change := range f.changes {
		entries = append(entries, value.Entry{Key: change.Address, Value: value.String(string(change.Action))})
	}
	return value.Map(entries...)
}

// details is the rest of what is stored of a finding.
func (f finding) details(r *run.Run) value.Value {
	return value.Map().With("status", value.String(string(f.status))).With("reason", value.String(f.reason)).
		With("resources", r.Keep(f.changes)).With("outputs", r.Keep(f.outputs))
}
