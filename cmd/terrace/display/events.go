package display

import (
	"fmt"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// Origin is the execution that events belong to.
type Origin struct{ BlueprintID, DeploymentID, ExecutionID, WorkflowID string }

// EventText writes an event as whole lines, each labelled with its instance.
func (s *Screen) EventText(from Origin, event store.Event) {
	kind, label := "CFY", ""
	if event.InstanceID != "" {
		label = "[" + event.InstanceID + "." + deploy.ShortName(event.Operation) + "] "
	}
	if event.Kind == "" {
		kind, label = "LOG", label+strings.ToUpper(event.Level)+": "
	}
	prefix := fmt.Sprintf("%s  %s <%s> %s", event.Time.UTC().Format("2006-01-02 15:04:05.000"), kind, from.DeploymentID, label)
	s.Linef("%s", indent(event.Message, Clean(prefix)))
}

type eventJSON struct {
	Type      string `json:"type"`
	EventType string `json:"event_type,omitempty"`
	Level     string `json:"level,omitempty"`
	Message   struct {
		Arguments engine.Optional `json:"arguments"`
		Text      string          `json:"text"`
	} `json:"message"`
	Timestamp         engine.Time  `json:"timestamp"`
	ReportedTimestamp engine.Time  `json:"reported_timestamp"`
	BlueprintID       string       `json:"blueprint_id"`
	Context           eventContext `json:"context"`
}

// eventContext keeps Cloudify's names, by which node_id is the instance.
type eventContext struct {
	DeploymentID    string          `json:"deployment_id"`
	ExecutionID     string          `json:"execution_id"`
	WorkflowID      string          `json:"workflow_id"`
	NodeName        engine.Optional `json:"node_name"`
	NodeID          engine.Optional `json:"node_id"`
	Operation       engine.Optional `json:"operation"`
	TaskErrorCauses engine.Optional `json:"task_error_causes"`
}

// EventJSON writes an event as one line of JSON.
func (s *Screen) EventJSON(from Origin, event store.Event) {
	line := eventJSON{
		Type: "cloudify_event", EventType: event.Kind, Level: event.Level, BlueprintID: from.BlueprintID,
		Timestamp: engine.Time(event.Time), ReportedTimestamp: engine.Time(event.Time),
		Context: eventContext{
			DeploymentID: from.DeploymentID, ExecutionID: from.ExecutionID, WorkflowID: from.WorkflowID,
			NodeName: engine.Optional(event.NodeID), NodeID: engine.Optional(event.InstanceID), Operation: engine.Optional(event.Operation),
		},
	}
	if line.Message.Text = event.Message; event.Kind == "" {
		line.Type = "cloudify_log"
	}
	data, _ := value.Of(line) // text and times always encode
	s.JSON(data)
}

// brief leaves a failure's details to the summary, so that they are shown once.
func brief(event store.Event) store.Event {
	if event.Kind == run.TaskFailed {
		event.Message = "failed"
	}
	return event
}
