package run

import (
	"fmt"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/plugins"
)

// Resource is one change in a report.
type Resource struct {
	Address    string         `json:"address"`
	Action     plugins.Action `json:"action"`
	Attributes []Attribute    `json:"attributes,omitempty"`
}

// Attribute is one value that differs between before and after.
type Attribute struct {
	// Path is like tags.owner or rules[0].port, and empty for an output as a whole.
	Path   string      `json:"path"`
	Before value.Value `json:"before"`
	After  value.Value `json:"after"`
}

func (r *Run) resources(changes []plugins.Change, attributes bool) []Resource {
	resources := make([]Resource, len(changes))
	for at, change := range changes {
		resources[at] = Resource{Address: r.text(change.Address), Action: change.Action}
		if !attributes {
			continue
		}
		for _, differing := range Compare("", r.secrets.Value(change.Before), r.secrets.Value(change.After)) {
			resources[at].Attributes = append(resources[at].Attributes, r.ShowAttribute(differing))
		}
	}
	return resources
}

// ShowAttribute returns a difference as the run's user may see it.
func (r *Run) ShowAttribute(a Attribute) Attribute {
	if r.Options.ShowSensitive {
		return Attribute{Path: a.Path, Before: spellUnknown(a.Before.Revealed()), After: spellUnknown(a.After.Revealed())}
	}
	return a.masked(r.secrets)
}

// masked takes what replaces a secret to be one, and the reverse.
func (a Attribute) masked(secrets *conceal.Set) Attribute {
	secret := secrets.Value(value.List(a.Before, a.After)).HasSensitive()
	mask := func(v value.Value) value.Value {
		if secret && !v.IsNull() && !v.IsUnknown() {
			return value.String(value.Mask)
		}
		return spellUnknown(secrets.Masked(v))
	}
	return Attribute{Path: secrets.Text(a.Path), Before: mask(a.Before), After: mask(a.After)}
}

// Compare lists the smallest parts in which two values differ. It does not look
// inside what is sensitive, whose keys may be too.
func Compare(path string, before, after value.Value) (differing []Attribute) {
	opens := func(v value.Value, kind value.Kind) bool { return !v.IsSensitive() && (v.Kind() == kind || v.IsNull()) }
	switch {
	case before.Equal(after):
	case opens(before, value.KindMap) && opens(after, value.KindMap) && before.Len()+after.Len() > 0:
		for key := range value.Merge(before, after).Entries() {
			inner := key
			if path != "" {
				inner = path + "." + key
			}
			differing = append(differing, Compare(inner, before.Get(key), after.Get(key))...)
		}
	case opens(before, value.KindList) && opens(after, value.KindList) && before.Len() == after.Len() && after.Len() > 0:
		for at, item := range before.Items() {
			other, _ := after.Index(at)
			differing = append(differing, Compare(fmt.Sprintf("%s[%d]", path, at), item, other)...)
		}
	default:
		differing = []Attribute{{Path: path, Before: before, After: after}}
	}
	return differing
}

func spellUnknown(v value.Value) value.Value {
	return v.Transform(func(part value.Value) value.Value {
		if part.IsUnknown() {
			return value.String(value.UnknownText)
		}
		return part
	})
}
