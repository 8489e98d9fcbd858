package run

import (
	"context"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
)

// handover is one attempt as a plugin gets it, with what is needed to take the results back.
type handover struct {
	sequence  *Sequence
	call      Call
	operation *plugins.Operation
	lent      []loan
	// owner is the instance whose keeper the operation has.
	owner state.Owner
	// approved is the last plan that passed review.
	approved *plugins.Plan
}

// loan is an instance whose runtime properties a plugin may change.
type loan struct {
	instance *deploy.Instance
	before   value.Value
	copy     *plugins.Instance
}

func (s *Sequence) handOver(c Call, number int, granted *[]*plugins.Plan) (*handover, error) {
	r := s.Run
	op := &plugins.Operation{
		Name: c.Operation.Name, Task: c.Operation.Task,
		RetryNumber: number, MaxRetries: r.maxRetries(c.Operation, false),
		Tree:          c.View.Definition.Revision.TreeOf(c.Operation.Origin),
		Secrets:       secrets{r, r.secrets.Value},
		Unmasked:      secrets{r, value.Value.Revealed},
		Log:           func(level plugins.Level, text string) { s.log(c, level, text) },
		Conceal:       r.secrets.Value,
		SkipUnchanged: c.SkipUnchanged, Repair: c.Repair, PreferProperties: c.PreferProperties,
		Prune: c.Prune, NoScripts: c.passesDown() && !r.ExpectsOperations(s.Instance),
		Unrecorded: s.Instance.Facts().Unrecorded,
		Detailed:   r.Options.Attributes || r.Options.Expected != nil || r.asksAboutPlans() || len(s.guards(c).PlanChecks) > 0,
	}
	if c.Operation.Plugin == c.View.Traits.Plugin {
		op.Tree = c.View.Definition.Revision.TreeOf(c.View.Node.Origin)
	}
	h := &handover{sequence: s, call: c, operation: op}
	op.Review = h.reviewer(granted)

	subject, view, scope := s.Instance, c.View, r.scope(c.View, c.Removal)
	op.Instance = h.lend(subject, view)
	if c.Link != nil {
		target := r.Deployment.Instance(c.Link.TargetID)
		targetView := viewFor(target, c.Removal)
		op.Source, op.Target = op.Instance, h.lend(target, targetView)
		scope.Self, scope.Source, scope.Target = nil, view, targetView
		if c.OnTarget {
			subject, view, op.Instance = target, targetView, op.Target
		}
	}
	op.Targets = func() []*plugins.Instance { return r.describeTargets(subject, view, c.Removal) }
	h.owner = state.Owner{DeploymentID: r.Deployment.ID, NodeID: subject.NodeID, InstanceID: subject.ID}
	keeper := state.NewKeeper(r.Store, h.owner)
	if op.Keeper = keeper; c.preview != nil {
		op.Keeper, op.Preview = keeper.ForPreview(), *c.preview
	}
	borrowing := borrow.Keeper{Keeper: op.Keeper, Borrowed: r.Borrowed}
	op.Keeper, op.SkipUnchanged = borrowing, op.SkipUnchanged && !borrowing.Rotated()
	if err := r.refuseRemote(c.Operation, view); err != nil {
		return nil, err
	}
	// Inputs have no record to fall back on, so they get whatever is left of a removed module.
	scope.Runtime = nil
	inputs, err := r.Deployment.Evaluate(c.Operation.Inputs, scope)
	given := c.Inputs
	if err == nil && c.EvaluateInputs {
		given, err = r.Deployment.Evaluate(c.View.Definition.Revision.Blueprint.TermOf(given), scope)
	}
	op.Inputs = r.secrets.Value(value.Merge(inputs, given))
	return h, err
}

// reviewer matches an attempt's plans with those of earlier attempts by their order.
func (h *handover) reviewer(granted *[]*plugins.Plan) func(context.Context, *plugins.Plan) error {
	reviewed := 0
	return func(ctx context.Context, plan *plugins.Plan) error {
		var earlier *plugins.Plan
		if reviewed < len(*granted) {
			earlier = (*granted)[reviewed]
		}
		if err := h.sequence.review(ctx, h.call, plan, earlier); err != nil {
			return err
		}
		if h.approved, reviewed = plan, reviewed+1; earlier == nil {
			*granted = append(*granted, plan)
		}
		return nil
	}
}

func viewFor(i *deploy.Instance, removal bool) *deploy.View {
	if removal {
		return i.AsInstalled()
	}
	return i.Current()
}

func (r *Run) scope(view *deploy.View, removal bool) deploy.Scope {
	scope := deploy.Scope{Definition: view.Definition, Self: view, RecordReads: !r.Options.DryRun && !removal}
	if removal && view.Traits.HasState {
		// What a module that is gone would give is stale, or null; the record is better.
		scope.Runtime = func(i *deploy.Instance) value.Value {
			if facts := i.Facts(); facts.Live || facts.Observed || !i.Current().Traits.HasState {
				return facts.Runtime
			}
			return value.Unknown()
		}
	}
	return scope
}

