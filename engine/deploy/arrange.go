package deploy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store"
)

// Retarget makes a definition the wanted one, in memory. Instances keep their
// ids; those of nodes that are gone stay for as long as they are installed.
func (d *Deployment) Retarget(next *Definition) error {
	existing, err := d.carryOver(next)
	if err != nil {
		return err
	}
	places, err := next.Bound.Layout(existing, nil)
	if err != nil {
		return err
	}
	wasInstalled := d.Installed()
	d.Definition = next
	added, err := d.Arrange(places)
	if err != nil {
		return err
	}
	for _, i := range added {
		i.facts.Pending = wasInstalled
	}
	return d.describe()
}

// carryOver returns the places of the instances that next can take over, under its node ids.
func (d *Deployment) carryOver(next *Definition) ([]blueprint.Instance, error) {
	renamedTo := map[string]*blueprint.Node{}
	for _, node := range next.Bound.Nodes {
		if node.RenamedFrom != "" && next.Bound.Node(node.RenamedFrom) == nil {
			renamedTo[node.RenamedFrom] = node
		}
	}
	heirs := map[string][]*Instance{}
	var leaving []*Instance
	for _, i := range d.Instances {
		was := i.AsInstalled()
		node := firstNode(next.Bound.Node(i.NodeID), renamedTo[i.NodeID], next.Bound.Node(i.Current().Node.ID))
		// A node that becomes another kind of thing cannot take over the old one's resources.
		if node == nil || i.Facts().Installed() && was.Traits.Plugin != d.catalog.Plugins.Traits(node).Plugin {
			if i.Facts().Installed() {
				leaving = append(leaving, i)
			}
			continue
		}
		heirs[node.ID] = append(heirs[node.ID], i)
	}
	var places []blueprint.Instance
	for _, node := range next.Bound.Nodes {
		if node.RenamedFrom != "" && len(heirs[node.ID]) == 0 {
			if err := d.refuseMissedRename(&View{Definition: next, Node: node, Traits: d.catalog.Plugins.Traits(node)}, leaving); err != nil {
				return nil, err
			}
		}
		instances, err := chooseHeirs(node, heirs[node.ID])
		if err != nil {
			return nil, err
		}
		for _, i := range instances {
			place := i.Current().Place
			place.Node = node.ID
			places = append(places, place)
		}
	}
	return places, nil
}

func firstNode(candidates ...*blueprint.Node) *blueprint.Node {
	for _, node := range candidates {
		if node != nil {
			return node
		}
	}
	return nil
}

// refuseMissedRename keeps a node from being built anew while the one that it was meant to take over is destroyed.
func (d *Deployment) refuseMissedRename(view *View, leaving []*Instance) error {
	former, code := view.Node.RenamedFrom, d.Code(view)
	if slices.ContainsFunc(leaving, func(i *Instance) bool { return i.NodeID == former }) {
		return nil
	}
	for _, i := range leaving {
		if blueprint.Suggest(former, []string{i.NodeID}) != "" || code != "" && code == d.Code(i.AsInstalled()) {
			return fmt.Errorf("node %q is renamed from %q, which the deployment does not have; did you mean %q?", view.Node.ID, former, i.NodeID)
		}
	}
	return nil
}

// chooseHeirs settles which instances a node keeps when a rename, or a return to
// the blueprint, brings it instances beside the ones that it has.
func chooseHeirs(node *blueprint.Node, candidates []*Instance) ([]*Instance, error) {
	var own, renamed, returning []*Instance
	for _, i := range candidates {
		switch {
		case i.Current().Node.ID != node.ID:
			renamed = append(renamed, i)
		case i.Wanted == nil:
			returning = append(returning, i)
		default:
			own = append(own, i)
		}
	}
	installed := func(i *Instance) bool { return i.Facts().Installed() }
	switch {
	case slices.ContainsFunc(renamed, installed) && slices.ContainsFunc(slices.Concat(own, returning), installed):
		return nil, fmt.Errorf("cannot rename node %q to %q, because both are installed; take renamed_from out until one of them is uninstalled",
			renamed[0].Current().Node.ID, node.ID)
	case slices.ContainsFunc(renamed, installed), len(own)+len(returning) == 0:
		return renamed, nil
	case len(own) == 0:
		return returning, nil
	}
	return own, nil
}

// Places returns the places of the wanted instances.
func (d *Deployment) Places() []blueprint.Instance {
	var places []blueprint.Instance
	for _, i := range d.Instances {
		if i.Wanted != nil {
			places = append(places, i.Wanted.Place)
		}
	}
	return places
}

