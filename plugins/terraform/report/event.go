package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
)

// The types of event that matter here.
const (
	Started     = "apply_start"
	Completed   = "apply_complete"
	Errored     = "apply_errored"
	Provisioned = "provision_progress"
	Planned     = "planned_change"
	Drifted     = "resource_drift"
)

// Event is one line of a command's output.
type Event struct {
	// Type is empty for a line that says nothing to a program.
	Type, Message string
	// Address, ResourceType and Action are set if it is about one resource.
	Address, ResourceType, Action string
	// Data is set if the -json stream says that the resource is a data source.
	Data       bool
	Diagnostic *tfjson.Diagnostic
	// Outputs holds the action on each output of a plan.
	Outputs map[string]struct{ Action string }
}

type subject struct {
	Resource struct {
		Addr string
		// Local is the address within its module.
		Local string `json:"resource"`
		Type  string `json:"resource_type"`
	}
	Action string
}

// textEvent matches the progress of a Terraform that has no -json.
var textEvent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([\w.-]+\.[\w-]+(?:\[.*?\][\w.-]*)*)` +
		`(?:: (Creat|Modif|Destr)(?:(ing|ying|oying)\.\.\.|\w+ complete)|( \([\w-]+\): ))`)
})

// ParseEvent reads a line of the -json stream, or of plain output.
func ParseEvent(line []byte) Event {
	var e struct {
		Type         string
		Message      string `json:"@message"`
		Hook, Change subject
		Diagnostic   *tfjson.Diagnostic
		Outputs      map[string]struct{ Action string }
	}
	if bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, &e) == nil && e.Type != "" {
		about := cmp.Or(e.Hook, e.Change)
		return Event{Type: e.Type, Message: e.Message, Diagnostic: e.Diagnostic, Outputs: e.Outputs, Action: about.Action,
			Address: about.Resource.Addr, ResourceType: about.Resource.Type, Data: strings.HasPrefix(about.Resource.Local, "data.")}
	}
	event := Event{Message: string(line)}
	match := textEvent().FindStringSubmatch(event.Message)
	if match == nil {
		return event
	}
	event.Address, event.Type = match[1], Completed
	event.Action = map[string]string{"Creat": "create", "Modif": "update", "Destr": "delete"}[match[2]]
	if match[3] != "" {
		event.Type = Started
	} else if match[4] != "" {
		event.Type = Provisioned
	}
	return event
}

// Begun lists the resources that an apply's output says it began to create, and did not fail to.
func Begun(output []byte) []string {
	begun := map[string]bool{}
	var addresses []string
	for line := range bytes.Lines(output) {
		if e := ParseEvent(line); e.Action == "create" && (e.Type == Started || e.Type == Errored) {
			begun[e.Address], addresses = e.Type == Started, append(addresses, e.Address)
		}
	}
	return slices.DeleteFunc(addresses, func(address string) bool { return !begun[address] })
}