func (h *handover) lend(i *deploy.Instance, view *deploy.View) *plugins.Instance {
	described := h.sequence.Run.describe(i, view, h.call.Removal)
	h.lent = append(h.lent, loan{i, described.Runtime, described})
	return described
}

func (r *Run) describe(i *deploy.Instance, view *deploy.View, removal bool) *plugins.Instance {
	properties, err := r.Deployment.Evaluate(view.Node.Properties, r.scope(view, removal))
	if frozen := i.Facts().Frozen; frozen != nil {
		properties = *frozen
	}
	return &plugins.Instance{
		ID: i.ID, NodeID: view.Node.ID, Index: view.Place.Index, Types: view.Node.Types,
		HostIP:     r.hostAddress(view),
		Properties: r.secrets.Value(properties), Unresolved: err,
		Runtime: value.Merge(i.Facts().Runtime).Without(blueprint.OtherProperties),
		Dir:     filepath.Join(r.WorkDir, r.Deployment.ID, i.Slot),
	}
}

func (r *Run) describeTargets(i *deploy.Instance, view *deploy.View, removal bool) []*plugins.Instance {
	var targets []*plugins.Instance
	for _, target := range r.Deployment.Dependencies(i, view) {
		targets = append(targets, r.describe(target, viewFor(target, removal), removal))
	}
	return targets
}

func (r *Run) hostAddress(view *deploy.View) string {
	host := r.Deployment.Instance(view.Place.Host)
	if host == nil {
		return ""
	}
	if address := host.Facts().Runtime.Get("ip").Text(); address != "" {
		return address
	}
	address, _ := r.Deployment.Evaluate(host.Current().Node.Properties.At("ip"), r.scope(host.Current(), false))
	return address.Text()
}

// refuseRemote keeps an operation that is meant for another machine off this one.
func (r *Run) refuseRemote(op *blueprint.Operation, view *deploy.View) error {
	host := r.Deployment.Instance(view.Place.Host)
	if host == nil || op.Executor != "host_agent" {
		return nil
	}
	address := r.hostAddress(view)
	if parsed, _ := netip.ParseAddr(address); address == "localhost" || parsed.IsLoopback() {
		return nil
	}
	properties := host.Current().Node.Properties.Static()
	agentless := properties.Get("agent_config", "install_method").Text() == "none" || properties.Get("install_agent").Text() == "false"
	if agentless && address == "" {
		return nil
	}
	return fmt.Errorf("%s is meant for an agent on the host %s, and terrace has no agents; "+
		`to run it on this machine, give the operation "executor: central_deployment_agent"`, op.Name, host.NodeID)
}

// takeBack merges what the plugin changed by top-level key, since relationship
// operations of several instances can write to one target at once.
func (h *handover) takeBack(result plugins.Result, succeeded bool) error {
	s, c := h.sequence, h.call
	r := s.Run
	update := r.Update
	if c.looks {
		update = (*deploy.Instance).Update
	}
	for _, lent := range h.lent {
		if changed, removed := changedKeys(lent.before, lent.copy.Runtime); changed.Len()+len(removed) > 0 && !c.checksDrift() {
			changed = r.secrets.Value(changed)
			update(lent.instance, func(facts *deploy.Facts) { facts.Runtime = value.Merge(facts.Runtime.Without(removed...), changed) })
		}
	}
	r.Note(s.Instance, func(report *NodeReport) { report.addResult(c, result, h.approved, succeeded) })
	if c.preview != nil || c.hook || !c.View.Traits.HasState {
		return nil
	}
	record, err := r.Store.Record(s.Instance.ID)
	if err != nil {
		return err
	}
	s.Update(func(facts *deploy.Facts) {
		facts.Live = record.Live
		// Whatever workflow applied a plan, it is this view that a removal must use.
		if !c.Removal && (succeeded && h.approved != nil || facts.Live && facts.Applied == nil) {
			facts.Move(c.View)
		}
		if succeeded && h.approved != nil {
			facts.System = facts.System.Without(deploy.DriftProperty)
		}
	})
	return nil
}

func (c Call) checksDrift() bool { return c.preview != nil && c.preview.Drift }

func changedKeys(before, after value.Value) (changed value.Value, removed []string) {
	var entries []value.Entry
	for key, item := range after.Entries() {
		old, had := before.Lookup(key)
		if !had || !old.Equal(item) || !slices.Equal(old.SensitiveTexts(), item.SensitiveTexts()) {
			entries = append(entries, value.Entry{Key: key, Value: item})
		}
	}
	for key := range before.Entries() {
		if _, kept := after.Lookup(key); !kept {
			removed = append(removed, key)
		}
	}
	return value.Map(entries...), removed
}
