package blueprint

import "github.com/terrace/terrace/blueprint/value"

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
	settings := p.section("deployment_settings").first()
	p.Settings = settings.term()
	p.checkLater(p.Settings, site{})
	for _, schedule := range settings.Get("default_schedules").Entries() {
		p.checkSchedule(item{schedule, settings.file})
	}
}
