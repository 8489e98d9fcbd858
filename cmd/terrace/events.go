package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

func (a *app) eventsCommand() *cobra.Command {
	var tail, noLogs, jsonOutput bool
	var node string
	list := &cobra.Command{Use: "list", Short: "Show an execution's events and logs", Example: example("events list -d dev --node app")}
	list.Flags().BoolVar(&tail, "tail", false, "follow the execution until it ends")
	list.Flags().BoolVar(&noLogs, "no-logs", false, "leave out the operations' logs")
	list.Flags().BoolVar(&jsonOutput, "json-output", false, "the same as --json")
	list.Flags().StringVar(&node, "node", "", "only those of this `NODE` or instance")
	ignoredFlags(list, "include-logs")
	a.onExecution(list, func(e service, choice engine.Choice) error {
		execution, err := e.Execution(choice, engine.Masked)
		if err != nil {
			return err
		}
		origin := display.Origin{
			BlueprintID: execution.BlueprintID, DeploymentID: execution.DeploymentID, ExecutionID: execution.ID, WorkflowID: execution.WorkflowID,
		}
		return e.Events(context.Background(), execution, tail, func(event store.Event) {
			switch {
			case node != "" && event.NodeID != node && event.InstanceID != node:
			case event.Kind == "" && (noLogs || event.Level == string(plugins.Debug) && a.verbosity == 0):
			case a.json || jsonOutput:
				a.out.EventJSON(origin, event)
			default:
				a.out.EventText(origin, event)
			}
		})
	})
	return group("events", "Read what executions did", list)
}
