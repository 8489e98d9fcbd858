package timetable

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that every server of a store reads a zone's name, whatever its host has

	"github.com/teambition/rrule-go"
)

// period is a number of units, such as "2 weeks".
type period struct {
	count int
	unit  rrule.Frequency
}

var periodForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{1,5}) ?(?:(s|secs?|seconds?)|(m|mins?|minutes?)|(h|hours?)|(d|days?)|(w|wk|weeks?)|(mo|months?)|(y|years?))$`)
})

func parsePeriod(text string) (period, error) {
	match := periodForm().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	for at, unit := range []rrule.Frequency{rrule.SECONDLY, rrule.MINUTELY, rrule.HOURLY, rrule.DAILY, rrule.WEEKLY, rrule.MONTHLY, rrule.YEARLY} {
		if match != nil && match[at+2] != "" {
			count, err := strconv.Atoi(match[1])
			return period{count, unit}, err
		}
	}
	return period{}, fmt.Errorf("%q is not a period; write a number and one of s, min, h, d, w, mo, y", text)
}

// length is how far a period moves a clock that is never put forward or back. Months and years have none.
func (p period) length() time.Duration {
	return time.Duration(p.count) * map[rrule.Frequency]time.Duration{
		rrule.SECONDLY: time.Second, rrule.MINUTELY: time.Minute, rrule.HOURLY: time.Hour, rrule.DAILY: day, rrule.WEEKLY: 7 * day,
	}[p.unit]
}

// isLong reports whether a period is too long to compute with.
func (p period) isLong() bool {
	return p.count > map[rrule.Frequency]int{
		rrule.SECONDLY: 99999, rrule.MINUTELY: 99999, rrule.HOURLY: 99999, rrule.DAILY: 3660, rrule.WEEKLY: 522, rrule.MONTHLY: 120, rrule.YEARLY: 10,
	}[p.unit]
}

// addTo keeps the time of day over days and longer units, and stays within a shorter month.
func (p period) addTo(t time.Time) time.Time {
	if p.unit > rrule.DAILY {
		return t.Add(p.length())
	}
	from := wall(t)
	if p.unit > rrule.MONTHLY {
		return instant(from.Add(p.length()), t.Location())
	}
	months := p.count
	if p.unit == rrule.YEARLY {
		months *= 12
	}
	to := from.AddDate(0, months, 0)
	if to.Day() != from.Day() {
		to = to.AddDate(0, 0, -to.Day())
	}
	return instant(to, t.Location())
}

const day = 24 * time.Hour

// wall returns what a clock in t's zone shows, as a time in UTC.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant is the reverse of wall. As in RFC 5545, a time that the clock shows twice is the first, and one
// that it jumps over is read with the offset from before the jump; [time.Date] promises neither.
func instant(shown time.Time, zone *time.Location) time.Time {
	withOffsetAt := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return shown.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before, after := withOffsetAt(shown.Add(-day)), withOffsetAt(shown.Add(day))
	if !wall(before).Equal(shown) && wall(after).Equal(shown) {
		return after
	}
	return before
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%q is not a time zone; use a name of the tz database, such as Europe/Paris or UTC", name)
	}
	return zone, nil
}

// ParseMoment reads a date and time in a zone ("" is UTC), a time of today, or an offset from now such as +1d+2h.
func ParseMoment(text, zoneName string, now time.Time) (time.Time, error) {
	zone, err := loadZone(zoneName)
	if err != nil {
		return time.Time{}, err
	}
	text, now = strings.TrimSpace(text), now.In(zone).Truncate(time.Second)
	if offsets, ok := strings.CutPrefix(text, "+"); ok {
		return addOffsets(now, offsets)
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.Truncate(time.Second), nil
	}
	for _, whole := range []string{text, now.Format(time.DateOnly) + " " + text} {
		for _, layout := range []string{"2006-1-2 15:4", "2006-1-2 15:4:5", "2006-1-2T15:4:5"} {
			if t, err := time.Parse(layout, whole); err == nil {
				return instant(t.Truncate(time.Second), zone), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write HH:MM, YYYY-MM-DD HH:MM or an offset such as +1d+2h", text)
}

func addOffsets(t time.Time, offsets string) (time.Time, error) {
	for offset := range strings.SplitSeq(offsets, "+") {
		p, err := parsePeriod(offset)
		if err != nil {
			return t, err
		}
		if p.isLong() {
			return t, fmt.Errorf("the offset +%s is over ten years; write a date", offset)
		}
		t = p.addTo(t)
	}
	return t, nil
}
