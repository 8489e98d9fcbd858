package deploy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store"
)

// CheckMentions holds inputs or parameters to their constraints about other objects. Its error is [blueprint.Diagnostics].
func (c *Catalog) CheckMentions(d *Definition, declared []*blueprint.Parameter, values value.Value) error {
	f := &findings{blueprint: d.Revision.Blueprint}
	for _, m := range d.Bound.Mentions(declared, values) {
		for _, constraint := range m.Constraints {
			switch holds, err := c.satisfies(m, constraint.Key, constraint.Value); {
			case errors.Is(err, errUncheckable):
				f.refuse(m.Pos, fmt.Sprintf("%q has the constraint %s, which terrace cannot check for a %s", m.Parameter, constraint.Key, m.Type),
					"remove it, or use valid_values or pattern")
			case err != nil && !store.IsNotFound(err):
				return err
			case !holds:
				f.refuse(m.Pos, fmt.Sprintf("%q names no %s that meets the constraint %s: %s", m.Parameter, m.Type, constraint.Key, constraint.Value.Masked()), "")
			}
		}
	}
	_, err := f.result()
	return err
}

// errUncheckable is for saved filters and blueprints' labels, which a store does not have.
var errUncheckable = errors.New("uncheckable")

func (c *Catalog) satisfies(m blueprint.Mention, operator string, argument value.Value) (bool, error) {
	switch {
	case operator == "tenants":
		return slices.Contains(argument.Texts(), Tenant), nil
	case operator == "deployment_id":
		d, err := c.Load(argument.Text())
		if err != nil {
			return false, err
		}
		return d.holds(m)
	case operator == "name_pattern" && m.Type == "capability_value":
		return true, nil // deployment_id has seen to it
	case operator == "filter_id" || m.Type != "deployment_id":
		return false, errUncheckable
	}
	d, err := c.Load(m.Value.Text())
	if err != nil || operator == "name_pattern" {
		return err == nil && blueprint.FitsNamePattern(d.DisplayName, argument), err
	}
	for _, label := range argument.Items() {
		for key, text := range label.Entries() {
			if !slices.ContainsFunc(d.Labels, func(l store.Label) bool { return strings.EqualFold(l.Key, key) && l.Value == text.Text() }) {
				return false, nil
			}
		}
	}
	return true, nil
}

// holds reports whether the deployment has the object that is mentioned.
func (d *Deployment) holds(m blueprint.Mention) (bool, error) {
	if m.Type == "capability_value" {
		return d.offers(m)
	}
	var names []string
	for i := range d.Where(func(i *Instance) bool { return i.Wanted != nil }) {
		switch node := i.Wanted.Node; m.Type {
		case "node_id":
			names = append(names, node.ID)
		case "node_instance":
			names = append(names, i.ID)
		case "node_type":
			names = append(names, node.Type)
		case "scaling_group":
			names = slices.AppendSeq(names, maps.Keys(i.Wanted.Place.Groups))
		case "operation_name":
			if op, _ := node.Operation(m.Value.Text()); op != nil { // another node may have it
				return true, nil
			}
		default:
			return false, errUncheckable
		}
	}
	return slices.Contains(names, m.Value.Text()), nil
}

func (d *Deployment) offers(m blueprint.Mention) (bool, error) {
	capabilities, err := d.Capabilities()
	pattern := value.Map(m.Constraints...).Get("name_pattern")
	for name, offered := range capabilities.Entries() {
		if blueprint.FitsNamePattern(name, pattern) && offered.Revealed().Equal(m.Value.Revealed()) {
			return true, nil
		}
	}
	return false, err
}
