package scripted

import (
	"encoding/json"
	"fmt"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/crud"
)

// status is how far a resource's creation came. Data, and a resource that does not exist, have none.
type status string

const (
	created status = "created"
	// refused follows a create that exited non-zero. It is tried again as it is, but may have left something to delete.
	refused status = "refused"
	// tainted is a create that is under way, was cut short or gave no usable result. It is deleted before another is tried.
	tainted status = "tainted"
)

// record is what is remembered of an instance. Its JSON is a stored format.
type record struct {
	definition
	Status status       `json:"status"`
	Result *crud.Result `json:"result"`
	// Generated is the id of the tree of files that the scripts wrote, if any.
	Generated string `json:"generated"`
	// UpdateFailed is set from a failed update until the next success.
	UpdateFailed bool `json:"update_failed"`
}

func loadRecord(keeper plugins.Keeper) (r record, err error) {
	kept, err := keeper.Record()
	if err == nil && len(kept.Data) > 0 {
		err = json.Unmarshal(kept.Data, &r)
	}
	if err != nil {
		return record{}, fmt.Errorf("reading the node's record: %w", err)
	}
	return r, nil
}

func (r record) live() bool { return r.Status != "" }

func (r record) save(keeper plugins.Keeper) error {
	if r.Type == "" {
		return keeper.SetRecord(plugins.Record{})
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	trees := []string{r.Tree}
	if r.Generated != "" {
		trees = append(trees, r.Generated)
	}
	return keeper.SetRecord(plugins.Record{Data: data, Trees: trees, Live: r.live()})
}
