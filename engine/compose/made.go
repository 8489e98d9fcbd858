package compose

import (
	"encoding/json"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// made is what an instance has made, and so may remove. Each part is recorded
// before it is made, so that a crash cannot orphan it. It is a stored format.
type made struct {
	Blueprint  string   `json:"blueprint,omitempty"`
	Deployment string   `json:"deployment,omitempty"`
	Secrets    []string `json:"secrets,omitempty"`
	// FormerBlueprints were uploaded under ids that the instance no longer uses.
	FormerBlueprints []string `json:"former_blueprints,omitempty"`
	// Applied digests the configuration that the child was last brought to.
	Applied string `json:"applied,omitempty"`
}

func (c *call) made() (m made, err error) {
	record, err := c.Keeper.Record()
	if err == nil && len(record.Data) > 0 {
		err = json.Unmarshal(record.Data, &m)
	}
	return m, err
}

func (c *call) record(change func(*made)) error {
	m, err := c.made()
	if err != nil {
		return err
	}
	change(&m)
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return c.Keeper.SetRecord(plugins.Record{Data: data, Live: m.Deployment != ""})
}

func (c *call) remove() error {
	m, err := c.made()
	if err != nil {
		return err
	}
	if m.Deployment != "" {
		err := c.engine.DeleteDeployment(m.Deployment, engine.Deletion{Owner: c.execution.DeploymentID})
		if err != nil && !store.IsNotFound(err) {
			return err
		}
	}
	for _, key := range m.Secrets {
		if err := c.Secrets.DeleteSecret(key); err != nil {
			return err
		}
	}
	// A blueprint that several instances share goes with the last of them.
	for _, id := range append(m.FormerBlueprints, m.Blueprint) {
		if _, err := c.engine.DeleteBlueprintIfUnused(id); err != nil && !store.IsNotFound(err) {
			return err
		}
	}
	if err := c.disconnect(); err != nil {
		return err
	}
	c.Instance.Runtime = c.Instance.Runtime.Without("deployment", "blueprint", "capabilities")
	return c.Keeper.SetRecord(plugins.Record{})
}
