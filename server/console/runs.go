package console

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

type historyPage struct {
	// Heading is nil for the runs of all deployments.
	Heading *heading
	Runs    []engine.Summary
	Waiting map[string]bool
	Pager   pager
	Routine bool
}

func (v *visit) history() error {
	id, p, as := v.deploymentID(), historyPage{Waiting: map[string]bool{}, Routine: v.ticked("watch")}, page{"history", "Runs"}
	if err := v.follow(id); err != nil {
		return err
	}
	if id != "" {
		h, err := v.stillHeading("Runs")
		if err != nil {
			return err
		}
		p.Heading, as = &h, h.page("history")
	}
	found, err := v.Engine.History(store.Recent{DeploymentID: id, Routine: p.Routine, Skip: v.skipped(), Limit: pageSize + 1})
	if err != nil {
		return err
	}
	approvals, err := v.records().Approvals(id)
	if err != nil {
		return err
	}
	for _, approval := range approvals {
		p.Waiting[approval.ExecutionID] = true
	}
	p.Runs, p.Pager = found[:min(len(found), pageSize)], v.pager(len(found) > pageSize)
	return v.show(as, p)
}

// The bounds of a log on a page. The download has none.
const (
	logLines   = 500
	lineLength = 4000
)

type runPage struct {
	engine.Summary
	Look               look
	Operator           bool
	Chosen             value.Value
	Waiting, Answered  []runs.Approval
	Report             *run.Report
	Timeline           timeline
	Query              engine.LogQuery
	Level              string
	Events             []store.Event
	Earlier, LatestLog string
}

// Ticking reports whether the page changes by itself: the run goes on, or its report may be yet to be stored.
func (p runPage) Ticking() bool {
	return p.Status.Active() || p.Report == nil && time.Since(p.Ended) < 10*time.Second
}

func (v *visit) execution() (engine.Summary, error) { return v.Engine.Summary(v.r.PathValue("run")) }

func (v *visit) runPage() error {
	x, err := v.execution()
	if err == nil {
		err = v.follow(x.DeploymentID)
	}
	p := runPage{Operator: v.operator()}
	if err == nil {
		p.Summary, err = v.execution() // as it is after the pulse
	}
	if err != nil {
		return err
	}
	if err := v.readProgress(&p); err != nil {
		return err
	}
	if err := v.readLog(&p); err != nil {
		return err
	}
	p.Chosen = p.Parameters
	for name, given := range p.Parameters.Entries() {
		if given.IsEmpty() {
			p.Chosen = p.Chosen.Without(name)
		}
	}
	return v.show(page{"run", fmt.Sprintf("%s · %s of %s", p.Look.Word, p.WorkflowID, p.DeploymentID)}, p)
}

func (v *visit) readProgress(p *runPage) error {
	approvals, err := v.records().ApprovalsOf(p.ID)
	if err != nil {
		return err
	}
	p.Look = statusLook(p.Status)
	for _, approval := range approvals {
		if approval.Status == store.Pending {
			p.Look, p.Waiting = awaitsApproval, append(p.Waiting, approval)
		} else {
			p.Answered = append(p.Answered, approval)
		}
	}
	tracks, whole, err := v.Engine.Timeline(p.ID)
	if err != nil {
		return err
	}
	p.Timeline = newTimeline(p.Summary, tracks, approvals)
	if p.Timeline.Cut = !whole; p.Status.Active() {
		return nil
	}
	// A plain command's run has no stored report, and its resume of a server's run makes that one's untrue.
	ended, err := v.records().Report(p.ID)
	if err == nil && ended.Report != nil && ended.Report.Status == p.Status {
		p.Report = ended.Report
	}
	if store.IsNotFound(err) {
		return nil
	}
	return err
}

func (v *visit) readLog(p *runPage) error {
	p.Level = v.r.FormValue("level")
	p.Query = engine.LogQuery{
		NodeID: v.r.FormValue("node"), Text: v.r.FormValue("q"), Verbose: p.Level == "all", Problems: p.Level == "problems", Limit: logLines,
	}
	if p.Query.Before, _ = strconv.ParseInt(v.r.FormValue("before"), 10, 64); p.Query.Before != 0 { // what is no id is the end
		p.LatestLog = v.with("before", "") + "#log"
	}
	events, earlier, err := v.Engine.Log(v.r.Context(), p.Execution, p.Query)
	if p.Events = events; earlier {
		p.Earlier = v.with("before", strconv.FormatInt(events[0].ID, 10)) + "#log"
	}
	for at := range p.Events {
		p.Events[at].Message = clip(lineLength, p.Events[at].Message)
	}
	return err
}

func (v *visit) downloadLog() error {
	x, err := v.execution()
	if err != nil {
		return err
	}
	v.attach(fmt.Sprintf("%s-%s-%s.log", x.DeploymentID, x.WorkflowID, time.Time(x.CreatedAt).Format("20060102-150405")))
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	text := bufio.NewWriterSize(v.w, 64<<10)
	err = v.Engine.Events(v.r.Context(), x.Execution, false, func(event store.Event) {
		label := slices.DeleteFunc([]string{event.NodeID, deploy.ShortName(event.Operation), event.Level}, func(part string) bool { return part == "" })
		fmt.Fprintf(text, "%s %v %s\n", engine.Time(event.Time), label, strings.ReplaceAll(event.Message, "\n", "\n    "))
	})
	if err != nil {
		// It is too late for an error page, and a part must not pass for the whole.
		fmt.Fprintf(text, "the rest of the log cannot be read: %v\n", err)
	}
	_ = text.Flush() // the browser may have left
	return nil
}
