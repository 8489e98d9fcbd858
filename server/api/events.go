package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

func eventRoutes() []mountable { return []mountable{ListEvents, StreamEvents} }

// pingInterval keeps a proxy from closing a quiet connection.
const pingInterval = 15 * time.Second

const eventsAtOnce = 1000

// Event is a step of a workflow, or a log message.
type Event struct {
	ID                int64           `json:"id"`
	Type              string          `json:"type" enum:"cloudify_event,cloudify_log"`
	EventType         engine.Optional `json:"event_type"`
	Level             engine.Optional `json:"level"`
	Message           string          `json:"message"`
	Timestamp         engine.Time     `json:"timestamp"`
	ReportedTimestamp engine.Time     `json:"reported_timestamp"`
	BlueprintID       string          `json:"blueprint_id"`
	DeploymentID      string          `json:"deployment_id"`
	ExecutionID       string          `json:"execution_id"`
	WorkflowID        string          `json:"workflow_id"`
	NodeName          engine.Optional `json:"node_name"`
	NodeInstanceID    engine.Optional `json:"node_instance_id"`
	Operation         engine.Optional `json:"operation"`
}

func eventOf(x engine.Execution, e store.Event) Event {
	kind := "cloudify_event"
	if e.Kind == "" {
		kind = "cloudify_log"
	}
	return Event{
		ID: e.ID, Type: kind, EventType: engine.Optional(e.Kind), Level: engine.Optional(e.Level), Message: e.Message,
		Timestamp: engine.Time(e.Time), ReportedTimestamp: engine.Time(e.Time),
		BlueprintID: x.BlueprintID, DeploymentID: x.DeploymentID, ExecutionID: x.ID, WorkflowID: x.WorkflowID,
		NodeName: engine.Optional(e.NodeID), NodeInstanceID: engine.Optional(e.InstanceID), Operation: engine.Optional(e.Operation),
	}
}

// Stored returns the event as the engine gives it.
func (e Event) Stored() store.Event {
	return store.Event{
		ID: e.ID, Time: time.Time(e.Timestamp), Kind: string(e.EventType), Level: string(e.Level), Message: e.Message,
		NodeID: string(e.NodeName), InstanceID: string(e.NodeInstanceID), Operation: string(e.Operation),
	}
}

// EventQuery is the input of [ListEvents].
type EventQuery struct {
	Listing
	ExecutionID string   `query:"execution_id" required:"true"`
	Types       []string `query:"type,explode" enum:"cloudify_event,cloudify_log"`
}

// Following is the input of [StreamEvents].
type Following struct {
	Named
	After int64 `header:"Last-Event-ID"`
	Once  bool  `query:"once" doc:"End after the events so far, although the execution goes on."`
}

// The names of the last server-sent event: the execution as it then is, or an error. The others have none.
const (
	EndEvent   = "end"
	ErrorEvent = "error"
)

// The routes of events.
var (
	ListEvents = Route[EventQuery, Page[Event]]{
		Pattern: "GET /events", Role: access.Viewer, Summary: "List an execution's events and logs", serve: listEvents,
	}
	StreamEvents = Route[Following, huma.StreamResponse]{
		Pattern: "GET /executions/{id}/events", Role: access.Viewer, Summary: "Follow an execution's events to its end, as server-sent events",
		Produces: "text/event-stream",
		serve: func(c Call, in Following) (huma.StreamResponse, error) {
			x, err := c.Engine.Execution(engine.Choice{ExecutionID: in.ID}, engine.Masked)
			return huma.StreamResponse{Body: func(ctx huma.Context) {
				ctx.SetHeader("Content-Type", "text/event-stream")
				ctx.SetHeader("X-Accel-Buffering", "no")
				c.stream(ctx.BodyWriter(), x, in)
			}}, err
		},
	}
)

// listEvents reads the whole log, since messages are encrypted, and holds little more than the page.
func listEvents(c Call, in EventQuery) (none Page[Event], _ error) {
	x, err := c.Engine.Execution(engine.Choice{ExecutionID: in.ExecutionID}, engine.Masked)
	if err != nil {
		return none, err
	}
	filters, err := c.filters(in)
	if err != nil {
		return none, err
	}
	s := sieve[Event]{asked: in.listing(), filters: filters}
	s.asked.Sort = eventOrder(in.Sort)
	ctx, fail := context.WithCancelCause(c.Request.Context())
	defer fail(nil)
	var part []Event
	err = c.Engine.Events(ctx, x, false, func(stored store.Event) {
		if e := eventOf(x, stored); len(in.Types) == 0 || slices.Contains(in.Types, e.Type) {
			part = append(part, e)
		}
		if len(part) == eventsAtOnce {
			if err := s.add(part); err != nil {
				fail(err)
			}
			part = part[:0]
		}
	})
	if err := cmp.Or(context.Cause(ctx), err, s.add(part)); err != nil {
		return none, err
	}
	return s.page()
}

// eventOrder has ids break ties, as they would in one sort of the whole log. Cloudify's clients poll in the order of time, which needs none.
func eventOrder(keys []string) []string {
	if len(keys) == 0 {
		return nil
	}
	switch field, descending := sortKey(keys[0]); {
	case len(keys) == 1 && descending:
		return append(keys, "-id")
	case len(keys) == 1 && strings.HasSuffix(field, "timestamp"):
		return nil
	}
	return append(keys, "id")
}

// stream ignores errors of writing: they end the request's context, and so the reading.
func (c Call) stream(w io.Writer, x engine.Execution, in Following) {
	ctx, events := c.Request.Context(), make(chan store.Event, 256)
	var err error
	go func() {
		defer close(events)
		err = c.Engine.Events(ctx, x, !in.Once, func(e store.Event) { events <- e })
	}()
	for pings, more := time.Tick(pingInterval), true; more; {
		if len(events) == 0 {
			w.(http.Flusher).Flush()
		}
		var e store.Event
		select {
		case <-pings:
			_, _ = io.WriteString(w, ":\n\n")
		case e, more = <-events:
			if e.ID > in.After {
				send(w, fmt.Sprint("id: ", e.ID), eventOf(x, e))
			}
		}
	}
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		x, err = c.Engine.Execution(engine.Choice{ExecutionID: x.ID}, engine.Masked)
	}
	if last, err := managerExecution(x, err); err != nil {
		send(w, "event: "+ErrorEvent, engine.FaultOf(err))
	} else {
		send(w, "event: "+EndEvent, last)
	}
}

func send[T any](w io.Writer, field string, data T) {
	text, _ := json.Marshal(data) // these types always encode, and on one line
	fmt.Fprintf(w, "%s\ndata: %s\n\n", field, text)
}
