package engine

import "github.com/terrace/terrace/engine/deploy"

// rootOf returns the deployment that owns another through components, or else that one itself.
func (e *Engine) rootOf(id string) (string, error) {
	owner, err := e.store.Consumer(id, deploy.ComponentCause)
	if owner == "" {
		return id, err
	}
	return e.rootOf(owner)
}

// parentsOf goes by labels, so it has environments as well as owners.
func (e *Engine) parentsOf(id string) (ids []string, err error) {
	labels, err := e.store.Labels(id)
	for _, label := range labels {
		if label.Key == deploy.ParentLabel {
			ids = append(ids, label.Value)
		}
	}
	return ids, err
}

func (e *Engine) componentsOf(id string) ([]string, error) {
	return e.store.Providers(id, deploy.ComponentCause)
}
