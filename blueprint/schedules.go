package blueprint

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace/terrace/blueprint/yamltree"
)

const period = `\d+ ?(min(ute)?|h(our)?|d(ay)?|w(eek)?|mo(nth)?|y(ear)?)s?`

var (
	periodForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + period + `$`) })
	offsetForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\+` + period + ` ?)+$`) })
)

func (p *parser) checkSchedule(schedule item) {
	check := func(n *yamltree.Node, valid func(string) bool, what, hint string) {
		if n.Text() != "" && !valid(n.Text()) {
			p.errorf(n.Pos, hint, "%q is not %s", n.Text(), what)
		}
	}
	check(schedule.Get("recurrence"), periodForm().MatchString, "a period", "write a number and one of min, h, d, w, mo, y")
	for _, key := range []string{"since", "until"} {
		check(schedule.Get(key), isScheduleTime, "a time", "write HH:MM, YYYY-MM-DD HH:MM or an offset such as +1d+2h")
	}
	for _, day := range schedule.Get("weekdays").Items() {
		check(day, isWeekday, "a weekday", "write su, mo, tu, we, th, fr or sa")
	}
	parameters := schedule.get("workflow_parameters").term()
	p.refuseAttribute(parameters, "a schedule")
	for _, m := range parameters.members() {
		p.refuseAttribute(m.term, "a schedule")
	}
}

func isScheduleTime(text string) bool {
	return offsetForm().MatchString(text) || slices.ContainsFunc([]string{"15:4", "2006-1-2 15:4"}, func(layout string) bool {
		_, err := time.Parse(layout, text)
		return err == nil
	})
}

func isWeekday(text string) bool {
	return slices.ContainsFunc([]string{"su", "mo", "tu", "we", "th", "fr", "sa"}, func(day string) bool {
		return strings.HasSuffix(strings.ToLower(text), day)
	})
}
