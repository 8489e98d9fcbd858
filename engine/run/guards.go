package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// GuardError says that a node's guards refuse a plan. No option overrides it.
type GuardError struct{ Refusals []string }

func (e *GuardError) Error() string { return strings.Join(e.Refusals, "\n") }

// LiftProtection is the remedy for a refusal by protect.
const LiftProtection = `to allow it, set "protect: false" on the node and run terrace apply`

func (s *Sequence) guards(c Call) blueprint.Guards {
	guards := s.Instance.Current().Node.Guards
	if !c.Converging || c.Removal {
		guards.Protect = guards.Protect || s.Instance.Facts().Protected
	}
	// Deleting is the very purpose of a removal.
	guards.CheckDestroy = guards.CheckDestroy && !c.Removal
	return guards
}

func (s *Sequence) checkGuards(c Call, plan *plugins.Plan, retrying bool) error {
	guards := s.guards(c)
	var deleted, replaced, refusals []string
	for _, change := range plan.Changes {
		switch change.Action {
		case plugins.Delete:
			deleted = append(deleted, change.Address)
		case plugins.Replace:
			replaced = append(replaced, change.Address)
		}
	}
	if lost := slices.Concat(replaced, deleted); guards.Protect && len(lost) > 0 {
		refusals = append(refusals, fmt.Sprintf("the node is protected, and its plan destroys %s; %s", Enumerate(lost), LiftProtection))
	}
	if guards.CheckDestroy && len(deleted) > 0 {
		refusals = append(refusals, "check_destroy is set, and the plan deletes "+Enumerate(deleted))
	}
	if refusal := s.unexpected(plan, retrying); refusal != "" {
		refusals = append(refusals, refusal)
	}
	for _, check := range guards.PlanChecks {
		// A plan that is waiting has nothing to judge yet; the real one is judged before it is applied.
		if plan.Waiting != "" {
			break
		}
		if refusal := judge(check, s.Instance.NodeID, plan); refusal != "" {
			refusals = append(refusals, refusal)
		}
	}
	if len(refusals) > 0 {
		return &GuardError{refusals}
	}
	return nil
}

// judge returns why a plan fails a check, or "". A rule that reads resource is tried on each change.
func judge(check blueprint.PlanCheck, nodeID string, plan *plugins.Plan) string {
	rule, err := blueprint.CompileRule(check.Rule)
	if err != nil {
		return fmt.Sprintf("plan check %q: %v", check.Rule, err)
	}
	facts := planFacts(nodeID, plan)
	subjects := []value.Value{value.Null()}
	if rule.Uses("resource") {
		subjects = facts.Get("changes").Items()
	}
	var offenders []string
	for _, subject := range subjects {
		switch verdict, err := rule.Evaluate(facts.With("resource", subject)); {
		case err != nil:
			return fmt.Sprintf("plan check %q: %v", check.Rule, err)
		case verdict.Kind() != value.KindBool:
			return fmt.Sprintf("plan check %q gives a %s, not a boolean", check.Rule, verdict.Kind())
		case !verdict.IsTrue():
			offenders = append(offenders, subject.Get("address").Text())
		}
	}
	if len(offenders) == 0 {
		return ""
	}
	refusal := "plan check failed: " + cmp.Or(check.Message, check.Rule)
	if rule.Uses("resource") {
		refusal += " (" + Enumerate(offenders) + ")"
	}
	return refusal
}

// planFacts is what a rule sees. An attribute not yet known is null, as in Terraform's own JSON.
func planFacts(nodeID string, plan *plugins.Plan) value.Value {
	known := func(v value.Value) value.Value {
		return v.Transform(func(part value.Value) value.Value {
			if part.IsUnknown() {
				return value.Null()
			}
			return part
		})
	}
	var changes []value.Value
	for _, change := range plan.Changes {
		changes = append(changes, value.Map(
			value.Entry{Key: "address", Value: value.String(change.Address)},
			value.Entry{Key: "type", Value: value.String(change.Type)},
			value.Entry{Key: "action", Value: value.String(string(change.Action))},
			value.Entry{Key: "before", Value: known(change.Before)},
			value.Entry{Key: "after", Value: known(change.After)},
		))
	}
	counts := plugins.Count(plan.Changes)
	return value.Map(
		value.Entry{Key: "node", Value: value.String(nodeID)},
		value.Entry{Key: "changes", Value: value.List(changes...)},
		value.Entry{Key: "add", Value: value.Int(counts.Add)},
		value.Entry{Key: "change", Value: value.Int(counts.Change)},
		value.Entry{Key: "destroy", Value: value.Int(counts.Destroy)},
	)
}
