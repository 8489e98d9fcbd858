package console

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

const (
	beatInterval = time.Second
	// A plan that has not been heard of for lostAfter has gone with its server.
	lostAfter = time.Minute
)

// planned is what is stored of a plan. It is a stored format.
type planned struct {
	Prune bool `json:"prune"`
	Done  int  `json:"done"`
	Total int  `json:"total"`
	// Outcome is nil until the plan has ended.
	Outcome *engine.Outcome `json:"outcome"`
}

// planner keeps a plan's progress and outcome in the store.
type planner struct {
	preview store.Preview
	prune   bool

	mu       sync.Mutex // guards finished
	finished map[string]bool
}

func (p *planner) note(progress run.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished[progress.InstanceID] = progress.Activity != run.Waiting && progress.Activity != run.Running
}

func (p *planner) snapshot(outcome *engine.Outcome) (store.Preview, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	content := planned{Prune: p.prune, Total: len(p.finished), Outcome: outcome}
	for _, finished := range p.finished {
		if finished {
			content.Done++
		}
	}
	var err error
	p.preview.Content, err = json.Marshal(content)
	return p.preview, err
}

// store reports whether the plan is still wanted.
func (p *planner) store(s *store.Store, outcome *engine.Outcome) (wanted bool, err error) {
	preview, err := p.snapshot(outcome)
	if err != nil {
		return false, err
	}
	err = s.Write(func(tx *store.Tx) (err error) {
		wanted, err = tx.UpdatePreview(preview)
		return err
	})
	return wanted, err
}

func (v *visit) plan() error {
	p := &planner{prune: v.ticked("prune"), finished: map[string]bool{}}
	order := v.order(engine.ActionPlan)
	order.Convergence.Prune = p.prune
	started := v.Runs.Start(v.who.Name, runs.Request{Order: order, Options: run.Options{Attributes: true}, Observer: run.Observer{Progress: p.note}})
	id, err := started.Begun()
	if err != nil {
		return err
	}
	p.preview = store.Preview{DeploymentID: v.deploymentID(), ID: id}
	preview, err := p.snapshot(nil)
	if err == nil {
		err = v.Engine.Store().Write(func(tx *store.Tx) error { return tx.PutPreview(preview) })
	}
	if err != nil {
		started.Cancel(store.ForceCancelling)
		return err
	}
	go v.keep(p, started)
	return v.redirect(link("deployments", v.deploymentID(), "plan"))
}

// keep follows a plan to its end. Removing its preview, on any server, cancels it.
func (c *Console) keep(p *planner, started *runs.Run) {
	for beats := time.Tick(beatInterval); ; {
		select {
		case <-beats:
			if wanted, err := p.store(c.Engine.Store(), nil); err == nil && !wanted {
				started.Cancel(store.ForceCancelling)
				return
			}
		case <-started.Ended():
			if _, err := p.store(c.Engine.Store(), &started.Wait()[0]); err != nil {
				c.Log.Error("cannot keep a plan", "deployment", p.preview.DeploymentID, "error", err)
			}
			return
		}
	}
}

func (v *visit) cancelPlan() error {
	if err := v.Engine.Store().Write(func(tx *store.Tx) error { return tx.DeletePreview(v.deploymentID()) }); err != nil {
		return err
	}
	return v.redirect(link("deployments", v.deploymentID(), "plan"))
}

type planPage struct {
	heading
	// Preview is nil if there has been no plan.
	Preview *store.Preview
	Plan    planned
	// Lost is set if the plan never ended, and Stale if the deployment has changed or run since.
	Lost, Stale bool
}

func (v *visit) planPage() error {
	h, err := v.heading("Plan")
	if err != nil {
		return err
	}
	p := planPage{heading: h}
	preview, err := v.Engine.Store().Preview(h.ID)
	if err == nil {
		p.Preview, err = &preview, json.Unmarshal(preview.Content, &p.Plan)
		p.Lost = p.Plan.Outcome == nil && time.Since(preview.UpdatedAt) > lostAfter
		p.Stale = time.Time(h.UpdatedAt).After(preview.CreatedAt) || h.Last != nil && h.Last.Ended.After(preview.CreatedAt)
	}
	if err == nil && p.Plan.Outcome != nil {
		err = v.Engine.RemaskOutcome(h.ID, p.Plan.Outcome)
	}
	if err != nil && !store.IsNotFound(err) {
		return err
	}
	return v.show(h.page("plan"), p)
}
