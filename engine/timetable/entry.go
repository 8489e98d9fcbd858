// Package timetable says when schedules run, and keeps them in the store.
//
// It starts nothing, and reads no clock: whoever calls it says what time it is.
package timetable

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store"
)

const (
	// grace is how late any schedule may start, on top of its slip.
	grace      = time.Minute
	retryAfter = 5 * time.Minute
)

// Entry is a schedule.
type Entry struct {
	store.Schedule
	Details
}

// Details is the part of an entry that is stored encrypted.
type Details struct {
	Rule        Rule            `json:"rule"`
	Workflow    string          `json:"workflow"`
	Parameters  blueprint.Given `json:"parameters"`
	AllowCustom bool            `json:"allow_custom,omitempty"`
	DryRun      bool            `json:"dry_run,omitempty"`
	// Slip is how many minutes late an occurrence may still start.
	Slip       int    `json:"slip,omitempty"`
	StopOnFail bool   `json:"stop_on_fail,omitempty"`
	Repair     bool   `json:"repair,omitempty"`
	Webhook    string `json:"webhook,omitempty"`
	Disabled   bool   `json:"disabled,omitempty"`

	// Declaration is what the blueprint last said of the schedule, or null if a person made it.
	Declaration value.Value `json:"declaration"`
	// Deleted hides a declared schedule, which would otherwise come back with the next update.
	Deleted bool `json:"deleted,omitempty"`

	// Spent is the latest occurrence that was run or passed over.
	Spent time.Time `json:"spent,omitzero"`
	// Waiting is the occurrence that a server found in time, but had no room for.
	Waiting time.Time `json:"waiting,omitzero"`
	// ExecutionID is its latest execution.
	ExecutionID string `json:"execution_id,omitempty"`
	// Note tells why the latest occurrence waits or did not run, or why the schedule stopped.
	Note         string `json:"note,omitempty"`
	WebhookError string `json:"webhook_error,omitempty"`
	// Findings is what a watch has reported so far.
	Findings Findings `json:"findings,omitzero"`
}

// Findings is what a watch remembers from one check to the next.
type Findings struct {
	// Statuses holds each instance's status by its id.
	Statuses map[string]string `json:"statuses,omitempty"`
	Failing  bool              `json:"failing,omitempty"`
	// Uneventful is the latest check if it had no news, and so need not outlast the next.
	Uneventful string `json:"uneventful,omitempty"`
}

// Read decodes what the store has returned, leaving out what is deleted.
func Read(rows []store.Schedule, err error) ([]Entry, error) {
	entries, err := decode(rows, err)
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Deleted }), err
}

func decode(rows []store.Schedule, err error) ([]Entry, error) {
	entries := make([]Entry, len(rows))
	for at, row := range rows {
		if entries[at], err = Decode(row, err); err != nil {
			return nil, err
		}
	}
	return entries, err
}

// Decode is [Read] for one schedule, deleted or not.
func Decode(row store.Schedule, err error) (Entry, error) {
	e := Entry{Schedule: row}
	if err == nil {
		err = json.Unmarshal(row.Data, &e.Details)
	}
	return e, err
}

// Save stores the entry, unless it has changed since it was read: then the error is [store.ErrScheduleChanged].
func (e Entry) Save(tx *store.Tx) (err error) {
	if e.Data, err = json.Marshal(e.Details); err != nil {
		return err
	}
	if e.Disabled || e.Deleted {
		e.NextAt = time.Time{}
	}
	return tx.PutSchedule(e.Schedule)
}

// IsWatch reports whether the entry is its deployment's drift watch.
func (e Entry) IsWatch() bool { return e.ID == store.WatchID }

// IsDeclared reports whether the entry comes from the blueprint.
func (e Entry) IsDeclared() bool { return !e.Declaration.IsNull() }

// Begin gives the entry a rule. An occurrence that has only just passed still counts, unless it is spent.
func (e *Entry) Begin(rule Rule, now time.Time) error {
	if err := rule.Settle(); err != nil {
		return err
	}
	e.Rule, e.NextAt = rule, rule.Next(later(e.Spent, now.Add(-grace)))
	return nil
}

// IsWaiting reports whether the entry's next occurrence waits for room.
func (e Entry) IsWaiting() bool { return !e.Waiting.IsZero() && e.Waiting.Equal(e.NextAt) }

// Advance moves a due entry past now, and returns the latest occurrence that this passes. However many were
// missed, at most that one is to run: it is timely if the slip allows it. A watch is never too late, nor one that has waited.
func (e *Entry) Advance(now time.Time) (occurrence time.Time, timely bool) {
	patient := e.IsWatch() || e.IsWaiting()
	earliest := now.Add(-grace - time.Duration(e.Slip)*time.Minute)
	occurrence = e.NextAt
	e.NextAt = time.Time{}
	for t := range e.Rule.After(later(occurrence, earliest)) {
		if t.After(now) {
			e.NextAt = t
			break
		}
		occurrence = t
	}
	e.Spent = occurrence
	return occurrence, patient || occurrence.After(earliest)
}

// RetrySoon has a watch that got no turn try again before long, however long its interval is.
func (e *Entry) RetrySoon(now time.Time) {
	if soon := now.Add(retryAfter).Truncate(time.Second); e.IsWatch() && soon.Before(e.NextAt) {
		e.NextAt = soon
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
