package timetable

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/teambition/rrule-go"
)

// series is a rule that has been read. Intervals shorter than a day are elapsed time, unless the rule names
// hours or minutes. All else is reckoned by the library on a clock without zones, and only then placed in one.
type series struct {
	option       rrule.ROption
	period       period
	zone         *time.Location
	since, until time.Time
	count        int
}

func (s series) isElapsed() bool {
	return s.period.unit > rrule.DAILY && len(s.option.Byhour)+len(s.option.Byminute) == 0
}

// check refuses the rules in which the library would look for an occurrence for ever.
func (s series) check() error {
	o := s.option
	if _, err := rrule.NewRRule(o); err != nil {
		return fmt.Errorf("the rrule is not valid: %w", err)
	}
	if o.Freq <= rrule.DAILY {
		return nil
	}
	if len(o.Bysetpos)+len(o.Bymonth)+len(o.Bymonthday)+len(o.Byyearday)+len(o.Byweekno)+len(o.Bysecond) > 0 ||
		o.Freq == rrule.SECONDLY && !s.isElapsed() {
		return errors.New("an hourly or minutely rrule takes only BYDAY, BYHOUR and BYMINUTE, and a secondly one only BYDAY; " +
			"for others, use FREQ=DAILY with BYHOUR and BYMINUTE")
	}
	if s.isElapsed() {
		return nil
	}
	allows := func(list []int, n int) bool { return len(list) == 0 || slices.Contains(list, n) }
	// Within as many steps as a week has units, the rule has been everywhere in the week that it will ever be.
	t, step := o.Dtstart, s.period.length()
	for range 7 * day / (period{1, o.Freq}).length() {
		if s.onWeekday(t) && allows(o.Byhour, t.Hour()) && (o.Freq == rrule.HOURLY || allows(o.Byminute, t.Minute())) {
			return nil
		}
		t = t.Add(step)
	}
	return errors.New("it would never run: its interval never meets the days and times that it names")
}

func (s series) onWeekday(t time.Time) bool {
	fromMonday := (int(t.Weekday()) + 6) % 7
	return len(s.option.Byweekday) == 0 || slices.ContainsFunc(s.option.Byweekday, func(w rrule.Weekday) bool { return w.Day() == fromMonday })
}

func (s series) after(moment time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		if moment.After(s.until) {
			return
		}
		candidates, latest := s.byClock, moment
		if s.isElapsed() {
			candidates = s.byElapsedTime
		}
		for t := range candidates(moment) {
			if t.After(s.until) {
				return
			}
			// When clocks go forward, two times of the rule can be one instant.
			if t.After(latest) && !t.Before(s.since) {
				if latest = t; !yield(t) {
					return
				}
			}
		}
	}
}

// advance moves start by whole periods to at most limit.
func (s series) advance(start, limit time.Time) time.Time {
	if step := s.period.length(); step > 0 && limit.After(start) {
		return start.Add(limit.Sub(start).Truncate(step))
	}
	return start
}

func (s series) byElapsedTime(moment time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for t, step := s.advance(s.since, moment), s.period.length(); !t.After(s.until); t = t.Add(step) {
			if s.onWeekday(t) && !yield(t) {
				return
			}
		}
	}
}

func (s series) byClock(moment time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		option := s.option
		// The margin covers a change of the clocks, and the period that the library begins midway.
		margin := day + s.period.length()
		option.Dtstart = s.advance(option.Dtstart, wall(moment.In(s.zone)).Add(-margin))
		rule, err := rrule.NewRRule(option)
		if err != nil {
			return // check has refused such a rule
		}
		next := rule.Iterator()
		for shown, ok := next(); ok; shown, ok = next() {
			if !yield(instant(shown, s.zone)) {
				return
			}
		}
	}
}
