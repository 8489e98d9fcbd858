package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// Shown is the output of `terraform show -json PLAN`, with its secrets marked.
type Shown struct {
	value.Value
	marker Marker
}

// ReadPlan marks a plan's secrets. isSecret tells the variables that hold one.
func (m Marker) ReadPlan(text []byte, isSecret func(variable string) bool) (Shown, error) {
	plan, err := value.ParseJSON(text)
	if err != nil {
		return Shown{}, fmt.Errorf("cannot read the plan: %w", err)
	}
	plan = mapMembers(plan, func(section string, _ int, content value.Value) value.Value {
		switch section {
		case "variables":
			return mapMembers(content, func(name string, _ int, variable value.Value) value.Value {
				return variable.With("value", variable.Get("value").SensitiveIf(isSecret(name)))
			})
		case "resource_changes", "resource_drift":
			return mapMembers(content, func(_ string, _ int, resource value.Value) value.Value {
				return resource.With("change", markChange(resource.Get("change"), func(side value.Value) value.Value {
					return m.attributes(resource, resource.Get("module_address").Text(), side)
				}))
			})
		case "output_changes":
			return mapMembers(content, func(name string, _ int, change value.Value) value.Value {
				return markChange(change, func(side value.Value) value.Value {
					return m.outputValue(name, declaresSensitive(plan, name) && !side.IsNull(), side)
				})
			})
		case "planned_values":
			return m.values(content)
		case "prior_state":
			return content.With("values", m.values(content.Get("values")))
		}
		return content
	})
	return Shown{plan, m}, nil
}

func declaresSensitive(plan value.Value, output string) bool {
	return plan.Get("configuration", "root_module", "outputs", output, "sensitive").IsTrue()
}

func markChange(change value.Value, more func(value.Value) value.Value) value.Value {
	return mapMembers(change, func(key string, _ int, side value.Value) value.Value {
		if key != "before" && key != "after" {
			return side
		}
		return more(markLike(side, change.Get(key+"_sensitive")))
	})
}

// values marks a values representation, or one of the modules in it.
func (m Marker) values(module value.Value) value.Value {
	return mapMembers(module, func(key string, _ int, content value.Value) value.Value {
		if key == "root_module" {
			return m.values(content)
		}
		return mapMembers(content, func(name string, _ int, member value.Value) value.Value {
			marked, has := member.Lookup("values")
			switch {
			case key == "child_modules":
				return m.values(member)
			case key == "resources" && has:
				marked = markLike(marked, member.Get("sensitive_values"))
				return member.With("values", m.attributes(member, module.Get("address").Text(), marked))
			case key == "outputs" && !member.Get("value").IsNull():
				return member.With("value", m.outputValue(name, member.Get("sensitive").IsTrue(), member.Get("value")))
			}
			return member
		})
	})
}

// withUnknowns puts unknown values into v where a structure of the same shape holds true.
func withUnknowns(v, unknown value.Value) value.Value {
	if unknown.IsTrue() {
		return value.Unknown().SensitiveIf(v.IsSensitive())
	}
	if unknown.Len() == 0 {
		return v
	}
	whole := v.IsSensitive()
	if whole {
		v = v.Revealed()
	}
	for key, inner := range unknown.Entries() {
		if _, ok := v.Lookup(key); !ok && inner.IsTrue() {
			v = v.With(key, value.Null())
		}
	}
	return mapMembers(v, func(key string, at int, member value.Value) value.Value {
		return withUnknowns(member, memberOf(unknown, key, at))
	}).SensitiveIf(whole)
}

func after(change value.Value) value.Value {
	return withUnknowns(change.Get("after"), change.Get("after_unknown"))
}

// ActionNamed translates an action of the -json stream, or the actions of a
// plan file joined by commas. It is empty for one that changes nothing.
func ActionNamed(name string) plugins.Action {
	switch name {
	case "noop", "no-op", "read", "open", "renew", "close", "":
		return ""
	case "delete,create", "create,delete", "create,forget", "forget,create":
		return plugins.Replace
	case "remove":
		return plugins.Forget
	}
	return plugins.Action(name)
}

func newChange(address string, change value.Value) plugins.Change {
	action := ActionNamed(strings.Join(change.Get("actions").Texts(), ","))
	return plugins.Change{Address: address, Action: action, Before: change.Get("before"), After: after(change)}
}

func resourceChange(resource value.Value) plugins.Change {
	change := newChange(resource.Get("address").Text(), resource.Get("change"))
	change.Type = resource.Get("type").Text()
	switch previous := resource.Get("previous_address").Text(); {
	case resource.Get("mode").Text() != "managed":
		change.Action = ""
	case change.Action != "":
	case !resource.Get("change", "importing").IsNull():
		change.Action = plugins.Import
	case previous != "" && previous != change.Address:
		change.Action = plugins.Move
	}
	return change
}

// Summary lists what the plan does. Its drift still has noise in it.
func (s Shown) Summary() plugins.Plan {
	var plan plugins.Plan
	for _, resource := range s.Get("resource_changes").Items() {
		plan.Changes = append(plan.Changes, resourceChange(resource))
	}
	for _, resource := range s.Get("resource_drift").Items() {
		plan.Drift = append(plan.Drift, resourceChange(resource))
	}
	for name, change := range s.Get("output_changes").Entries() {
		plan.Outputs = append(plan.Outputs, newChange(name, change))
	}
	for _, changes := range []*[]plugins.Change{&plan.Changes, &plan.Drift, &plan.Outputs} {
		*changes = slices.DeleteFunc(*changes, func(c plugins.Change) bool { return c.Action == "" })
	}
	return plan
}

// Drifts is the runtime property of that name: the change of each resource that
// an apply would touch, by bare name and by address.
func (s Shown) Drifts() value.Value {
	var entries []value.Entry
	for _, resource := range s.Get("resource_changes").Items() {
		if change := resource.Get("change"); newChange("", change).Action != "" {
			entries = append(entries, value.Entry{Key: resource.Get("name").Text(), Value: change},
				value.Entry{Key: resource.Get("address").Text(), Value: change})
		}
	}
	return value.Map(entries...)
}

// Types lists the resource types in the plan, as [State.Types] does.
func (s Shown) Types() []string {
	var types []string
	for _, resource := range s.Get("resource_changes").Items() {
		types = append(types, address("", resource.Get("mode").Text(), resource.Get("type").Text(), ""))
	}
	return types
}
