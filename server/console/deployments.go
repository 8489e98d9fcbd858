package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

// entry is a deployment with the questions that wait in it.
type entry struct {
	engine.Standing
	Waiting []runs.Approval
}

// Latest returns the run that is under way or else the last, if there is either.
func (e entry) Latest() *engine.Summary {
	if len(e.Active) > 0 {
		return &e.Active[0]
	}
	return e.Last
}

// Outdated reports whether the deployment was changed after its last drift check, whose time is kept in whole seconds.
func (e entry) Outdated() bool {
	return time.Time(e.UpdatedAt).Truncate(time.Second).After(e.CheckedAt)
}

func (e entry) failed() bool {
	return e.Condition() == engine.Uncheckable || e.Last != nil && e.Last.Status == store.Failed
}

// urgency is lowest for what most needs a person.
func (e entry) urgency() int {
	switch {
	case len(e.Waiting) > 0:
		return -2
	case e.failed():
		return -1
	}
	order := engine.Conditions()
	return min(slices.Index(order, e.Condition()), slices.Index(order, engine.Stopped))
}

// Tags returns the labels less those that only tie a component to its child.
func (e entry) Tags() []store.Label {
	return slices.DeleteFunc(slices.Clone(e.Labels), func(label store.Label) bool { return strings.HasPrefix(label.Key, "csys-component-") })
}

func (e entry) words() []string {
	words := []string{e.ID, e.DisplayName, e.BlueprintID}
	for _, label := range e.Labels {
		words = append(words, label.Key+":"+label.Value)
	}
	return words
}

// tile counts the deployments of one kind, and narrows the list to them.
type tile struct {
	look
	key     string
	holds   func(entry) bool
	Count   int
	Link    string
	Current bool
}

func tiles() []tile {
	in := func(condition engine.Condition) tile {
		holds := func(e entry) bool {
			return e.Condition() == condition || condition != engine.InSync && e.Instances[condition] > 0
		}
		return tile{look: conditionLook(condition), key: strings.ToLower(string(condition)), holds: holds}
	}
	return []tile{
		{look: look{"calm", "stack", "All"}, holds: func(entry) bool { return true }},
		in(engine.InSync), in(engine.Drifted), in(engine.Desynchronized),
		{look: look{"calm", "ring", "Not checked"}, key: "unchecked", holds: func(e entry) bool { return e.CheckedAt.IsZero() }},
		{look: failedLook, key: "failed", holds: entry.failed},
		{look: running("Running"), key: "running", holds: func(e entry) bool { return len(e.Active) > 0 }},
		{look: awaitsApproval, key: "approval", holds: func(e entry) bool { return len(e.Waiting) > 0 }},
	}
}

// entries returns one deployment, or all for "".
func (v *visit) entries(deploymentID string) ([]entry, error) {
	standings, err := v.Engine.Standings(deploymentID)
	if err != nil {
		return nil, err
	}
	approvals, err := v.records().Approvals(deploymentID)
	waiting := map[string][]runs.Approval{}
	for _, approval := range approvals {
		waiting[approval.DeploymentID] = append(waiting[approval.DeploymentID], approval)
	}
	entries := make([]entry, len(standings))
	for at, standing := range standings {
		entries[at] = entry{standing, waiting[standing.ID]}
	}
	return entries, err
}

type deploymentsPage struct {
	Tiles         []tile
	Entries       []entry
	Pager         pager
	Search, Only  string
	Total, Chosen int
}

func (v *visit) deployments() error {
	if err := v.follow(""); err != nil {
		return err
	}
	all, err := v.entries("")
	if err != nil {
		return err
	}
	p := deploymentsPage{Tiles: tiles(), Search: v.r.FormValue("q"), Only: v.r.FormValue("only"), Total: len(all)}
	all = slices.DeleteFunc(all, func(e entry) bool { return !matches(p.Search, e.words()...) })
	slices.SortFunc(all, func(a, b entry) int { return cmp.Or(a.urgency()-b.urgency(), cmp.Compare(a.ID, b.ID)) })
	chosen := all
	for at := range p.Tiles {
		t := &p.Tiles[at]
		held := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !t.holds(e) })
		if t.Count, t.Link, t.Current = len(held), v.with("only", t.key), t.key == p.Only; t.Current {
			chosen = held
		}
	}
	p.Chosen = len(chosen)
	p.Entries, p.Pager = pageOf(v, chosen)
	return v.show(page{"deployments", "Deployments"}, p)
}

// share is the part of a deployment's instances that is in one condition, in hundredths.
type share struct {
	look
	Count        int
	Start, Width float64
}

type shares struct {
	Total int
	Parts []share
}

func bar(instances map[engine.Condition]int) (all shares) {
	for _, count := range instances {
		all.Total += count
	}
	var start float64
	for _, condition := range engine.Conditions() {
		if count := instances[condition]; count > 0 {
			// Each part has a least width, so that one drifted node of 300 still shows.
			const least = 5
			width := least + float64(count)/float64(all.Total)*float64(100-least*len(instances))
			all.Parts, start = append(all.Parts, share{conditionLook(condition), count, start, width}), start+width
		}
	}
	return all
}
