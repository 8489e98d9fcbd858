package compose

import (
	"slices"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// lineage returns this deployment's id, then that of the one whose component it is, and so on.
func (c *call) lineage() ([]string, error) {
	ids := []string{c.execution.DeploymentID}
	for len(ids) <= deploy.MaxNesting {
		d, err := c.engine.Deployment(ids[len(ids)-1])
		if store.IsNotFound(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		owner := labelled(d.Labels, deploy.ParentLabel)
		if owner == "" || labelled(d.Labels, makerLabel) == "" {
			break
		}
		ids = append(ids, owner)
	}
	return ids, nil
}

// mayAwaitUs reports whether the other deployment is this one or an owner, which are busy until this
// operation ends, or can run a workflow on one of them, directly or not. Waiting for it might never end.
func (c *call) mayAwaitUs() (bool, error) {
	lineage, err := c.lineage()
	if err != nil {
		return false, err
	}
	seen := map[string]bool{}
	for reached := []string{c.other()}; len(reached) > 0; reached = reached[1:] {
		id := reached[0]
		if slices.Contains(lineage, id) {
			return true, nil
		}
		if seen[id] {
			continue
		}
		seen[id] = true
		for _, cause := range []string{sharedCausePrefix, deploy.ComponentCause} {
			providers, err := c.engine.Store().ProvidersBy(id, cause)
			if err != nil {
				return false, err
			}
			reached = append(reached, providers...)
		}
	}
	return false, nil
}

func labelled(labels []store.Label, key string) string {
	if at := slices.IndexFunc(labels, func(label store.Label) bool { return label.Key == key }); at >= 0 {
		return labels[at].Value
	}
	return ""
}

func (c *call) checkNesting() error {
	lineage, err := c.lineage()
	if len(lineage) > deploy.MaxNesting {
		return plugins.Final(deploy.ErrNestedTooDeep)
	}
	return err
}
