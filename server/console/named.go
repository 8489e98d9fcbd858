package console

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

// namedPage lists one name's versions or, without a name, the newest of each.
type namedPage struct {
	Name     string
	Operator bool
	Versions []engine.NamedState
	Newest   int64
	Locks    []engine.StateLock
	Pager    pager
}

func (v *visit) namedStates() (err error) {
	if err := v.follow(""); err != nil {
		return err
	}
	p := namedPage{Name: v.r.PathValue("name"), Operator: v.operator()}
	if p.Versions, err = v.Engine.NamedStates(p.Name); err != nil {
		return err
	}
	title := "Named states"
	if p.Name != "" {
		slices.Reverse(p.Versions)
		title, p.Newest = p.Name, p.Versions[0].Version
	}
	p.Versions, p.Pager = pageOf(v, p.Versions)
	if p.Locks, err = v.Engine.StateLocks(""); err != nil {
		return err
	}
	p.Locks = slices.DeleteFunc(p.Locks, func(lock engine.StateLock) bool {
		return lock.DeploymentID != "" || p.Name != "" && lock.Name != p.Name
	})
	return v.show(page{"named states", title}, p)
}

func (v *visit) namedVersion() (engine.NamedState, error) {
	versions, err := v.Engine.NamedStates(v.r.PathValue("name"))
	if err != nil {
		return engine.NamedState{}, err
	}
	return chosenVersion(v, versions, func(state engine.NamedState) int64 { return state.Version })
}

// chosenVersion finds the version that the address names.
func chosenVersion[T any](v *visit, versions []T, numberOf func(T) int64) (none T, err error) {
	for _, version := range versions {
		if strconv.FormatInt(numberOf(version), 10) == v.r.PathValue("version") {
			return version, nil
		}
	}
	return none, &store.NotFoundError{Kind: "state version", ID: v.r.PathValue("version")}
}

func (v *visit) downloadNamed() error {
	state, err := v.namedVersion()
	if err != nil {
		return err
	}
	data, err := v.Engine.NamedStateData(state.Name, state.Version)
	if err != nil {
		return err
	}
	v.attach(fmt.Sprintf("%s-%d.tfstate", path.Base(state.Name), state.Version))
	return v.send(http.StatusOK, "application/json", data)
}

func (v *visit) askRestoreNamed() error {
	state, err := v.namedVersion()
	if err != nil {
		return err
	}
	return v.askToRestore(state.Name, state.Version, state.Resources, link("states", state.Name))
}

func (v *visit) restoreNamed() error {
	state, err := v.namedVersion()
	if err == nil {
		err = v.Engine.RestoreNamedState(state.Name, state.Version)
	}
	if err != nil {
		return err
	}
	return v.redirect(link("states", state.Name))
}
