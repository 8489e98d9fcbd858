package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/store"
)

// ScheduleChange describes a new schedule, or what is to differ in one. A nil field is left alone, and an empty one is cleared.
type ScheduleChange struct {
	WorkflowID *string     `json:"workflow_id,omitempty"`
	Parameters value.Value `json:"parameters,omitzero"`
	// ParameterPairs names the parameters that came as NAME=TEXT, to be read by their declared type.
	ParameterPairs     []string            `json:"parameter_pairs,omitempty"`
	ExecutionArguments *ExecutionArguments `json:"execution_arguments,omitempty"`
	Since              *string             `json:"since,omitempty"`
	Until              *string             `json:"until,omitempty"`
	Timezone           *string             `json:"timezone,omitempty"`
	Recurrence         *string             `json:"recurrence,omitempty"`
	Count              *int                `json:"count,omitempty"`
	RRule              *string             `json:"rrule,omitempty"`
	Slip               *int                `json:"slip,omitempty"`
	StopOnFail         *bool               `json:"stop_on_fail,omitempty"`
	Enabled            *bool               `json:"enabled,omitempty"`
	Webhook            *string             `json:"webhook,omitempty"`
	// Weekdays is cleared by a list of the empty text, since Cloudify's client sends an empty list for no change.
	Weekdays []string `json:"weekdays,omitempty"`
}

// Watch describes a deployment's drift watch.
type Watch struct {
	// Every is a period, such as 30s or 1h.
	Every   string `json:"every"`
	Repair  bool   `json:"repair,omitempty"`
	Webhook string `json:"webhook,omitempty"`
}

// CreateSchedule adds a schedule, which runs only while a server does.
func (e *Engine) CreateSchedule(name ScheduleName, change ScheduleChange) (Schedule, error) {
	switch err := deploy.CheckID("schedule", name.ID); {
	case err != nil:
		return Schedule{}, err
	case name.ID == WatchID:
		return Schedule{}, fmt.Errorf("the name %q is kept for the deployment's drift watch; choose another", WatchID)
	case change.WorkflowID == nil:
		return Schedule{}, errors.New("a schedule needs a workflow")
	}
	return e.putSchedule(name, func(entry *timetable.Entry) error {
		if entry.Version != "" && !entry.Deleted {
			return &ExistsError{"schedule", name.ID, "update it, or choose another name with --schedule-name"}
		}
		entry.Details = timetable.Details{}
		return e.changeEntry(entry, change)
	})
}

// UpdateSchedule changes a schedule or a watch.
func (e *Engine) UpdateSchedule(name ScheduleName, change ScheduleChange) (Schedule, error) {
	if err := e.updateEntry(name, func(entry *timetable.Entry) error { return e.changeEntry(entry, change) }); err != nil {
		return Schedule{}, err
	}
	return e.Schedule(name, Masked)
}

// DeleteSchedule removes a schedule or a watch. A run that it has started goes on.
func (e *Engine) DeleteSchedule(name ScheduleName) error {
	entry, err := e.entry(name)
	switch {
	case err != nil:
		return err
	case entry.IsDeclared():
		return e.updateEntry(name, func(entry *timetable.Entry) error {
			entry.Deleted = true
			return nil
		})
	}
	return e.store.Write(func(tx *store.Tx) error { return tx.DeleteSchedule(name.DeploymentID, name.ID) })
}

// Watch sets a deployment's drift watch, whose first check is due at once. One that it replaces passes on what it has reported.
func (e *Engine) Watch(deploymentID string, watch Watch) (Schedule, error) {
	if watch.Every == "" {
		return Schedule{}, errors.New("a watch needs an interval, such as 30s or 1h")
	}
	return e.putSchedule(ScheduleName{deploymentID, WatchID}, func(entry *timetable.Entry) error {
		entry.Details = timetable.Details{Workflow: driftWorkflow, Repair: watch.Repair, ExecutionID: entry.ExecutionID, Findings: entry.Findings}
		now := time.Now()
		return cmp.Or(setWebhook(entry, watch.Webhook), entry.Begin(timetable.Rule{Since: now.Truncate(time.Second), Recurrence: watch.Every}, now))
	})
}

// putSchedule makes the caller the author of an entry, which need not exist.
func (e *Engine) putSchedule(name ScheduleName, fill func(*timetable.Entry) error) (Schedule, error) {
	if _, err := e.store.Deployment(name.DeploymentID); err != nil {
		return Schedule{}, e.suggestDeployment(err)
	}
	err := untilUnchanged(func() error {
		row, err := e.store.Schedule(name.DeploymentID, name.ID)
		entry := timetable.Entry{Schedule: store.Schedule{DeploymentID: name.DeploymentID, ID: name.ID}}
		if !store.IsNotFound(err) {
			if entry, err = timetable.Decode(row, err); err != nil {
				return err
			}
		}
		if err := fill(&entry); err != nil {
			return err
		}
		entry.CreatedBy = e.store.Author()
		return e.store.Write(entry.Save)
	})
	if err != nil {
		return Schedule{}, err
	}
	return e.Schedule(name, Masked)
}

