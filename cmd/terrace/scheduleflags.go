package main

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
)

// scheduleFlags are what creating and updating a schedule have in common.
type scheduleFlags struct {
	since, until, zone, recurrence, rrule, webhook string
	count, slip                                    int
	weekdays, parameters                           []string
	stopOnFail                                     bool
}

func (f *scheduleFlags) register(cmd *cobra.Command, defaultZone string) {
	flags := cmd.Flags()
	flags.StringVarP(&f.since, "since", "s", "", "the earliest `TIME` to run: YYYY-MM-DD HH:MM, HH:MM, or an offset such as +1d+2h")
	flags.StringVarP(&f.until, "until", "u", "", "the latest `TIME` to run")
	flags.StringVar(&f.zone, "tz", "", "the time `ZONE`, such as Europe/Paris (default: "+defaultZone+")")
	flags.StringVar(&f.zone, "timezone", "", "the same as --tz")
	_ = flags.MarkHidden("timezone") // it was defined just above
	flags.StringVarP(&f.recurrence, "recurrence", "r", "", "run every `PERIOD`, such as 30min, 1d or '2 weeks'")
	flags.IntVarP(&f.count, "count", "c", 0, "run at most `N` times")
	flags.StringSliceVar(&f.weekdays, "weekdays", nil, "only on these `DAYS`, such as mo,tu; of a month, such as 1su,l-fr")
	flags.StringVar(&f.rrule, "rrule", "", "repeat by an iCalendar `RULE`, such as 'RRULE:FREQ=DAILY;INTERVAL=3'")
	flags.IntVar(&f.slip, "slip", 0, "still start a run that is up to `MINUTES` late")
	flags.BoolVar(&f.stopOnFail, "stop-on-fail", false, "disable the schedule when a run of it fails")
	flags.StringArrayVarP(&f.parameters, "parameters", "p", nil, "the workflow's `PARAMETERS`, in the forms of -i; repeatable")
	flags.StringVar(&f.webhook, "webhook", "", "post to `URL` when a run of it fails")
}

// ifGiven returns nil for a flag that is not on the command line.
func ifGiven[T any](cmd *cobra.Command, name string, value *T) *T {
	if cmd.Flags().Changed(name) {
		return value
	}
	return nil
}

func (f *scheduleFlags) read(cmd *cobra.Command) (engine.ScheduleChange, error) {
	change := engine.ScheduleChange{
		Since: ifGiven(cmd, "since", &f.since), Until: ifGiven(cmd, "until", &f.until),
		Recurrence: ifGiven(cmd, "recurrence", &f.recurrence), Count: ifGiven(cmd, "count", &f.count),
		Weekdays: f.weekdays, RRule: ifGiven(cmd, "rrule", &f.rrule),
		Slip: ifGiven(cmd, "slip", &f.slip), StopOnFail: ifGiven(cmd, "stop-on-fail", &f.stopOnFail), Webhook: ifGiven(cmd, "webhook", &f.webhook),
	}
	if cmd.Flags().Changed("weekdays") && len(f.weekdays) == 0 {
		change.Weekdays = []string{""}
	}
	if f.zone != "" {
		change.Timezone = &f.zone
	}
	if len(f.parameters) == 0 {
		return change, nil
	}
	parameters, err := given.Read(f.parameters)
	change.Parameters, change.ParameterPairs = parameters.Values, parameters.Pairs
	return change, err
}

// localZone names this machine's time zone, which a server elsewhere must know by more than its present offset.
func localZone() (*string, error) {
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime") // a copy has no name
	}
	if _, inDatabase, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = inDatabase
	}
	name = strings.TrimPrefix(name, ":")
	if _, err := time.LoadLocation(name); err == nil && name != "" {
		return &name, nil
	}
	if abbreviation, _ := time.Now().Zone(); abbreviation == "UTC" {
		return &abbreviation, nil
	}
	return nil, errors.New("this machine's time zone has no name; give one with --tz, such as Europe/Paris")
}
