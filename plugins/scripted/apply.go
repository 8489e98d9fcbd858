package scripted

import (
	"context"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/crud"
)

func (n *node) apply(ctx context.Context) error {
	p, err := n.begin()
	if err != nil {
		return err
	}
	if n.op.SkipUnchanged && len(p.Reasons) == 0 {
		n.result.Skipped = "its scripts and properties match its record"
		return n.settle(n.record.Result)
	}
	if err := n.finish(ctx, p, false); err != nil {
		return err
	}
	if err := n.op.Review(ctx, &p.Plan); err != nil {
		return err
	}
	defer n.publishRecord()
	switch {
	case n.today.Type == DataType:
		return n.settle(p.next)
	case p.absent:
		err = n.create(ctx)
	case p.step == crud.Replace:
		err = n.replace(ctx)
	case p.step == crud.Update:
		err = n.update(ctx)
	case p.step == crud.Reread:
		return n.reread(ctx, p)
	default:
		err = n.settle(p.found)
	}
	if err == nil {
		n.result.Applied = p.Changes
	}
	return err
}

// settle records today's definition, though nothing had to run.
func (n *node) settle(result *crud.Result) error {
	n.record.definition, n.record.Result, n.record.UpdateFailed = n.today, result, false
	return n.record.save(n.op.Keeper)
}

func (n *node) create(ctx context.Context) error {
	return n.change(ctx, n.today, "create", func(scripts crud.Resource) error {
		n.record = record{definition: n.today, Status: tainted, Result: crud.Empty(), written: n.record.written}
		if err := n.record.save(n.op.Keeper); err != nil {
			return err
		}
		result, err := scripts.Create(ctx)
		if err == nil {
			n.record.Status, n.record.Result = created, result
		} else if crud.Refusal(err) {
			n.record.Status = refused
		}
		return err
	})
}

func (n *node) update(ctx context.Context) error {
	return n.change(ctx, n.today, "update", func(scripts crud.Resource) error {
		result, err := scripts.Update(ctx, n.record.Result)
		if n.record.UpdateFailed = err != nil; err == nil {
			n.record.definition, n.record.Result = n.today, result
		}
		return err
	})
}

func (n *node) reread(ctx context.Context, p *plan) error {
	found, err := n.read(ctx, n.today)
	if err != nil {
		return err
	}
	if found != nil {
		n.result.Applied = p.Changes
		return n.settle(found)
	}
	// Only the new script has seen that the resource is gone, which calls for another plan.
	if err := n.settle(n.record.Result); err != nil {
		return err
	}
	n.op.SkipUnchanged = false
	return n.apply(ctx)
}

func (n *node) replace(ctx context.Context) (err error) {
	// Scripts that never built anything have no better claim than those that were written to mend them.
	if n.record.Status == tainted {
		err = n.lookAndDelete(ctx, n.record.withScriptsOf(n.today))
	} else {
		err = n.delete(ctx, n.record.definition, n.record.Result, false)
	}
	if err != nil {
		return err
	}
	n.result.Applied = []plugins.Change{n.changeOf(plugins.Delete, value.Null(), value.Null())}
	return n.create(ctx)
}

func (n *node) planRemoval() *plugins.Plan {
	if !n.record.live() {
		return &plugins.Plan{}
	}
	before := n.attributes(n.record.definition, n.record.Result)
	return &plugins.Plan{Changes: []plugins.Change{n.changeOf(plugins.Delete, before, value.Null())}}
}

func (n *node) uninstall(ctx context.Context) error {
	defer n.publishRecord()
	if n.record.Status == refused {
		n.warn("its create script failed, so delete is not run; remove by hand anything that the script left")
	}
	if n.record.live() {
		p, d := n.planRemoval(), n.record.definition
		if n.op.PreferProperties && d.Type == n.today.Type {
			d.Settings = preferring(n.today.Settings, d.Settings)
		}
		if err := d.check(); err != nil {
			return &plugins.FinalError{Err: err}
		}
		if err := n.op.Review(ctx, p); err != nil {
			return err
		}
		if err := n.lookAndDelete(ctx, d); err != nil {
			return err
		}
		n.result.Applied = p.Changes
	}
	n.record = record{}
	return n.record.save(n.op.Keeper)
}

// lookAndDelete leaves delete out only for a resource that was whole, and that read says is gone.
func (n *node) lookAndDelete(ctx context.Context, d definition) error {
	found, err := n.read(ctx, d)
	gone, whole, subject := err == nil && found == nil, n.record.Status == created, n.record.Result
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		n.warn(err.Error())
	case gone && (whole || d.Type == MultiverseType):
		return nil
	case found != nil && (!whole || d.Type == MultiverseType):
		subject = found
	}
	return n.delete(ctx, d, subject, gone)
}

// delete runs that script. One whose resource is unlikely to exist may refuse.
func (n *node) delete(ctx context.Context, d definition, subject *crud.Result, unlikely bool) error {
	return n.change(ctx, d, "delete", func(scripts crud.Resource) error {
		err := scripts.Delete(ctx, subject)
		if unlikely && crud.Refusal(err) && ctx.Err() == nil {
			n.warn("there is no sign that the resource was created, so this is passed over: " + err.Error())
			err = nil
		}
		if err == nil {
			n.record.Status, n.record.Result = "", nil // the files stay for a replacement
		}
		return err
	})
}
