package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
)

// version is a kept state in a list.
type version struct {
	engine.StateVersion
	Link string
	// Newest is set for the last that was kept of its instance, and Restorable for an older one of an instance that still exists.
	Newest, Restorable bool
}

type statesPage struct {
	heading
	Versions []version
	Pager    pager
	Search   string
	Locks    []engine.StateLock
}

func (v *visit) states() error {
	h, err := v.heading("States")
	if err != nil {
		return err
	}
	kept, err := v.Engine.StateVersions(h.ID, "")
	if err != nil {
		return err
	}
	instances, err := v.Engine.NodeInstances(h.ID, "")
	if err != nil {
		return err
	}
	exists, seen := map[string]bool{}, map[string]bool{}
	for _, i := range instances {
		exists[i.ID] = true
	}
	p := statesPage{heading: h, Search: v.r.FormValue("q")}
	if p.Locks, err = v.Engine.StateLocks(h.ID); err != nil {
		return err
	}
	for _, state := range slices.Backward(kept) {
		newest := !seen[state.InstanceID]
		if seen[state.InstanceID] = true; matches(p.Search, state.NodeID, state.InstanceID) {
			address := h.Link("states", strconv.FormatInt(state.Version, 10))
			p.Versions = append(p.Versions, version{state, address, newest, !newest && exists[state.InstanceID]})
		}
	}
	p.Versions, p.Pager = pageOf(v, p.Versions)
	return v.show(h.page("states"), p)
}

func (v *visit) keptState() (engine.StateVersion, []byte, error) {
	kept, err := v.Engine.StateVersions(v.deploymentID(), "")
	if err != nil {
		return engine.StateVersion{}, nil, err
	}
	state, err := chosenVersion(v, kept, func(state engine.StateVersion) int64 { return state.Version })
	if err != nil {
		return state, nil, err
	}
	data, err := v.Engine.KeptState(state.DeploymentID, state.InstanceID, state.Version)
	return state, data, err
}

func (v *visit) downloadState() error {
	state, data, err := v.keptState()
	if err != nil {
		return err
	}
	v.attach(fmt.Sprintf("%s-%s-%d.tfstate", state.DeploymentID, state.NodeID, state.Version))
	return v.send(http.StatusOK, "application/json", data)
}

func (v *visit) askRestore() error {
	state, _, err := v.keptState()
	if err != nil {
		return err
	}
	return v.askToRestore(state.NodeID, state.Version, state.Resources, link("deployments", state.DeploymentID, "states"))
}

func (v *visit) askToRestore(name string, version int64, resources int, back string) error {
	return v.ask(question{
		Title: fmt.Sprintf("Restore version %d of %s?", version, name), Button: "Restore", Dangerous: true, Back: back,
		Text: fmt.Sprintf("It has %s, and becomes the current state again. No resource is touched, but Terraform forgets those made since.",
			plural(resources, "resource")),
	})
}

func (v *visit) restore() error {
	state, data, err := v.keptState()
	if err != nil {
		return err
	}
	order := v.order(engine.ActionTask)
	order.Task = engine.NodeTask{
		Node: state.InstanceID, Name: "state push", Task: v.StateTask,
		Inputs: value.Map().With("state", value.String(string(data))).With("force", value.Bool(true)),
	}
	return v.start(order, false)
}