// Arrange makes places the wanted instances, in memory, and returns the new ones.
func (d *Deployment) Arrange(places []blueprint.Instance) (added []*Instance, err error) {
	slots := d.takenSlots()
	formerNode := map[*Instance]string{}
	for _, i := range d.Instances {
		formerNode[i], i.Wanted = i.Current().Node.ID, nil
	}
	for _, place := range places {
		i := d.byID[place.ID]
		if i == nil {
			i = &Instance{ID: place.ID, Slot: freeSlot(place, slots), facts: Facts{State: Uninitialized, Runtime: value.Map()}}
			added = append(added, i)
		}
		if i.Wanted, err = d.view(d.Definition, place); err != nil {
			return nil, err
		}
		// A rename that no blueprint has caught up with stays in force.
		if formerNode[i] != place.Node {
			i.NodeID = place.Node
		}
		if i.facts.Unrecorded { // it is back, and this store has never applied it
			i.facts = Facts{State: Uninitialized}
		}
		i.facts.Protected = i.Wanted.Node.Guards.Protect || i.facts.Protected && i.facts.Installed()
		if was := i.facts.Applied; was != nil && was.Definition == d.Definition && was.Node.ID == place.Node {
			i.facts.Move(i.Wanted)
		}
	}
	d.Instances = append(d.Instances, added...)
	d.ForgetRemoved()
	return added, nil
}

// ForgetRemoved drops the instances that are neither wanted nor installed.
func (d *Deployment) ForgetRemoved() {
	d.Instances = slices.DeleteFunc(d.Instances, func(i *Instance) bool {
		gone := i.Wanted == nil && !i.Facts().Installed()
		if gone {
			d.forgotten = append(d.forgotten, i.ID)
		}
		return gone
	})
	d.index()
}

func (d *Deployment) takenSlots() map[string]bool {
	slots := map[string]bool{}
	for _, i := range d.Instances {
		slots[strings.ToLower(i.Slot)] = true
	}
	return slots
}

var notInSlot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9_-]`) })

// freeSlot names a work directory after its node and not after the random id,
// so that a preview of an instance that does not exist yet sees the right path.
// Slots differ by more than case, which some file systems ignore.
func freeSlot(place blueprint.Instance, taken map[string]bool) string {
	const longestStem = 100
	stem := notInSlot().ReplaceAllString(place.Node, "_")
	stem = stem[:min(len(stem), longestStem)]
	for number := max(place.Index, 1); ; number++ {
		slot := stem
		if number > 1 {
			slot = fmt.Sprintf("%s+%d", stem, number)
		}
		if !taken[strings.ToLower(slot)] {
			taken[strings.ToLower(slot)] = true
			return slot
		}
	}
}

// Rename gives a node's instances another node id. If the blueprint does not
// have that id yet, they move to it when one that has it is applied.
func (d *Deployment) Rename(from, to string) error {
	var renamed []*Instance
	var known []string
	for _, i := range d.Instances {
		known = append(known, i.NodeID)
		if i.NodeID == to && i.Facts().Installed() {
			return fmt.Errorf("cannot rename node %q to %q, which is installed", from, to)
		}
		if i.NodeID == from && i.Facts().Installed() {
			renamed = append(renamed, i)
		}
	}
	if !slices.Contains(known, from) {
		return Unknown("node", from, known)
	}
	if len(renamed) == 0 {
		return fmt.Errorf("node %q is not installed, so there is nothing to keep; rename it in the blueprint", from)
	}
	for _, i := range renamed {
		i.NodeID = to
	}
	return d.Retarget(d.Definition)
}

// Unknown is the error for a name that a user gave and that nothing has.
func Unknown(kind, name string, known []string) error {
	if hint := blueprint.Suggest(name, known); hint != "" {
		return fmt.Errorf("unknown %s %q; %s", kind, name, hint)
	}
	return fmt.Errorf("unknown %s %q", kind, name)
}

// describe sets the labels and the display name that the definition declares.
func (d *Deployment) describe() error {
	d.Labels = slices.DeleteFunc(d.Labels, func(label store.Label) bool { return label.Declared })
	bound := d.Definition.Bound
	for _, label := range bound.Labels {
		values, err := d.Evaluate(label.Values, Scope{})
		if err != nil {
			return err
		}
		for _, text := range values.Masked().Texts() {
			d.Labels = append(d.Labels, store.Label{Key: label.Key, Value: text, Declared: true})
		}
	}
	name, err := d.Evaluate(bound.DisplayName, Scope{})
	if d.DisplayName = name.Masked().Text(); d.DisplayName == "" {
		d.DisplayName = d.ID
	}
	return err
}
