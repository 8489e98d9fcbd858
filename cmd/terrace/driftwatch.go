package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
)

func (a *app) watchCommand() *cobra.Command {
	var watch engine.Watch
	cmd := &cobra.Command{
		Use: "watch", Short: "Check a deployment for drift at an interval, while a server runs",
		Long: `Check a deployment for drift at once, and then at an interval, while a server runs.
A check gives way to anything else that wants the deployment. Repeating the command
replaces the watch, its --repair and --webhook included.`,
		Example: example("deployments watch prod --every 15min --webhook https://chat.example.com/hooks/KEY", "deployments watch dev --every 30s --repair"),
	}
	cmd.Flags().StringVar(&watch.Every, "every", "1h", "check every `PERIOD`, of 30s or more")
	cmd.Flags().BoolVar(&watch.Repair, "repair", false, "apply the nodes that have drifted, as drift --repair does")
	cmd.Flags().Var((*nonEmpty)(&watch.Webhook), "webhook", "post to `URL` when a node's status changes or a run fails")
	return a.onDeployment(cmd, func(e service, id string) error {
		s, err := e.Watch(id, watch)
		if err != nil {
			return err
		}
		conduct, audience := "only reports drift", "no webhook"
		if s.Repair {
			conduct = "repairs drift"
		}
		if s.Webhook != "" {
			audience = "a webhook"
		}
		return a.scheduled(e, s, fmt.Sprintf("watching %s every %s; the watch %s, and has %s", id, s.Recurrence, conduct, audience))
	})
}

func (a *app) unwatchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unwatch", Short: "Stop watching a deployment for drift", Example: example("deployments unwatch prod")}
	return a.onDeployment(cmd, func(e service, id string) error {
		if err := e.DeleteSchedule(engine.ScheduleName{DeploymentID: id, ID: engine.WatchID}); err != nil {
			return err
		}
		return done(a, named{id}, "stopped watching "+id)
	})
}

func (a *app) watchesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "watches", Short: "List the drift watches", Example: example("deployments watches")}
	return listing(a, cmd, func(e service, _ []string) ([]engine.Schedule, error) {
		schedules, err := e.Schedules(engine.ScheduleQuery{})
		return slices.DeleteFunc(schedules, func(s engine.Schedule) bool { return s.ID != engine.WatchID }), err
	}, "deployment_id", "recurrence", "repair", "webhook", "next_occurrence", "latest_execution_status", "webhook_error")
}
