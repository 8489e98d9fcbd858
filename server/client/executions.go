package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/store"
)

func chosen(choice engine.Choice) api.Chosen {
	return api.Chosen{ID: cmp.Or(choice.ExecutionID, api.Latest), DeploymentID: choice.DeploymentID}
}

func execution(x api.ManagerExecution, err error) (engine.Execution, error) {
	x.Status = x.StatusDisplay
	return x.Execution, err
}

// Executions calls [engine.Engine.Executions] on the server.
func (c *Client) Executions(listing engine.ExecutionListing) ([]engine.Execution, error) {
	in := api.ExecutionListing{Brief: true}
	in.DeploymentID, in.Listing = listing.DeploymentID, api.Listing{Offset: listing.Skip, Size: listing.Limit, All: listing.Limit == 0}
	for _, key := range listing.Order {
		if key.Descending {
			key.Column = "-" + key.Column
		}
		in.Sort = append(in.Sort, key.Column)
	}
	found, err := list(c, api.ListExecutions, in)
	executions := make([]engine.Execution, len(found))
	for at, x := range found {
		executions[at], _ = execution(x, nil)
	}
	return executions, err
}

// Execution calls [engine.Engine.Execution] on the server.
func (c *Client) Execution(choice engine.Choice, visibility engine.Visibility) (engine.Execution, error) {
	return execution(call(c, api.GetExecution, api.ChosenReveal{Chosen: chosen(choice), Reveal: reveal(visibility)}))
}

// Cancel calls [engine.Engine.Cancel] on the server.
func (c *Client) Cancel(choice engine.Choice, level store.Status) (engine.Execution, error) {
	in := api.ExecutionAction{Chosen: chosen(choice)}
	for action, its := range api.CancelActions() {
		if its == level {
			in.Body.Action = action
		}
	}
	return execution(call(c, api.ActOnExecution, in))
}

// CollectExecutions calls [engine.Engine.CollectExecutions] on the server.
func (c *Client) CollectExecutions(before time.Time) (engine.Collected, error) {
	return call(c, api.DeleteExecutions, api.EndedBefore{Time: before.UTC().Format(time.RFC3339Nano)})
}

// Events calls [engine.Engine.Events] on the server.
func (c *Client) Events(ctx context.Context, x engine.Execution, follow bool, each func(store.Event)) error {
	stream, err := open(ctx, c, api.StreamEvents, api.Following{Named: named(x.ID), Once: !follow})
	if err != nil {
		return err
	}
	defer stream.Close()
	// The server puts each event's data on one line, after its name if it has one.
	for lines, name := bufio.NewReader(stream), ""; ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return cmp.Or(c.tokenEnded(), c.unreachable(err))
		}
		switch field, data, _ := bytes.Cut(bytes.TrimSpace(line), []byte(": ")); {
		case string(field) == "event":
			name = string(data)
		case string(field) != "data":
		case name == api.EndEvent:
			return nil
		case name == api.ErrorEvent:
			var fault engine.Fault
			return cmp.Or[error](json.Unmarshal(data, &fault), &fault)
		default:
			var event api.Event
			if err := json.Unmarshal(data, &event); err != nil {
				return err
			}
			each(event.Stored())
		}
	}
}
