package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// Ignored matches the resources and attributes whose outside changes are not drift.
type Ignored []*regexp.Regexp

// ParseIgnored reads patterns such as module.db, aws_instance.web.tags.Name and
// *.tags. One covers all that is below it, and every index that it leaves out.
func ParseIgnored(patterns value.Value) (Ignored, error) {
	var ignored Ignored
	for _, pattern := range patterns.Items() {
		if pattern.Kind() != value.KindString || pattern.IsEmpty() {
			return nil, fmt.Errorf("ignore_drift holds %s; each item is an address, or an address with an attribute after it", pattern)
		}
		loose := strings.NewReplacer(`\*`, `.*`, `\.`, `(\[[^\]]*\])*\.`).Replace(regexp.QuoteMeta(pattern.Text()))
		matcher, err := regexp.Compile(`^` + loose + `($|[.\[])`)
		if err != nil {
			return nil, fmt.Errorf("ignore_drift: %w", err)
		}
		ignored = append(ignored, matcher)
	}
	return ignored, nil
}

func (ignored Ignored) matches(name string) bool {
	return slices.ContainsFunc(ignored, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// without returns after with before's values wherever the two differ only by
// noise or by what is ignored. Older providers turn null into empty on their first read.
func (ignored Ignored) without(name string, before, after value.Value) value.Value {
	switch {
	case before.Equal(after):
		return after
	case before.IsEmpty() && after.IsEmpty(), ignored.matches(name), after.IsUnknown():
		return before
	case before.Kind() == value.KindList && after.Kind() == value.KindList && before.Len() == after.Len():
		items := after.Items()
		for at, item := range before.Items() {
			items[at] = ignored.without(name+"["+strconv.Itoa(at)+"]", item, items[at])
		}
		return value.List(items...).SensitiveIf(after.IsSensitive())
	case (before.Kind() == value.KindMap || before.IsNull()) && (after.Kind() == value.KindMap || after.IsNull()):
		var entries []value.Entry
		for _, key := range value.Merge(after, before).Keys() {
			was, had := before.Lookup(key)
			if is := ignored.without(name+"."+key, was, after.Get(key)); had || !is.IsNull() {
				entries = append(entries, value.Entry{Key: key, Value: is})
			}
		}
		if len(entries) == 0 {
			return before
		}
		return value.Map(entries...).SensitiveIf(after.IsSensitive())
	}
	return after
}

// explains reports whether nothing of a change is left once noise and what is
// ignored are taken out, and otherwise takes them out.
func (ignored Ignored) explains(change *plugins.Change) bool {
	if ignored.matches(change.Address) {
		return true
	}
	if change.Action != plugins.Update && change.Action != plugins.Replace {
		return change.Action == plugins.Move
	}
	change.After = ignored.without(change.Address, change.Before, change.After)
	return change.After.Equal(change.Before)
}

// Sift takes noise and what is ignored out of a plan's drift. With repairs, it
// also takes out the changes that would only undo ignored drift.
func (ignored Ignored) Sift(plan *plugins.Plan, repairs bool) {
	excused := map[string]bool{}
	var drift []plugins.Change
	for _, change := range plan.Drift {
		if unsifted := change; (Ignored{}).explains(&unsifted) {
			continue
		}
		if ignored.explains(&change) {
			excused[change.Address] = true
		} else {
			drift = append(drift, change)
		}
	}
	plan.Drift = drift
	if repairs {
		plan.Changes = slices.DeleteFunc(slices.Clone(plan.Changes), func(change plugins.Change) bool {
			return excused[change.Address] && change.Action != plugins.Delete && ignored.explains(&change)
		})
	}
}
