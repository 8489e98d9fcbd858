package crud

import "errors"

// Step is what brings an existing resource to its arguments.
type Step int

// The steps.
const (
	// Keep does nothing.
	Keep Step = iota
	// Store takes in new scripts and runs none.
	Store
	// Reread takes in new scripts and runs read for the result.
	Reread
	Update
	Replace
)

// Difference is how an existing resource differs from its arguments.
type Difference struct {
	// Forced calls for a new resource: its triggers change, or its creation did not finish.
	Forced bool
	// Inputs is set if what the scripts are given changes.
	Inputs bool
	// Scripts is set if any script or the interpreter changes, and Read if the read script does.
	Scripts, Read bool
	// Drifted is set if the resource has changed outside.
	Drifted bool
}

// Step decides what to do, given whether there is an update script.
func (d Difference) Step(updatable bool) Step {
	// A new read script has its own idea of the result, so the old one's drift does not count.
	changed := d.Inputs || d.Drifted && !d.Read
	switch {
	case d.Forced || changed && !updatable:
		return Replace
	case changed:
		return Update
	case d.Read:
		return Reread
	case d.Scripts:
		return Store
	}
	return Keep
}

// Check refuses what the shell protocol does not allow in one step.
func (d Difference) Check() error {
	if d.Scripts && d.Inputs && !d.Forced {
		return errors.New("lifecycle_commands or interpreter changes together with the environment or working_directory; " +
			"apply the new scripts first, and then the rest")
	}
	return nil
}
