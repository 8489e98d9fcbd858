package scripted

import (
	"encoding/json"
	"fmt"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/crud"
	"github.com/terrace/terrace/plugins/source"
)

// status is how far a resource's creation came. Data, and a resource that does not exist, have none.
type status string

const (
	created status = "created"
	// refused follows a create that exited non-zero. It is never deleted: it may have failed because the object is someone else's.
	refused status = "refused"
	// tainted is a create that is under way, was cut short or gave no usable result. It is deleted before another is tried.
	tainted status = "tainted"
)

// record is what is remembered of an instance. Its JSON is a stored format.
type record struct {
	definition
	Status status       `json:"status"`
	Result *crud.Result `json:"result"`
	written
	// UpdateFailed is set from a failed update until the next success.
	UpdateFailed bool `json:"update_failed"`
}

// written is what the scripts have made of their files.
type written struct {
	// Generated is the id of the tree of files that they wrote, if any.
	Generated string `json:"generated"`
	// Overwritten holds, for those that were the blueprint's, the digest that it gave them.
	Overwritten map[string]string `json:"overwritten,omitempty"`
}

// over returns the files to lay over a blueprint's. One that its author has edited since is theirs again.
func (w written) over(blobs plugins.Blobs, blueprint source.Tree) (source.Tree, error) {
	if w.Generated == "" {
		return source.Tree{}, nil
	}
	generated, err := source.Load(blobs, w.Generated)
	return generated.Filter(func(file source.File) bool {
		given, has := blueprint.Lookup(file.Path)
		digest, had := w.Overwritten[file.Path]
		return !has || !had || given.Digest == digest
	}), err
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

func (r record) live() bool { return r.Status == created || r.Status == tainted }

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
