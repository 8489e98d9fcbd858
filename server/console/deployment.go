package console

import (
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/console/layout"
	"github.com/terrace/terrace/store"
)

// heading is what all of a deployment's pages begin with.
type heading struct {
	entry
	Tab      string
	Operator bool
}

// Link returns the address of one of the deployment's pages.
func (h heading) Link(segments ...string) string {
	return link(append([]string{"deployments", h.ID}, segments...)...)
}

// Drifted counts the instances that have.
func (h heading) Drifted() int { return h.Instances[engine.Drifted] }

type tab struct{ Name, Link string }

// Tabs lists the deployment's pages.
func (h heading) Tabs() []tab {
	tabs := []tab{{"Overview", h.Link()}}
	for _, name := range []string{"Nodes", "Plan", "Runs", "Inputs", "Workflows", "States"} {
		tabs = append(tabs, tab{name, h.Link(strings.ToLower(name))})
	}
	return tabs
}

func (h heading) page(template string) page { return page{template, h.Tab + " · " + h.ID} }

// stillHeading is for a page with a form, whose fields must stay as they were first shown.
func (v *visit) stillHeading(tab string) (heading, error) {
	entries, err := v.entries(v.deploymentID())
	if err != nil {
		return heading{}, err
	}
	return heading{entries[0], tab, v.operator()}, nil
}

func (v *visit) heading(tab string) (heading, error) {
	if err := v.follow(v.deploymentID()); err != nil {
		return heading{}, err
	}
	return v.stillHeading(tab)
}

// shown is an instance with how it stands at this moment.
type shown struct {
	engine.Surveyed
	Look look
	Link string
	layout.Point
}

// present lays what a run is doing, or has just failed to do, over the instances' conditions.
func (v *visit) present(h heading, instances []engine.Surveyed) ([]shown, error) {
	busy, err := v.activity(h.entry)
	presented := make([]shown, len(instances))
	for at, i := range instances {
		presented[at] = shown{Surveyed: i, Look: conditionLook(i.Condition), Link: h.Link("nodes", i.ID)}
		// A check that has come since knows better than a run that has ended.
		if now, ok := busy[i.ID]; ok && (len(h.Active) > 0 || i.CheckedAt.Before(time.Time(h.Last.StartedAt).Truncate(time.Second))) {
			presented[at].Look = now
		}
	}
	return presented, err
}

func (v *visit) activity(e entry) (map[string]look, error) {
	executions := slices.DeleteFunc(slices.Clone(e.Active), func(x engine.Summary) bool { return x.Status == store.Queued })
	if len(executions) == 0 && e.Last != nil && e.Last.Status == store.Failed {
		executions = append(executions, *e.Last)
	}
	busy := map[string]look{}
	for _, x := range executions {
		tracks, _, err := v.Engine.Timeline(x.ID)
		if err != nil {
			return nil, err
		}
		approvals, err := v.records().ApprovalsOf(x.ID)
		if err != nil {
			return nil, err
		}
		for id, now := range trackLooks(x.Status, tracks, approvals) {
			if now.Tone != "ok" && now.Tone != "idle" {
				busy[id] = now
			}
		}
	}
	return busy, nil
}

// largeGraph is the number of nodes from which a graph gets the whole window's height.
const largeGraph = 40

type overviewPage struct {
	heading
	Description string
	Nodes       []shown
	Drawing     layout.Drawing
	Large       bool
	Legend      []share
	Outputs     []engine.Output
	Recent      []engine.Summary
	Watch       *engine.Schedule
	Schedules   []engine.Schedule
}

func (v *visit) overview() error {
	h, err := v.heading("Overview")
	if err != nil {
		return err
	}
	survey, err := v.Engine.Survey(h.ID)
	if err != nil {
		return err
	}
	p := overviewPage{heading: h, Description: survey.Description, Outputs: survey.Outputs, Large: len(survey.Instances) >= largeGraph}
	if p.Nodes, err = v.present(h, survey.Instances); err != nil {
		return err
	}
	p.draw()
	if p.Recent, err = v.Engine.History(store.Recent{DeploymentID: h.ID, Limit: 6}); err != nil {
		return err
	}
	if p.Schedules, err = v.Engine.Schedules(engine.ScheduleQuery{DeploymentID: h.ID}); err != nil {
		return err
	}
	if at := slices.IndexFunc(p.Schedules, func(s engine.Schedule) bool { return s.ID == engine.WatchID }); at >= 0 {
		p.Watch = new(p.Schedules[at])
		p.Schedules = slices.Delete(p.Schedules, at, at+1)
	}
	return v.show(page{"overview", h.ID}, p)
}

func (p *overviewPage) draw() {
	dependsOn := make([][]int, len(p.Nodes))
	for at, node := range p.Nodes {
		dependsOn[at] = node.DependsOn
	}
	p.Drawing = layout.Draw(dependsOn)
	for at, node := range p.Nodes {
		p.Nodes[at].Point = p.Drawing.Boxes[at]
		kind := node.Look
		if kind.Tone == "busy" {
			kind = running("Running")
		}
		known := slices.IndexFunc(p.Legend, func(s share) bool { return s.look == kind })
		if known < 0 {
			known, p.Legend = len(p.Legend), append(p.Legend, share{look: kind})
		}
		p.Legend[known].Count++
	}
}

type nodesPage struct {
	heading
	All, Nodes []shown
	Search     string
}

func (v *visit) nodes() error {
	h, err := v.heading("Nodes")
	if err != nil {
		return err
	}
	survey, err := v.Engine.Survey(h.ID)
	if err != nil {
		return err
	}
	p := nodesPage{heading: h, Search: v.r.FormValue("q")}
	if p.All, err = v.present(h, survey.Instances); err != nil {
		return err
	}
	p.Nodes = slices.DeleteFunc(slices.Clone(p.All), func(n shown) bool { return !matches(p.Search, n.ID, n.NodeID, n.Type, n.Look.Word) })
	return v.show(h.page("nodes"), p)
}
