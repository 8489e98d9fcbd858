// Package state keeps what plugins remember: Terraform states and records.
//
// It holds the one rule that protects a state: a stored one is replaced only by
// a whole state of the same lineage that is not older, unless a user insists.
package state

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// header is the part of a state that the rule needs.
type header struct {
	Version int    `json:"version"`
	Lineage string `json:"lineage"`
	Serial  int64  `json:"serial"`
	// OpenTofu's own encryption leaves only the lineage and the serial readable.
	Encryption string `json:"encryption_version"`
	Resources  []struct {
		Mode      string     `json:"mode"`
		Instances []struct{} `json:"instances"`
	} `json:"resources"`
}

func describe(data []byte) (store.StateVersion, error) {
	var h header
	if err := json.Unmarshal(data, &h); err != nil || h.Version == 0 && h.Encryption == "" || h.Lineage == "" {
		return store.StateVersion{}, plugins.ErrTornState
	}
	version := store.StateVersion{Lineage: h.Lineage, Serial: h.Serial}
	for _, resource := range h.Resources {
		if resource.Mode == "managed" {
			version.Resources += len(resource.Instances)
		}
	}
	return version, nil
}

func save(tx *store.Tx, next store.StateVersion, data []byte, mode plugins.SaveMode) error {
	newest, newestData, err := tx.NewestState(next.InstanceID)
	if err != nil {
		return err
	}
	if newestData == nil {
		return tx.AddState(next, data)
	}
	if bytes.Equal(data, newestData) && (next.Checkpoint || !newest.Checkpoint) {
		return nil
	}
	if mode == plugins.Overwrite {
		return tx.AddState(next, data)
	}
	if err := follows(next, newest); err != nil {
		return err
	}
	if newest.Checkpoint {
		if err := tx.DeleteState(newest.ID); err != nil {
			return err
		}
	}
	return tx.AddState(next, data)
}

// follows allows an equal serial, because Terraform raises it only when it
// persists, and writes a local state more often than that.
func follows(next, newest store.StateVersion) error {
	if next.Lineage != newest.Lineage {
		return fmt.Errorf("%w: its lineage is %s, not %s", plugins.ErrStaleState, next.Lineage, newest.Lineage)
	}
	if next.Serial < newest.Serial {
		return fmt.Errorf("%w: its serial %d is older than %d", plugins.ErrStaleState, next.Serial, newest.Serial)
	}
	return nil
}
