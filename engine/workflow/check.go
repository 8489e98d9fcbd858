package workflow

import (
	"cmp"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// The system properties that checks leave behind.
const (
	statusProperty    = "status"
	driftProperty     = "configuration_drift"
	linkDriftProperty = "relationships_configuration_drift"
)

const (
	checkStatusOperation = validation + "check_status"
	checkDriftOperation  = lifecycle + "check_drift"
	checkLinkOperation   = relationship + "check_drift"
)

func checksStatus(i *deploy.Instance) bool { return mapsAny(i.Current(), checkStatusOperation) }

func (f *flow) checkStatus() error {
	selected, err := f.selected()
	if err != nil {
		return err
	}
	return f.each("check_status", selected.Where(checksStatus), f.flag("run_by_dependency_order", false), func(s *run.Sequence) error {
		_, err := check(s, checkStatusOperation, statusProperty)
		return err
	})
}

// check runs one of a node's checks, and stores its outcome as a system property.
func check(s *run.Sequence, operation, property string) (value.Value, error) {
	view := s.Instance.Current()
	result, err := s.Call(run.Call{View: view, Operation: view.Node.Operations[operation], Check: true})
	if !run.Withheld(err) && !s.Run.Options.DryRun {
		recordCheck(s, property, operation, result.Returned, err)
	}
	return result.Returned, err
}

func recordCheck(s *run.Sequence, property, task string, result value.Value, err error) {
	if err != nil {
		result = value.String(err.Error())
	}
	outcome := value.Map(
		value.Entry{Key: "ok", Value: value.Bool(err == nil)},
		value.Entry{Key: "timestamp", Value: value.String(time.Now().UTC().Format(time.RFC3339))},
		value.Entry{Key: "task", Value: value.String(task)},
		value.Entry{Key: "result", Value: result},
	)
	s.Update(func(facts *deploy.Facts) { facts.System = facts.System.With(property, outcome) })
}

func (f *flow) checkDrift() error {
	selected, err := f.selected()
	if err != nil {
		return err
	}
	return f.each("check_drift", selected, f.flag("run_by_dependency_order", true), func(s *run.Sequence) error {
		found, err := findDrift(s)
		switch {
		case err != nil || !found.checked:
		case found.node || len(found.links) > 0:
			s.Conclude(run.Drifted, "")
		default:
			s.Conclude(run.InSync, "")
		}
		return err
	})
}

// drift is what an instance's own checks have found.
type drift struct {
	// checked is set if any check ran, and nodeChecked if the node's own did.
	checked, nodeChecked bool
	node                 bool
	links                []deploy.Link
}

func findDrift(s *run.Sequence) (found drift, err error) {
	view, really := s.Instance.Current(), !s.Run.Options.DryRun
	if mapsAny(view, checkDriftOperation) {
		result, err := check(s, checkDriftOperation, driftProperty)
		if err != nil {
			return found, err
		}
		found = drift{checked: really, nodeChecked: really, node: reportsDrift(result)}
	}
	err = found.checkLinks(passage{Sequence: s, template: run.Call{View: view, Check: true}})
	return found, err
}

// checkLinks checks both sides of every link, whichever fail.
func (found *drift) checkLinks(p passage) (failure error) {
	var ran bool
	var results []value.Entry
	for _, link := range p.template.View.Links() {
		var drifted value.Value
		for _, call := range p.linkCalls(checkLinkOperation, link) {
			result, err := p.Call(call)
			if run.Withheld(err) {
				return err
			}
			if ran, failure = true, cmp.Or(failure, err); reportsDrift(result.Returned) {
				drifted = result.Returned
			}
		}
		if !drifted.IsNull() {
			found.links, results = append(found.links, link), append(results, value.Entry{Key: link.TargetID, Value: drifted})
		}
	}
	if ran && !p.Run.Options.DryRun {
		found.checked = true
		recordCheck(p.Sequence, linkDriftProperty, checkLinkOperation, value.Map(results...), failure)
	}
	return failure
}

// reportsDrift applies Python's idea of truth, for which checks are written.
func reportsDrift(result value.Value) bool {
	return !result.IsEmpty() && !result.Equal(value.Bool(false)) && !result.Equal(value.Int(0))
}
