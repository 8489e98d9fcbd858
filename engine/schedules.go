package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/store"
)

// WatchID names the schedule that is a deployment's drift watch.
const WatchID = store.WatchID

// Schedule is a deployment's standing order to run a workflow, or its drift watch.
type Schedule struct {
	ID             string       `json:"id"`
	DeploymentID   string       `json:"deployment_id"`
	WorkflowID     string       `json:"workflow_id"`
	CreatedAt      Time         `json:"created_at"`
	NextOccurrence Time         `json:"next_occurrence"`
	Since          Time         `json:"since"`
	Until          Time         `json:"until"`
	Timezone       string       `json:"timezone"`
	Rule           ScheduleRule `json:"rule"`
	// Recurrence repeats the rule's, or its rrule, for a table.
	Recurrence string `json:"recurrence"`
	Recurring  bool   `json:"recurring"`
	Slip       int    `json:"slip"`
	StopOnFail bool   `json:"stop_on_fail"`
	Enabled    bool   `json:"enabled"`
	// Declared is set if the schedule comes from the blueprint.
	Declared              bool               `json:"declared"`
	Repair                bool               `json:"repair"`
	ExecutionArguments    ExecutionArguments `json:"execution_arguments"`
	LatestExecution       Optional           `json:"latest_execution"`
	LatestExecutionStatus Optional           `json:"latest_execution_status"`
	// Note tells why the latest occurrence waits or did not run, or why the schedule stopped.
	Note         string   `json:"note"`
	Webhook      Optional `json:"webhook"`
	WebhookError string   `json:"webhook_error"`
	Ownership
	// ScheduleDetails is nil in a list.
	*ScheduleDetails
}

// ScheduleRule says how a [Schedule] repeats.
type ScheduleRule struct {
	Recurrence string   `json:"recurrence,omitempty"`
	Count      int      `json:"count,omitempty"`
	Weekdays   []string `json:"weekdays,omitempty"`
	RRule      string   `json:"rrule,omitempty"`
}

// ExecutionArguments are the options of a schedule's runs.
type ExecutionArguments struct {
	AllowCustomParameters bool `json:"allow_custom_parameters,omitempty"`
	DryRun                bool `json:"dry_run,omitempty"`
}

// ScheduleDetails is the rest of a [Schedule].
type ScheduleDetails struct {
	Parameters value.Value `json:"parameters"`
	// AllNextOccurrences holds the next [Upcoming] ones at most.
	AllNextOccurrences []Time `json:"all_next_occurrences"`
}

// Upcoming is how far [Engine.Schedule] looks ahead.
const Upcoming = 100

// ScheduleName names a schedule.
type ScheduleName struct{ DeploymentID, ID string }

// ScheduleQuery narrows a list of schedules. Since and Until keep those that are yet to run between the two.
type ScheduleQuery struct{ DeploymentID, Since, Until, Timezone string }

// Schedules lists schedules, watches included.
func (e *Engine) Schedules(query ScheduleQuery) ([]Schedule, error) {
	var since, until time.Time
	err := cmp.Or(e.checkDeploymentFilter(query.DeploymentID),
		timetable.ReadMoment(&since, "since", query.Since, query.Timezone, time.Now()),
		timetable.ReadMoment(&until, "until", query.Until, query.Timezone, time.Now()))
	if err != nil {
		return nil, err
	}
	entries, err := timetable.Read(e.store.Schedules(query.DeploymentID))
	schedules := []Schedule{}
	for _, entry := range entries {
		first := entry.NextAt
		if !first.IsZero() && first.Before(since) {
			first = entry.Rule.Next(since.Add(-time.Second))
		}
		if query.Since+query.Until == "" || !first.IsZero() && (until.IsZero() || !first.After(until)) {
			schedules = append(schedules, e.scheduleFrom(entry))
		}
	}
	return schedules, err
}

func (e *Engine) scheduleFrom(entry timetable.Entry) Schedule {
	rule := entry.Rule
	s := Schedule{
		ID: entry.ID, DeploymentID: entry.DeploymentID, WorkflowID: entry.Workflow, CreatedAt: Time(entry.CreatedAt),
		NextOccurrence: Time(entry.NextAt), Since: Time(rule.Since), Until: Time(rule.Until), Timezone: cmp.Or(rule.Timezone, "UTC"),
		Rule:       ScheduleRule{rule.Recurrence, rule.Count, rule.Weekdays, rule.RRule},
		Recurrence: cmp.Or(rule.Recurrence, rule.RRule), Recurring: rule.Recurs(),
		Slip: entry.Slip, StopOnFail: entry.StopOnFail, Enabled: !entry.Disabled, Declared: entry.IsDeclared(), Repair: entry.Repair,
		ExecutionArguments: ExecutionArguments{entry.AllowCustom, entry.DryRun},
		Note:               entry.Note, WebhookError: entry.WebhookError, Ownership: ownedBy(entry.CreatedBy),
	}
	if entry.Webhook != "" {
		s.Webhook = Optional(value.String(entry.Webhook).Sensitive().Masked().Text())
	}
	// An execution may be yet to begin, or have been collected.
	if status, err := e.store.ExecutionStatus(entry.ExecutionID); err == nil {
		s.LatestExecution, s.LatestExecutionStatus = Optional(entry.ExecutionID), Optional(status)
	}
	return s
}

func (e *Engine) entry(name ScheduleName) (timetable.Entry, error) {
	entry, err := timetable.Decode(e.store.Schedule(name.DeploymentID, name.ID))
	if !entry.Deleted && !store.IsNotFound(err) {
		return entry, err
	}
	if _, err := e.store.Deployment(name.DeploymentID); err != nil {
		return timetable.Entry{}, e.suggestDeployment(err)
	}
	return timetable.Entry{}, fmt.Errorf("%w on deployment %q", &store.NotFoundError{Kind: "schedule", ID: name.ID}, name.DeploymentID)
}

// Schedule returns one schedule in full.
func (e *Engine) Schedule(name ScheduleName, visibility Visibility) (Schedule, error) {
	entry, err := e.entry(name)
	if err != nil {
		return Schedule{}, err
	}
	show, err := e.viewer(name.DeploymentID, visibility)
	if err != nil {
		return Schedule{}, err
	}
	s, upcoming := e.scheduleFrom(entry), []Time{}
	if visibility == Revealed {
		s.Webhook = Optional(entry.Webhook)
	}
	if !entry.NextAt.IsZero() {
		upcoming = append(upcoming, Time(entry.NextAt))
		for t := range entry.Rule.After(entry.NextAt) {
			if upcoming = append(upcoming, Time(t)); len(upcoming) == Upcoming {
				break
			}
		}
	}
	s.ScheduleDetails = &ScheduleDetails{show(markPasswords(value.Merge(entry.Parameters.Values))), upcoming}
	return s, nil
}

// scheduleWarnings says, outside a server, what it takes for the schedules that a deployment has just got from its blueprint to run.
func (e *Engine) scheduleWarnings(s shift) Diagnostics {
	declared := s.Definition.Bound.Schedules
	isNew := func(id string) bool { return s.before == nil || s.before.Bound.Schedules.Raw().Get(id).IsNull() }
	if e.config.Serving || !slices.ContainsFunc(declared.Raw().Keys(), isNew) {
		return nil
	}
	const message = "the blueprint's schedules run only while `terrace server` does"
	return Diagnostics{s.Definition.Revision.Blueprint.Diagnose(declared.Pos(), "warning", message, "")}
}
