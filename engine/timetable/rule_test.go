package timetable

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teambition/rrule-go"

	"github.com/terrace/terrace/blueprint/value"
)

func moment(t *testing.T, text, zone string) time.Time {
	t.Helper()
	parsed, err := ParseMoment(text, zone, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func first(count int, rule Rule, after time.Time) (found []time.Time) {
	for t := range rule.After(after) {
		if found = append(found, t); len(found) == count {
			break
		}
	}
	return found
}

func TestOccurrences(t *testing.T) {
	const york = "America/New_York"
	for name, c := range map[string]struct {
		since string
		rule  Rule
		want  string
	}{
		"once":                     {"2027-01-01 09:00", Rule{}, "01-01 09:00Z"},
		"a count":                  {"2027-01-01 09:00", Rule{Recurrence: "2 weeks", Count: 2}, "01-01 09:00Z, 01-15 09:00Z"},
		"a count of weekdays":      {"2027-01-01 09:00", Rule{Recurrence: "12h", Count: 3, Weekdays: []string{"SU"}}, "01-03 09:00Z, 01-03 21:00Z, 01-10 09:00Z"},
		"month ends":               {"2028-01-31 09:00", Rule{Recurrence: "1mo"}, "01-31 09:00Z, 02-29 09:00Z, 03-31 09:00Z, 04-30 09:00Z"},
		"a leap day":               {"2028-02-29 09:00", Rule{Recurrence: "1y", Count: 2}, "02-29 09:00Z, 02-28 09:00Z"},
		"an rrule's month ends":    {"2027-01-31 09:00", Rule{RRule: "RRULE:FREQ=MONTHLY;COUNT=3"}, "01-31 09:00Z, 03-31 09:00Z, 05-31 09:00Z"},
		"weekdays of a month":      {"2027-01-01 09:00", Rule{Recurrence: "1 month", Weekdays: []string{"1su", " l-fr"}}, "01-03 09:00Z, 01-29 09:00Z, 02-07 09:00Z, 02-26 09:00Z"},
		"a time that is jumped":    {"2027-03-13 02:30", Rule{Timezone: york, Recurrence: "1d", Count: 3}, "03-13 02:30-05, 03-14 03:30-04, 03-15 02:30-04"},
		"a time that comes twice":  {"2027-11-06 01:30", Rule{Timezone: york, Recurrence: "1d", Count: 3}, "11-06 01:30-04, 11-07 01:30-04, 11-08 01:30-05"},
		"the same east of UTC":     {"2027-10-30 02:30", Rule{Timezone: "Europe/Paris", Recurrence: "1d", Count: 3}, "10-30 02:30+02, 10-31 02:30+02, 11-01 02:30+01"},
		"hours are elapsed time":   {"2027-11-07 00:30", Rule{Timezone: york, Recurrence: "1h"}, "11-07 00:30-04, 11-07 01:30-04, 11-07 01:30-05, 11-07 02:30-05"},
		"named hours are the zone": {"2027-03-14 00:00", Rule{Timezone: york, RRule: "freq=hourly;byhour=1,2,3;"}, "03-14 01:00-05, 03-14 03:00-04, 03-15 01:00-04, 03-15 02:00-04"},
		"an rrule's end":           {"2027-01-01 09:00", Rule{RRule: "FREQ=DAILY;UNTIL=20270102T090000Z"}, "01-01 09:00Z, 01-02 09:00Z"},
	} {
		c.rule.Since = moment(t, c.since, c.rule.Timezone)
		if err := c.rule.Settle(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, occurrence := range first(4, c.rule, c.rule.Since.Add(-time.Hour)) {
			got = append(got, occurrence.Format("01-02 15:04Z07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestRefusedRules(t *testing.T) {
	friday := moment(t, "2027-01-01 09:00", "")
	for _, c := range []struct {
		rule Rule
		want string
	}{
		{Rule{Recurrence: "29s"}, "shortest interval"},
		{Rule{Recurrence: "0d"}, "is zero"},
		{Rule{Recurrence: "1.5h"}, "not a period"},
		{Rule{Recurrence: "99999w"}, "too long"},
		{Rule{Count: 2}, "needs a recurrence"},
		{Rule{Recurrence: "1d", Count: -1}, "the count must"},
		{Rule{Recurrence: "1d", Weekdays: []string{"monday"}}, "not a weekday"},
		{Rule{Recurrence: "1w", Weekdays: []string{"2mo"}}, "in months"},
		{Rule{Timezone: "Local"}, "not a time zone"},
		{Rule{RRule: "FREQ=DAILY", Count: 1}, "goes with none"},
		{Rule{RRule: "daily"}, "not a rule"},
		{Rule{RRule: "FREQ=DAILY;BYHOUR=24"}, "not valid"},
		{Rule{RRule: "FREQ=DAILY;BYSECOND=1,2"}, "shortest interval"},
		// The library would not come back from these.
		{Rule{RRule: "FREQ=HOURLY;INTERVAL=2;BYHOUR=10"}, "never"},
		{Rule{RRule: "FREQ=MINUTELY;INTERVAL=7;BYHOUR=9;BYMINUTE=0;BYDAY=MO"}, "never"},
		{Rule{RRule: "FREQ=MINUTELY;BYSETPOS=2"}, "takes only"},
	} {
		c.rule.Since = friday
		if err := c.rule.Settle(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.rule, err, c.want)
		}
	}
}

// A blueprint that was applied once must not be refused later, only because time has passed.
func TestADeclarationIsSoundOnAnyDay(t *testing.T) {
	for _, text := range []string{
		`{"since": "+4h", "until": "2027-01-03 00:00", "recurrence": "1d"}`,
		`{"since": "09:00", "recurrence": "168h", "weekdays": ["mo"]}`,
	} {
		declaration, err := value.ParseJSON([]byte(text))
		for days := 0; days < 7 && err == nil; days++ {
			err = CheckDeclaration("any", declaration, moment(t, "2027-01-01 09:00", "").AddDate(0, 0, days))
		}
		if err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestMoments(t *testing.T) {
	now := moment(t, "2027-01-31T23:30:10Z", "")
	for _, c := range []struct{ text, zone, want string }{
		{"9:05", "", "2027-01-31T09:05:00Z"},
		{"09:05", "Asia/Tokyo", "2027-02-01T00:05:00Z"},
		{" 2027-7-1 12:00 ", "Europe/Paris", "2027-07-01T10:00:00Z"},
		{"2027-07-01T12:00:00.123456", "", "2027-07-01T12:00:00Z"},
		{"+1day +10min", "", "2027-02-01T23:40:10Z"},
		{"+1mo", "", "2027-02-28T23:30:10Z"},
		{"+6 weeks", "America/New_York", "2027-03-14T22:30:10Z"},
		{"2027-02-30 12:00", "", "error"},
		{"+1", "", "error"},
		{"+99999w", "", "error"},
	} {
		parsed, err := ParseMoment(c.text, c.zone, now)
		if got := parsed.UTC().Format(time.RFC3339); (err != nil) != (c.want == "error") || err == nil && got != c.want {
			t.Errorf("%q: got %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func randomRule(random *rand.Rand) Rule {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	rule := Rule{
		Since:    time.Unix(1_800_000_000+random.Int64N(400*24*60)*60, 0),
		Timezone: pick("", "America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"),
	}
	if interval := 1 + random.IntN(9); random.IntN(2) == 0 {
		rule.RRule = fmt.Sprintf("INTERVAL=%d;FREQ=%s", interval, pick("HOURLY;BYMINUTE=0,30", "MINUTELY;BYHOUR=1,2,3", "DAILY;BYHOUR=0,2",
			"WEEKLY;BYDAY=MO,WE,SU;BYSETPOS=2", "WEEKLY;WKST=SU;BYDAY=SU,TU", "MONTHLY;BYMONTHDAY=-1", "YEARLY;BYMONTH=3,10;BYDAY=-1SU"))
	} else {
		rule.Recurrence, rule.Count = fmt.Sprint(interval, pick("0min", "h", "d", "w", "mo", "y")), random.IntN(3)*100
		if random.IntN(3) == 0 {
			rule.Weekdays = []string{pick("mo", "sa", "su"), "we"}
		}
	}
	return rule
}

// A server asks afresh at each firing, from wherever it has got to.
func TestAnyMomentContinuesTheSameSeries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		rule := randomRule(random)
		if err := rule.Settle(); err != nil {
			t.Fatalf("%+v: %v", rule, err)
		}
		whole := first(400, rule, rule.Since.Add(-time.Second))
		if rule.Count > 0 && len(whole) > rule.Count {
			t.Fatalf("%+v: %d occurrences", rule, len(whole))
		}
		for at := 1; at < len(whole); at += 1 + random.IntN(40) {
			gap := whole[at].Sub(whole[at-1])
			if gap <= 0 || whole[at-1].Before(rule.Since) {
				t.Fatalf("%+v: %s follows %s", rule, whole[at], whole[at-1])
			}
			for _, from := range []time.Time{whole[at-1], whole[at-1].Add(time.Duration(random.Int64N(int64(gap))))} {
				if next := rule.Next(from); !next.Equal(whole[at]) {
					t.Fatalf("%+v: after %s got %s, want %s", rule, from, next, whole[at])
				}
			}
		}
	}
}

func TestRulesInUTCAgreeWithThePlainLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		rule := randomRule(random)
		if rule.Timezone = ""; rule.RRule == "" {
			rule = Rule{Since: rule.Since, RRule: fmt.Sprintf("FREQ=MINUTELY;INTERVAL=%d;BYDAY=TU,SA", 1+random.IntN(600))}
		}
		rule.RRule += ";COUNT=15"
		plain, err := rrule.StrToRRule(rule.RRule)
		if err != nil || rule.Settle() != nil {
			t.Fatalf("%+v is refused", rule)
		}
		plain.DTStart(rule.Since.UTC())
		if got, want := first(99, rule, time.Unix(0, 0)), plain.All(); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%+v: got %v, want %v", rule, got, want)
		}
	}
}

func TestAnOldScheduleCostsWhatANewOneDoes(t *testing.T) {
	for _, rule := range []Rule{{Recurrence: "30s"}, {RRule: "FREQ=MINUTELY;BYHOUR=3"}, {Recurrence: "1d"}} {
		rule.Since = moment(t, "2027-01-01 09:00", "")
		s, err := rule.series()
		if err != nil {
			t.Fatal(err)
		}
		candidates, now, looked := s.byClock, rule.Since.AddDate(50, 0, 0), 0
		if s.isElapsed() {
			candidates = s.byElapsedTime
		}
		for candidate := range candidates(now) {
			if looked++; candidate.After(now) {
				break
			}
			if looked > 200 {
				t.Fatalf("%+v is walked from its beginning", rule)
			}
		}
	}
}

func TestMissedTimes(t *testing.T) {
	nine := moment(t, "2027-01-01 09:00", "")
	for name, c := range map[string]struct {
		id         string
		slip       int
		late       time.Duration
		timely     bool
		occurrence time.Duration
	}{
		"on time":                   {late: time.Second, timely: true},
		"too late":                  {late: 2 * time.Minute},
		"within its slip":           {slip: 5, late: 5 * time.Minute, timely: true},
		"days missed":               {late: 50*time.Hour + 30*time.Minute},
		"only the latest of many":   {slip: 600, late: 50*time.Hour + 30*time.Minute, timely: true, occurrence: 50 * time.Hour},
		"back in time for a later":  {late: 50*time.Hour + time.Second, timely: true, occurrence: 50 * time.Hour},
		"a watch is never too late": {id: "watch", late: 30 * time.Minute, timely: true},
	} {
		var e Entry
		if e.ID, e.Slip = c.id, c.slip; e.Begin(Rule{Since: nine, Recurrence: "1h"}, nine) != nil {
			t.Fatal("the rule is refused")
		}
		now := nine.Add(c.late)
		occurrence, timely := e.Advance(now)
		if timely != c.timely || !occurrence.Equal(nine.Add(c.occurrence)) || !e.NextAt.Equal(now.Truncate(time.Hour).Add(time.Hour)) {
			t.Errorf("%s: got %s, timely %t, and next %s", name, occurrence, timely, e.NextAt)
		}
		if err := e.Begin(e.Rule, now); err != nil || !e.NextAt.After(now) {
			t.Errorf("%s: an update brings back %s (%v)", name, e.NextAt, err)
		}
	}
}
