package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
)

type scheduleService interface {
	Schedules(query engine.ScheduleQuery) ([]engine.Schedule, error)
	Schedule(name engine.ScheduleName, visibility engine.Visibility) (engine.Schedule, error)
	CreateSchedule(name engine.ScheduleName, change engine.ScheduleChange) (engine.Schedule, error)
	UpdateSchedule(name engine.ScheduleName, change engine.ScheduleChange) (engine.Schedule, error)
	DeleteSchedule(name engine.ScheduleName) error
	Watch(deploymentID string, watch engine.Watch) (engine.Schedule, error)
}

func (a *app) scheduleCommand() *cobra.Command {
	remove := &cobra.Command{Use: "delete", Short: "Delete a schedule", Example: example("deployments schedule delete dev nightly")}
	a.onSchedule(remove, func(e service, name engine.ScheduleName) error {
		if err := e.DeleteSchedule(name); err != nil {
			return err
		}
		return done(a, named{name.ID}, "deleted schedule "+name.ID)
	})
	return group("schedule", "Run workflows at set times, while a server runs",
		a.createScheduleCommand(), a.updateScheduleCommand(), remove,
		a.switchScheduleCommand("disable", "Keep a schedule from running", false),
		a.switchScheduleCommand("enable", "Let a disabled schedule run again", true),
		a.listSchedulesCommand(), a.getScheduleCommand(), a.summariseSchedulesCommand())
}

// onSchedule completes a command whose arguments are a deployment and one of its schedules.
func (a *app) onSchedule(cmd *cobra.Command, body func(e service, name engine.ScheduleName) error) *cobra.Command {
	cmd.Use += " DEPLOYMENT SCHEDULE"
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(2), a.completeFirst(a.deploymentNames)
	cmd.RunE = a.withService(func(e service, args []string) error {
		return body(e, engine.ScheduleName{DeploymentID: args[0], ID: args[1]})
	})
	return cmd
}

// scheduled confirms a change to a schedule, and says what it takes for it to run.
func (a *app) scheduled(e service, s engine.Schedule, sentence string) error {
	if _, local := e.(homeService); local && s.Enabled && !a.quiet {
		defer a.err.Linef("it runs only while `terrace server` does, on this store")
	}
	return done(a, s, sentence)
}

func nextRun(s engine.Schedule) string {
	if s.NextOccurrence.String() == "" {
		return ""
	}
	return "; it next runs at " + s.NextOccurrence.String()
}

func (a *app) createScheduleCommand() *cobra.Command {
	var flags scheduleFlags
	var name string
	var arguments engine.ExecutionArguments
	cmd := &cobra.Command{
		Use: "create DEPLOYMENT WORKFLOW", Short: "Schedule a workflow, apply or drift",
		Example: example("deployments schedule create dev apply -n nightly -s 02:00 -r 1d --tz Europe/Paris",
			"deployments schedule create dev uninstall --since +8h"),
		Args: cobra.ExactArgs(2), ValidArgsFunction: a.completeFirst(a.deploymentNames),
	}
	cmd.RunE = a.withService(func(e service, args []string) error {
		change, err := flags.read(cmd)
		if err == nil && change.Timezone == nil {
			change.Timezone, err = localZone()
		}
		if err != nil {
			return err
		}
		change.WorkflowID, change.ExecutionArguments = &args[1], &arguments
		s, err := e.CreateSchedule(engine.ScheduleName{DeploymentID: args[0], ID: cmp.Or(name, args[1])}, change)
		if err != nil {
			return err
		}
		return a.scheduled(e, s, "created schedule "+s.ID+nextRun(s))
	})
	cmd.Flags().StringVarP(&name, "schedule-name", "n", "", "the schedule's `NAME` (default: the workflow's)")
	flags.register(cmd, "this machine's")
	_ = cmd.MarkFlagRequired("since") // it was defined just above
	cmd.Flags().BoolVar(&arguments.AllowCustomParameters, "allow-custom-parameters", false, "accept parameters that the workflow does not declare")
	cmd.Flags().BoolVar(&arguments.DryRun, "dry-run", false, "list the operations instead of running them")
	cmd.Flags().BoolP("force", "f", false, "accepted for cfy: a scheduled run always waits for its turn")
	cmd.Flags().Int("wait-after-fail", 0, "accepted for cfy, and ignored")
	_ = cmd.Flags().MarkHidden("wait-after-fail") // it was defined just above
	return cmd
}

func (a *app) updateScheduleCommand() *cobra.Command {
	var flags scheduleFlags
	var goOn bool
	cmd := &cobra.Command{Use: "update", Short: "Change a schedule", Example: example("deployments schedule update dev nightly --weekdays mo,th")}
	flags.register(cmd, "the schedule's")
	cmd.Flags().BoolVar(&goOn, "continue-on-fail", false, "undo --stop-on-fail")
	cmd.MarkFlagsMutuallyExclusive("stop-on-fail", "continue-on-fail")
	return a.onSchedule(cmd, func(e service, name engine.ScheduleName) error {
		change, err := flags.read(cmd)
		if err != nil {
			return err
		}
		if goOn {
			change.StopOnFail = new(false)
		}
		s, err := e.UpdateSchedule(name, change)
		if err != nil {
			return err
		}
		return done(a, s, "updated schedule "+s.ID+nextRun(s))
	})
}

