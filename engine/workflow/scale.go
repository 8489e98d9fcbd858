package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

func (f *flow) scale() error {
	if f.narrowed() {
		return errTakesNoFilter
	}
	resize, err := f.resize()
	if err != nil || resize.Delta == 0 {
		return err
	}
	// A resume carries on with the instances that were chosen, and must not add the delta again.
	chosen := f.recall("scale").Where(wanted)
	if len(chosen) > 0 && resize.Delta > 0 {
		return f.scaleOut(chosen)
	}
	if len(chosen) > 0 {
		resize.Include = instanceIDs(chosen)
	}
	places, err := f.d.Definition.Bound.Layout(f.d.Places(), &resize)
	if err != nil {
		return err
	}
	if resize.Delta < 0 {
		return f.scaleIn(places)
	}
	added, err := f.d.Arrange(places)
	if err != nil {
		return err
	}
	for _, i := range added {
		chosen[i] = true
	}
	if err := f.checkPrerequisites(chosen); err != nil {
		return err
	}
	if err := f.remember("scale", chosen); err != nil {
		return err
	}
	return f.scaleOut(chosen)
}

func (f *flow) resize() (blueprint.Resize, error) {
	resize := blueprint.Resize{
		// The mapping to "scale", which older types files have, calls it node_id.
		Entity: cmp.Or(f.parameter("scalable_entity_name").Text(), f.parameter("node_id").Text()),
		Delta:  1, Compute: f.flag("scale_compute", false),
		Include: f.names("include_instances"), Exclude: f.names("exclude_instances"),
	}
	if given := f.parameter("delta"); !given.IsNull() {
		number, _ := value.Number(strings.TrimPrefix(given.Text(), "+"))
		var ok bool
		if resize.Delta, ok = number.AsInt(); !ok {
			return resize, fmt.Errorf("delta must be a whole number, not %s", given)
		}
	}
	return resize, nil
}

func (f *flow) scaleOut(added deploy.Set) error {
	err := f.installSubset(added)
	if err == nil || run.Withheld(err) || !f.flag("rollback_if_failed", true) {
		return err
	}
	f.run.Announce("removing the new instances again")
	// As in a rollback, what never came to start is not stopped.
	for i := range added.Where(halfMade) {
		f.run.Update(i, setState(deploy.Stopped))
	}
	if undoErr := f.uninstallSubset(added, removal{ignoreFailure: true, reason: "the scaling failed"}); undoErr != nil {
		return errors.Join(err, undoErr)
	}
	// Whatever could not be destroyed stays, as an instance that has left the blueprint.
	places := slices.DeleteFunc(f.d.Places(), func(place blueprint.Instance) bool { return added[f.d.Instance(place.ID)] })
	for at, place := range places {
		places[at].Links = slices.DeleteFunc(slices.Clone(place.Links), func(link blueprint.Link) bool { return added[f.d.Instance(link.Target)] })
	}
	return errors.Join(err, f.rearrange(places))
}

func (f *flow) scaleIn(places []blueprint.Instance) error {
	removed := f.d.Where(wanted)
	for _, place := range places {
		delete(removed, f.d.Instance(place.ID))
	}
	if err := f.remember("scale", removed); err != nil {
		return err
	}
	if err := f.uninstallSubset(removed, removal{ignoreFailure: f.flag("ignore_failure", false)}); err != nil {
		return err
	}
	return f.rearrange(places)
}

func (f *flow) rearrange(places []blueprint.Instance) error {
	if _, err := f.d.Arrange(places); err != nil {
		return err
	}
	return f.run.SaveDeployment()
}
