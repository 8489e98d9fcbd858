package timetable

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

// The limits of a rule.
const (
	ShortestInterval = 30 * time.Second
	largestCount     = 100_000
	firstYear        = 1970
	lastYear         = 2200
)

// Rule says when a schedule runs. It is a stored format.
type Rule struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"`
	// Timezone is the zone whose days and times of day the rule means; "" is UTC.
	Timezone string `json:"timezone,omitempty"`
	// Recurrence is a period such as "2 weeks". With neither it nor RRule, the rule has one occurrence.
	Recurrence string   `json:"recurrence,omitempty"`
	Count      int      `json:"count,omitempty"`
	Weekdays   []string `json:"weekdays,omitempty"`
	RRule      string   `json:"rrule,omitempty"`
	// Last is the last occurrence that a count allows, so that nothing is counted twice. [Rule.Settle] sets it.
	Last time.Time `json:"last,omitzero"`
}

// Settle checks a rule, and readies it for [Rule.After].
func (r *Rule) Settle() error {
	r.Last = time.Time{}
	s, err := r.series()
	if err != nil {
		return err
	}
	var previous time.Time
	var seen int
	const sample = 200
	for t := range s.after(s.since.Add(-time.Second)) {
		if seen > 0 && t.Sub(previous) < ShortestInterval {
			return fmt.Errorf("it would run twice within %s, which is the shortest interval", ShortestInterval)
		}
		if previous, seen = t, seen+1; seen == s.count {
			r.Last = t.UTC()
			break
		}
		if s.count == 0 && seen == sample {
			break
		}
	}
	return nil
}

// After yields a settled rule's occurrences after a moment, in order. Its cost does not grow with the schedule's age.
func (r Rule) After(moment time.Time) iter.Seq[time.Time] {
	s, err := r.series()
	if err != nil {
		return func(func(time.Time) bool) {} // Settle has refused such a rule
	}
	return s.after(moment)
}

// Next returns the first occurrence after a moment, or the zero time.
func (r Rule) Next(moment time.Time) time.Time {
	for t := range r.After(moment) {
		return t
	}
	return time.Time{}
}

// Recurs reports whether the rule may have more than one occurrence.
func (r Rule) Recurs() bool { return r.Count != 1 && r.Recurrence+r.RRule != "" }

func (r Rule) series() (s series, err error) {
	if s.zone, err = loadZone(r.Timezone); err != nil {
		return s, err
	}
	option, err := r.option(s.zone)
	if err != nil {
		return s, err
	}
	s.since, s.count, s.until = r.Since.In(s.zone), option.Count, time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, end := range []time.Time{r.Until, r.Last, option.Until} {
		if !end.IsZero() && end.Before(s.until) {
			s.until = end
		}
	}
	option.Count, option.Until, option.Dtstart = 0, time.Time{}, wall(s.since)
	s.option, s.period = *option, period{max(option.Interval, 1), option.Freq}
	switch {
	case r.Since.Year() < firstYear || r.Since.Year() > lastYear:
		return s, fmt.Errorf("since must be in the years %d to %d", firstYear, lastYear)
	case s.count < 0 || s.count > largestCount:
		return s, fmt.Errorf("the count must be from 1 to %d; for more, give until instead", largestCount)
	case s.period.isLong():
		return s, errors.New("the interval is too long; the longest is ten years")
	}
	return s, s.check()
}

func (r Rule) option(zone *time.Location) (*rrule.ROption, error) {
	switch {
	case r.RRule != "" && (r.Recurrence != "" || r.Count != 0 || len(r.Weekdays) > 0):
		return nil, errors.New("an rrule goes with none of recurrence, count and weekdays")
	case r.RRule != "":
		return parseRRule(r.RRule, zone)
	case r.Recurrence == "" && r.Count != 0 && r.Count != 1:
		return nil, errors.New("a count other than 1 needs a recurrence")
	case r.Recurrence == "" && r.Count == 0 && len(r.Weekdays) > 0:
		return nil, errors.New("weekdays need a recurrence, such as 1d")
	case r.Recurrence == "":
		r.Recurrence, r.Count = "1d", 1
	}
	p, err := parsePeriod(r.Recurrence)
	if err != nil {
		return nil, err
	}
	if p.count == 0 {
		return nil, fmt.Errorf("the recurrence is zero; the shortest is %s", ShortestInterval)
	}
	option := &rrule.ROption{Freq: p.unit, Interval: p.count, Count: r.Count}
	for _, text := range r.Weekdays {
		weekday, err := parseWeekday(text)
		if err != nil {
			return nil, err
		}
		if weekday.N() != 0 && p.unit != rrule.MONTHLY {
			return nil, fmt.Errorf("the weekday %q needs a recurrence in months", text)
		}
		option.Byweekday = append(option.Byweekday, weekday)
	}
	if p.unit <= rrule.MONTHLY && len(r.Weekdays) == 0 {
		keepMonthEnd(option, r.Since.In(zone))
	}
	return option, nil
}

// keepMonthEnd has a month that lacks the day take its last one, where RFC 5545 would pass over the month.
func keepMonthEnd(option *rrule.ROption, since time.Time) {
	for date := min(since.Day(), 28); date <= since.Day(); date++ {
		option.Bymonthday = append(option.Bymonthday, date)
	}
	if option.Bysetpos = []int{-1}; option.Freq == rrule.YEARLY {
		option.Bymonth = []int{int(since.Month())}
	}
}

func parseRRule(text string, zone *time.Location) (*rrule.ROption, error) {
	option, err := rrule.StrToROptionInLocation(strings.TrimRight(strings.ToUpper(text), "; \r\n"), zone)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q is not a rule such as RRULE:FREQ=DAILY;INTERVAL=3: %w", text, err)
	case !option.Dtstart.IsZero():
		return nil, errors.New("the rrule has a DTSTART; give that time as since")
	case len(option.Byeaster) > 0:
		return nil, errors.New("the rrule has BYEASTER, which is not part of RFC 5545")
	}
	return option, nil
}

func parseWeekday(text string) (rrule.Weekday, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	for at, name := range []string{"mo", "tu", "we", "th", "fr", "sa", "su"} {
		prefix, ok := strings.CutSuffix(lower, name)
		if nth := slices.Index([]string{"l-", "", "1", "2", "3", "4"}, prefix); ok && nth >= 0 {
			return []rrule.Weekday{rrule.MO, rrule.TU, rrule.WE, rrule.TH, rrule.FR, rrule.SA, rrule.SU}[at].Nth(nth - 1), nil
		}
	}
	return rrule.Weekday{}, fmt.Errorf("%q is not a weekday; write su, mo, tu, we, th, fr or sa, after 1 to 4 or l- for one of a month", text)
}
