package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

const rowsInSight = 10

// timeline is an execution's operations, a row for each instance.
type timeline struct {
	Rows []timelineRow
	// Nodes lists the rows' nodes by name.
	Nodes  []string
	Length string
	// Cut is set if the execution has more operations than are shown.
	Cut bool
}

type timelineRow struct {
	InstanceID, Label, Took string
	Look                    look
	Bars                    []timelineBar
}

// timelineBar lies at hundredths of the timeline's length.
type timelineBar struct {
	Tone, Title  string
	Start, Width float64
}

// trackLooks says how each instance stands in an execution, by its last operation and what people said to its plan.
func trackLooks(status store.Status, tracks []engine.Track, approvals []runs.Approval) map[string]look {
	looks := map[string]look{}
	lastBegan := map[string]time.Time{}
	for _, track := range tracks {
		last := track.Spans[len(track.Spans)-1]
		looks[track.InstanceID], lastBegan[track.InstanceID] = spanLook(last, status.Active()), last.Start
	}
	for _, approval := range approvals {
		for _, node := range approval.Nodes {
			switch {
			case time.Time(approval.CreatedAt).Before(lastBegan[node.InstanceID]):
			case approval.Status == store.Pending:
				looks[node.InstanceID] = awaitsApproval
			case approval.Status == store.Declined:
				looks[node.InstanceID] = look{"idle", "stop", "Declined"}
			case approval.Status == store.Withdrawn:
				looks[node.InstanceID] = statusLook(store.Cancelled)
			}
		}
	}
	return looks
}

func newTimeline(x engine.Summary, tracks []engine.Track, approvals []runs.Approval) (t timeline) {
	start, end := time.Time(x.StartedAt), cmp.Or(x.Ended, time.Now())
	length := max(end.Sub(start), time.Millisecond)
	hundredths := func(d time.Duration) float64 { return 100 * float64(d) / float64(length) }
	siblings, looks := map[string]int{}, trackLooks(x.Status, tracks, approvals)
	for _, track := range tracks {
		siblings[track.NodeID]++
	}
	for _, track := range tracks {
		row := timelineRow{InstanceID: track.InstanceID, Label: track.NodeID, Look: looks[track.InstanceID]}
		if siblings[track.NodeID] > 1 {
			row.Label = track.InstanceID
		}
		var busy time.Duration
		for at, span := range track.Spans {
			lasted, shown := cmp.Or(span.End, end).Sub(span.Start), spanLook(span, x.Status.Active())
			if busy += lasted; at == len(track.Spans)-1 {
				shown = row.Look
			}
			title := deploy.ShortName(span.Operation) + ", " + duration(lasted)
			row.Bars = append(row.Bars, timelineBar{shown.Tone, title, hundredths(span.Start.Sub(start)), max(0.5, hundredths(lasted))})
		}
		row.Took = duration(busy)
		t.Rows, t.Nodes = append(t.Rows, row), append(t.Nodes, track.NodeID)
	}
	// In a timeline that scrolls, what is still going or went wrong must not be out of sight.
	if len(t.Rows) > rowsInSight {
		done := slices.DeleteFunc(slices.Clone(t.Rows), func(row timelineRow) bool { return row.Look.Tone != "ok" })
		t.Rows = append(slices.DeleteFunc(t.Rows, func(row timelineRow) bool { return row.Look.Tone == "ok" }), done...)
	}
	slices.Sort(t.Nodes)
	t.Nodes, t.Length = slices.Compact(t.Nodes), duration(length)
	return t
}
