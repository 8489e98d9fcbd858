package scripted

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/crud"
)

// plan is what an apply will do.
type plan struct {
	plugins.Plan
	// absent calls for a create; otherwise step says what to do.
	absent bool
	step   crud.Step
	// found is the result to keep, and next the node's after the step: nil if only running it can tell.
	found, next *crud.Result
	difference  crud.Difference
}

// begin compares the blueprint with the record, and runs nothing.
func (n *node) begin() (*plan, error) {
	_, timeoutErr := n.timeout()
	if err := errors.Join(n.op.Instance.Unresolved, n.today.check(), timeoutErr); err != nil {
		return nil, &plugins.FinalError{Err: err}
	}
	p := &plan{found: n.record.Result}
	switch {
	case n.record.live() && n.record.Type != n.today.Type:
		return nil, plugins.Finalf("the node still has its resource of type %s; uninstall it, or give the new node another id", n.record.Type)
	case n.record.Type != n.today.Type || n.record.Result == nil:
		p.absent, p.found, p.Reasons = true, nil, []string{"it is not applied yet"}
	case n.record.Status == refused:
		p.absent, p.found, p.Reasons = true, nil, []string{"its creation failed"}
	case n.record.Status == tainted:
		p.difference.Forced, p.Reasons = true, []string{"its creation did not finish"}
		p.Notes = []string{"an earlier create may have built something, so delete runs before it is tried again"}
	default:
		p.difference, p.Reasons = n.compare()
		// Mending an update script must not wait for the change that it fails on.
		if n.today.Type == ShellType && !n.record.UpdateFailed && !n.today.Settings.HasUnknown() {
			if err := p.difference.Check(); err != nil {
				return nil, &plugins.FinalError{Err: err}
			}
		}
		files, err := n.compareFiles(&p.difference)
		p.Reasons = append(p.Reasons, files...)
		return p, err
	}
	return p, nil
}

// finish looks at the resource and decides. A strict plan has no excuse for a failed read.
func (n *node) finish(ctx context.Context, p *plan, strict bool) error {
	if n.today.Type == DataType {
		return n.planData(ctx, p)
	}
	if n.record.Status == created && !p.absent {
		if err := n.refresh(ctx, p, strict); err != nil {
			return err
		}
	}
	p.step = p.difference.Step(n.today.Type == MultiverseType || !n.today.Settings.Get(commandsKey, "update").IsEmpty())
	change := n.changeOf(plugins.Update, n.attributes(n.record.definition, p.found), n.attributes(n.today, nil))
	switch {
	case p.absent:
		change.Action, change.Before = plugins.Create, value.Null()
	case p.step == crud.Replace:
		change.Action = plugins.Replace
	case p.step == crud.Keep || p.step == crud.Store:
		p.next, change.After = p.found, n.attributes(n.today, p.found)
	case n.today.Type == ShellType:
		change.After = change.After.With("id", value.String(p.found.ID))
	}
	if p.absent || p.step != crud.Keep {
		p.Changes = []plugins.Change{change}
	}
	if !p.absent && (p.step == crud.Store || p.step == crud.Reread) {
		p.Notes = append(p.Notes, "the new scripts are recorded, and the resource itself is left as it is")
	}
	p.Outputs = n.outputChanges(p.next)
	return nil
}

func (n *node) refresh(ctx context.Context, p *plan, strict bool) error {
	found, err := n.read(ctx, n.record.definition)
	// The recorded script may be the very thing that this apply mends, or a file that it uses may be.
	excused := !strict && (len(p.Reasons) > 0 || n.record.Type == ShellType && crud.Refusal(err))
	if err != nil && !excused && ctx.Err() == nil && n.record.Tree != n.today.Tree {
		found, err = n.read(ctx, definition{n.record.Type, n.record.Settings, n.today.Tree})
	}
	before := n.attributes(n.record.definition, n.record.Result)
	switch {
	case err != nil && (!excused || ctx.Err() != nil):
		return err
	case err != nil:
		n.warn(err.Error())
		summary, _, _ := strings.Cut(err.Error(), "\n")
		p.Notes = append(p.Notes, "it is taken to be as recorded, because "+summary)
	case found == nil:
		p.absent, p.Drift = true, []plugins.Change{n.changeOf(plugins.Delete, before, value.Null())}
	case n.record.drifted(found):
		p.difference.Drifted = true
		// What data asks for holds under any script, so an edited one does not excuse this drift.
		p.difference.Read = p.difference.Read && n.record.Type != MultiverseType
		p.Drift = []plugins.Change{n.changeOf(plugins.Update, before, n.attributes(n.record.definition, found))}
	}
	if found != nil && n.record.Type == MultiverseType {
		p.found = found
	}
	return nil
}

// planData reads, unless what the script would see is yet to come.
func (n *node) planData(ctx context.Context, p *plan) error {
	switch pending := n.op.Preview.PendingUpstream; {
	case n.today.Settings.HasUnknown():
		p.Waiting = "it is read at apply, when all its properties are known"
	case len(pending) > 0:
		p.Waiting = "it is read at apply, after " + strings.Join(pending, ", ")
	default:
		scripts, err := n.open(ctx, n.today)
		if err != nil {
			return err
		}
		n.ran("read")
		if p.next, err = scripts.Read(ctx, crud.Empty()); err != nil {
			return err
		}
		if p.next == nil {
			p.next = &crud.Result{Object: "null"}
		}
	}
	p.Outputs = n.outputChanges(p.next)
	return nil
}

func (n *node) plan(ctx context.Context, strict bool) (*plan, error) {
	p, err := n.begin()
	if err != nil {
		return nil, err
	}
	return p, n.finish(ctx, p, strict)
}

func (n *node) preview(ctx context.Context) error {
	if n.op.Preview.Destroy {
		n.result.Plan = n.planRemoval()
		return nil
	}
	p, err := n.plan(ctx, n.op.Preview.Drift)
	if err == nil {
		n.result.Plan = &p.Plan
		n.publish(n.today, p.next, created)
	}
	return err
}

// checkDrift returns what has changed outside or would be changed by an apply.
func (n *node) checkDrift(ctx context.Context) error {
	p, err := n.plan(ctx, true)
	if err != nil {
		return err
	}
	n.result.Returned = p.Summary()
	return nil
}

// checkStatus fails unless the resource exists.
func (n *node) checkStatus(ctx context.Context) error {
	switch {
	case n.record.Type == DataType:
		return nil
	case n.record.Status != created:
		return plugins.Finalf("the resource has not been created")
	}
	found, err := n.read(ctx, n.record.definition)
	if err == nil && found == nil {
		err = fmt.Errorf("%s does not exist", n.address())
	}
	return err
}
