package deploy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/store"
)

// RepairedKey is where a [DriftProperty] names the execution that has just repaired the instance.
const RepairedKey = "repaired_by"

func (d *Deployment) saveSchedules(tx *store.Tx) error {
	return timetable.Follow(tx, d.ID, d.Definition.Bound.Schedules.Raw(), time.Now())
}

// CheckScheduled refuses a name that is neither one of a blueprint's workflows nor a command that can be scheduled.
func CheckScheduled(b *blueprint.Blueprint, name string) error {
	known := append(slices.Collect(maps.Keys(b.Workflows)), "apply", "drift")
	if !slices.Contains(known, name) {
		return Unknown("workflow", name, known)
	}
	return nil
}

// scheduleFaults finds what would otherwise fail only once the deployment is stored, or the schedule's time has come.
// These are warnings until there is a deployment, since Cloudify's parser accepts them.
func scheduleFaults(b *blueprint.Blueprint, severity string) (faults blueprint.Diagnostics) {
	declared := b.Settings.At("default_schedules")
	for id, declaration := range declared.Raw().Entries() {
		for _, err := range []error{
			CheckID("schedule", id),
			CheckScheduled(b, declaration.Get("workflow").Text()),
			timetable.CheckDeclaration(id, declaration, time.Now()),
		} {
			if err != nil {
				faults = append(faults, b.Diagnose(declared.At(id).Pos(), severity, fmt.Sprintf("schedule %q: %v", id, err), ""))
			}
		}
	}
	return faults
}
