package blueprint

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

func (p *parser) outputs(section string) []*Output {
	return mapped(p.section(section).order, func(d *definition) *Output {
		output := &Output{Name: d.name, Description: d.get("description").Text(), Value: d.get("value").term()}
		p.checkLater(output.Value, site{near: d.pos})
		return output
	})
}

func (p *parser) labels(section string, allowCalls bool) []Label {
	return mapped(p.section(section).order, func(d *definition) Label {
		label := Label{d.name, d.get("values").term()}
		for _, t := range label.Values.items() {
			if !t.is(value.KindString) && (!allowCalls || !t.isCall()) {
				p.errorf(t.pos, "put it in quotes", "the values of %q in %s must be strings", d.name, section)
			}
			p.refuseAttribute(t, "a label")
		}
		p.checkLater(label.Values, site{near: d.pos})
		return label
	})
}

func (p *parser) refuseAttribute(t Term, what string) {
	if t.isCall() && (t.tree.call.name == "get_attribute" || t.tree.call.name == "get_output") {
		p.errorf(t.pos, "it is set before any node runs", "%s cannot use %s", what, t.tree.call.name)
	}
}

func (p *parser) readSettings() {
	if tags := p.section("resource_tags").order; len(tags) > 0 {
		p.ResourceTags = mapTerm(tags[0].pos, mapped(tags, func(d *definition) member { return member{d.name, d.pos, d.get().term()} })...)
	}
	settings := p.section("deployment_settings").first()
	p.Settings = settings.term()
	p.checkLater(p.Settings, site{})
	for _, schedule := range settings.Get("default_schedules").Entries() {
		p.checkSchedule(item{schedule, settings.file})
	}
}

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