func (a *app) switchScheduleCommand(verb, short string, enabled bool) *cobra.Command {
	cmd := &cobra.Command{Use: verb, Short: short, Example: example("deployments schedule " + verb + " dev nightly")}
	return a.onSchedule(cmd, func(e service, name engine.ScheduleName) error {
		s, err := e.UpdateSchedule(name, engine.ScheduleChange{Enabled: &enabled})
		if err != nil {
			return err
		}
		return a.scheduled(e, s, verb+"d schedule "+s.ID+nextRun(s))
	})
}

func (a *app) listSchedulesCommand() *cobra.Command {
	var query engine.ScheduleQuery
	var search string
	cmd := &cobra.Command{
		Use: "list [DEPLOYMENT]", Short: "List schedules and watches", Example: example("deployments schedule list --until +1d"),
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeFirst(a.deploymentNames),
	}
	cmd.Flags().StringVarP(&query.Since, "since", "s", "", "only those that are to run at this `TIME` or later")
	cmd.Flags().StringVarP(&query.Until, "until", "u", "", "only those that are to run by this `TIME`")
	cmd.Flags().StringVar(&query.Timezone, "tz", "", "the time `ZONE` of those (default: this machine's)")
	cmd.Flags().StringVar(&search, "search", "", "only those whose name holds this `TEXT`")
	return listing(a, cmd, func(e service, args []string) ([]engine.Schedule, error) {
		if len(args) > 0 {
			query.DeploymentID = args[0]
		}
		if query.Timezone == "" && query.Since+query.Until != "" {
			zone, err := localZone()
			if err != nil {
				return nil, err
			}
			query.Timezone = *zone
		}
		schedules, err := e.Schedules(query)
		return slices.DeleteFunc(schedules, func(s engine.Schedule) bool { return !strings.Contains(s.ID, search) }), err
	}, "id", "deployment_id", "workflow_id", "recurrence", "next_occurrence", "enabled", "latest_execution_status", "created_by")
}

func (a *app) getScheduleCommand() *cobra.Command {
	var preview uint
	cmd := &cobra.Command{Use: "get", Short: "Show a schedule", Example: example("deployments schedule get dev nightly --preview 5")}
	cmd.Flags().UintVar(&preview, "preview", 0, "show the next `N` times at which it runs")
	return a.onSchedule(cmd, func(e service, name engine.ScheduleName) error {
		if preview > engine.Upcoming {
			return fmt.Errorf("--preview shows at most %d times", engine.Upcoming)
		}
		s, err := e.Schedule(name, a.visibility())
		switch {
		case err != nil:
			return err
		case preview > 0 && !s.Enabled:
			return errors.New("the schedule is disabled, and so has no times to preview")
		case preview > 0:
			s.AllNextOccurrences = s.AllNextOccurrences[:min(int(preview), len(s.AllNextOccurrences))]
		case !a.json:
			data, err := value.Of(s)
			a.out.Fields(data.Without("all_next_occurrences"))
			return err
		}
		return show(a, s, nil)
	})
}

func (a *app) summariseSchedulesCommand() *cobra.Command {
	fields := []string{"deployment_id", "workflow_id", "tenant_name", "visibility"}
	return &cobra.Command{
		Use: "summary FIELD", Short: "Count the schedules by deployment_id or workflow_id", Args: cobra.ExactArgs(1), ValidArgs: fields,
		Example: example("deployments schedule summary deployment_id"),
		RunE: a.withService(func(e service, args []string) error {
			if !slices.Contains(fields, args[0]) {
				return deploy.Unknown("field", args[0], fields)
			}
			schedules, err := e.Schedules(engine.ScheduleQuery{})
			if err != nil {
				return err
			}
			data, err := value.Of(schedules)
			if a.json {
				a.out.JSON(value.List(summariseSchedules(data.Items(), args[0], value.Null())...))
			} else {
				a.out.Table(summariseSchedules(data.Items(), args[0], value.String("TOTAL")), args[0], "recurrence", "execution_schedules")
			}
			return err
		}),
	}
}

// summariseSchedules has, for each value of a field, a row for its recurring and its single schedules, and one for their total.
func summariseSchedules(schedules []value.Value, field string, total value.Value) (rows []value.Value) {
	recurring, all := map[string]int{}, map[string]int{}
	for _, s := range schedules {
		key := s.Get(field).Text()
		if all[key]++; s.Get("recurring").IsTrue() {
			recurring[key]++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		add := func(kind value.Value, count int) {
			if count > 0 {
				rows = append(rows, value.Map().With(field, value.String(key)).With("recurrence", kind).With("execution_schedules", value.Int(count)))
			}
		}
		add(value.String("recurring"), recurring[key])
		add(value.String("single"), all[key]-recurring[key])
		add(total, all[key])
	}
	return rows
}