func (e *Engine) updateEntry(name ScheduleName, change func(*timetable.Entry) error) error {
	return untilUnchanged(func() error {
		entry, err := e.entry(name)
		if err != nil {
			return err
		}
		if err := change(&entry); err != nil {
			return err
		}
		return e.store.Write(entry.Save)
	})
}

// untilUnchanged repeats a reading and writing that another writer came between. Each repeat means that one got through.
func untilUnchanged(attempt func() error) error {
	for {
		if err := attempt(); !errors.Is(err, store.ErrScheduleChanged) {
			return err
		}
	}
}

// assign copies what is given, and reports whether anything was.
func assign[T any](into, given *T) bool {
	if given != nil {
		*into = *given
	}
	return given != nil
}

func (e *Engine) changeEntry(entry *timetable.Entry, c ScheduleChange) error {
	assign(&entry.Slip, c.Slip)
	assign(&entry.StopOnFail, c.StopOnFail)
	if c.Webhook != nil {
		if err := setWebhook(entry, *c.Webhook); err != nil {
			return err
		}
	}
	now := time.Now()
	if c.Enabled != nil && *c.Enabled == entry.Disabled {
		// What fell in the time that it was disabled is not made up for.
		entry.Disabled, entry.Note, entry.NextAt = !*c.Enabled, "", entry.Rule.Next(now)
	}
	return cmp.Or(timetable.CheckSlip(entry.Slip), e.changeWork(entry, c), changeRule(entry, c, now))
}

func (e *Engine) changeWork(entry *timetable.Entry, c ScheduleChange) error {
	switch {
	case c.WorkflowID == nil && c.Parameters.IsNull() && c.ExecutionArguments == nil:
		return nil
	case entry.IsWatch():
		return errors.New("a watch only checks for drift; change it with: terrace deployments watch")
	case entry.IsDeclared():
		return errors.New("the blueprint says what this schedule runs; change it there")
	case !c.Parameters.IsNull() && c.Parameters.Kind() != value.KindMap:
		return errors.New("the parameters must be a map")
	}
	// Its runs must not be recorded under someone who never asked for them.
	entry.CreatedBy = e.store.Author()
	assign(&entry.Workflow, c.WorkflowID)
	if !c.Parameters.IsNull() {
		entry.Parameters = Given{Values: c.Parameters, Pairs: c.ParameterPairs}
	}
	if arguments := c.ExecutionArguments; arguments != nil {
		entry.AllowCustom, entry.DryRun = arguments.AllowCustomParameters, arguments.DryRun
	}
	_, err := e.scheduledOrder(*entry)
	return err
}

func changeRule(entry *timetable.Entry, c ScheduleChange, now time.Time) error {
	rule := entry.Rule
	// Either way of saying how it repeats replaces the other.
	if c.RRule != nil && *c.RRule != "" {
		rule.Recurrence, rule.Count, rule.Weekdays = "", 0, nil
	} else if c.Recurrence != nil {
		rule.RRule = ""
	}
	if len(c.Weekdays) > 0 {
		rule.Weekdays = slices.DeleteFunc(slices.Clone(c.Weekdays), func(day string) bool { return day == "" })
	}
	changed := cmp.Or(assign(&rule.Timezone, c.Timezone), assign(&rule.Recurrence, c.Recurrence), assign(&rule.Count, c.Count),
		assign(&rule.RRule, c.RRule), len(c.Weekdays) > 0, c.Since != nil, c.Until != nil)
	read := func(into *time.Time, name string, text *string) error {
		if text == nil {
			return nil
		}
		return timetable.ReadMoment(into, name, *text, rule.Timezone, now)
	}
	switch err := cmp.Or(read(&rule.Since, "since", c.Since), read(&rule.Until, "until", c.Until)); {
	case err != nil:
		return err
	case rule.Since.IsZero():
		return errors.New("a schedule needs since, the earliest time at which it may run")
	case !changed:
		return nil
	}
	if err := entry.Begin(rule, now); err != nil {
		return err
	}
	if entry.NextAt.IsZero() {
		return errors.New("it would never run: no time that it names is still to come")
	}
	return nil
}

// setWebhook does not repeat a URL that it refuses, which may still be a secret.
func setWebhook(entry *timetable.Entry, address string) error {
	entry.Webhook, entry.WebhookError = strings.TrimSpace(address), ""
	parsed, err := url.Parse(entry.Webhook)
	if address != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "") {
		return errors.New("the webhook must be a URL that starts with https:// or http://")
	}
	return nil
}
