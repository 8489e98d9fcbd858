package timetable

import (
	"errors"
	"fmt"
	"time"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store"
)

// ParametersKey is where a declaration has its workflow's parameters.
const ParametersKey = "workflow_parameters"

// LongestSlip is a year, in minutes.
const LongestSlip = 366 * 24 * 60

// CheckSlip refuses a slip that is out of range.
func CheckSlip(minutes int) error {
	if minutes < 0 || minutes > LongestSlip {
		return fmt.Errorf("the slip must be from 0 to %d minutes", LongestSlip)
	}
	return nil
}

// CheckDeclaration returns why one of a blueprint's default_schedules could not be made.
func CheckDeclaration(id string, declaration value.Value, now time.Time) error {
	if id == store.WatchID {
		return errors.New("that name is kept for the deployment's drift watch")
	}
	return new(Entry).declare(declaration, now)
}

// Follow makes a deployment's schedules agree with its blueprint's default_schedules. What a person has done
// to one stands until its declaration changes, and a schedule that a person made is never touched.
func Follow(tx *store.Tx, deploymentID string, declared value.Value, now time.Time) error {
	entries, err := decode(tx.Schedules(deploymentID))
	if err != nil {
		return err
	}
	existing := map[string]Entry{}
	for _, e := range entries {
		existing[e.ID] = e
		if e.IsDeclared() && declared.Get(e.ID).IsNull() {
			if err := tx.DeleteSchedule(deploymentID, e.ID); err != nil {
				return err
			}
		}
	}
	for id, declaration := range declared.Entries() {
		e, found := existing[id]
		if found && (!e.IsDeclared() || e.Declaration.Equal(declaration)) {
			continue
		}
		e.DeploymentID, e.ID = deploymentID, id
		if err := e.declare(declaration, now); err != nil {
			return fmt.Errorf("schedule %q: %w", id, err)
		}
		if err := e.Save(tx); err != nil {
			return err
		}
	}
	return nil
}

func (e *Entry) declare(d value.Value, now time.Time) error {
	was := e.Declaration
	differs := func(keys ...string) bool {
		for _, key := range keys {
			if !was.Get(key).Equal(d.Get(key)) {
				return true
			}
		}
		return false
	}
	e.Declaration, e.Workflow, e.Parameters = d, d.Get("workflow").Text(), blueprint.Given{Values: d.Get(ParametersKey)}
	// Other inputs alone must undo nothing that a person has done.
	if was.Without(ParametersKey).Equal(d.Without(ParametersKey)) {
		return nil
	}
	arguments := d.Get("execution_arguments")
	e.AllowCustom, e.DryRun = arguments.Get("allow_custom_parameters").IsTrue(), arguments.Get("is_dry_run").IsTrue()
	e.StopOnFail = d.Get("stop_after_fail").IsTrue()
	e.Slip, _ = d.Get("slip").AsInt()
	if differs("default_enabled") {
		e.Disabled = d.Get("default_enabled").Equal(value.Bool(false))
	}
	e.Deleted = false
	rule := Rule{
		Since: e.Rule.Since, Until: e.Rule.Until,
		Timezone: d.Get("timezone").Text(), Recurrence: d.Get("recurrence").Text(), Weekdays: d.Get("weekdays").Texts(),
	}
	rule.Count, _ = d.Get("count").AsInt()
	// An offset, or a time of today, keeps the meaning that it had when it was written.
	for key, moment := range map[string]*time.Time{"since": &rule.Since, "until": &rule.Until} {
		if differs(key, "timezone") {
			if err := ReadMoment(moment, key, d.Get(key).Text(), rule.Timezone, now); err != nil {
				return err
			}
		}
	}
	return errors.Join(CheckSlip(e.Slip), e.Begin(rule, now))
}

// ReadMoment is [ParseMoment] for a named part of a rule, which the empty text clears.
func ReadMoment(into *time.Time, name, text, zone string, now time.Time) (err error) {
	if *into = (time.Time{}); text == "" {
		return nil
	}
	if *into, err = ParseMoment(text, zone, now); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
