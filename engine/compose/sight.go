package compose

import (
	"cmp"
	"errors"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// A component's [plugins.Traits.ObserveTask] and [plugins.Traits.AdoptTask].
const (
	observeTask = "terrace.component.observe"
	adoptTask   = "terrace.component.adopt"
)

// child implements [plugins.Traits.Child].
func child(owner plugins.Instance, ownersBlueprintID string) (*plugins.Child, error) {
	c := &call{Operation: &plugins.Operation{Instance: &owner}, execution: plugins.Execution{BlueprintID: ownersBlueprintID}}
	if c.external() {
		return nil, nil
	}
	config := c.config("blueprint").Transform(plugins.Definite)
	if config.HasUnknown() {
		return nil, errors.New("its blueprint is not known until it runs")
	}
	found := &plugins.Child{DeploymentID: c.likelyID(), BlueprintID: c.blueprintID(config), Inputs: c.config("deployment", "inputs")}
	if !config.Get("external_resource").IsTrue() {
		found.Archive, found.MainFile = c.archive(config), config.Get("main_file_name").Text()
		found.Bundled = inBlueprint(found.Archive)
	}
	return found, nil
}

// likelyID is the child's id or, if only making the child would tell, one that is as unlike any other.
func (c *call) likelyID() string {
	id, numbered := c.naming()
	if numbered || plugins.Definite(c.config("deployment", "id")).IsUnknown() {
		id = c.Instance.ID
	}
	return cmp.Or(c.other(), id)
}

// observe reads the backends of the child's modules. If the store lacks the child, they give the capabilities too.
func (c *call) observe() error {
	if c.other() != "" && c.Inputs.Equal(plugins.ForValues.Inputs()) {
		return c.catchUp()
	}
	if c.external() {
		return nil
	}
	_, absent := c.engine.Deployment(c.likelyID())
	sight, capabilities, err := c.sight()
	if c.result.Held = sight.Found; sight.Untold != nil {
		c.result.Skipped = sight.Untold.Error()
	}
	if c.result.Exists = sight.Whole && store.IsNotFound(absent); c.result.Exists {
		c.Instance.Runtime = c.Instance.Runtime.With("capabilities", capabilities).With("deployment", value.Unknown())
	} else if c.other() == "" {
		c.Instance.Runtime = c.Instance.Runtime.Without("capabilities", "deployment")
	}
	return err
}

// catchUp takes in what someone else has applied to the modules of a child that the store has.
func (c *call) catchUp() error {
	_, err := c.within(func(control engine.Control) (*run.Report, error) {
		capabilities, err := c.engine.OfferedNow(c.other(), control)
		if !capabilities.IsNull() {
			c.Instance.Runtime = c.Instance.Runtime.With("capabilities", capabilities)
		}
		return nil, err
	})
	if store.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *call) sight() (sight workflow.Sight, capabilities value.Value, err error) {
	// The instance must not stay attached to a deployment that may be another's.
	defer func(runtime value.Value) { c.Instance.Runtime = runtime }(c.Instance.Runtime)
	c.attach(c.likelyID())
	look := func(target engine.Target) error {
		_, err = c.within(func(control engine.Control) (_ *run.Report, err error) {
			sight, capabilities, err = c.engine.Sight(c.ctx, target, control)
			return nil, err
		})
		return nil
	}
	var untold error
	switch {
	case c.Inputs.Equal(plugins.AsStored.Inputs()):
		untold = look(engine.Target{DeploymentID: c.other()})
	case c.config("blueprint").HasUnknown() || c.config("deployment", "inputs").IsUnknown():
		untold = errors.New("its blueprint or inputs are not known")
	default:
		untold = c.withTarget(look)
	}
	sight.Untold = cmp.Or(untold, sight.Untold)
	return sight, capabilities, err
}

// adopt makes the child, if any of its modules has a state, and has that adopt them.
func (c *call) adopt() error {
	m, err := c.made()
	if err != nil {
		return err
	}
	var sight workflow.Sight
	if !c.external() {
		if sight, _, err = c.sight(); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(sight.Found, func(one plugins.Sighting) bool { return one.Exists }) {
		c.result.Skipped = "none of its modules has a state"
		return sight.Untold
	}
	if m.Deployment != "" && c.elsewhere(m) {
		return c.refuseMove()
	}
	if err := c.uploadForComponent(); err != nil {
		return err
	}
	if err := c.create(); err != nil {
		return err
	}
	err = c.withTarget(func(target engine.Target) error {
		_, err := c.within(func(control engine.Control) (*run.Report, error) {
			return c.engine.Adopt(c.ctx, target, workflow.Filter{}, control)
		})
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(c.recordApplied(), c.refresh())
}
