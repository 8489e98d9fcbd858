// Package record is what is remembered of a module instance: what was applied,
// and where its state is. Its JSON is a stored format.
package record

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

const version = 1

// Record is one instance's.
type Record struct {
	Version int `json:"version"`
	// Applied is the last success.
	Applied *Snapshot `json:"applied,omitempty"`
	// Partial is a later run that added resources, yet was no whole apply.
	Partial *Snapshot `json:"partial,omitempty"`
	// Attempt is written before a command that may add resources, and cleared after it.
	Attempt *Snapshot `json:"attempt,omitempty"`
	// Unfinished is set if the state may have moved away from Applied.
	Unfinished bool `json:"unfinished,omitempty"`
	// Adopted is set while Applied has only been taken for what the state was made with.
	Adopted bool `json:"adopted,omitempty"`
	// Removing is set once a destroy has begun, which explains a state that is empty.
	Removing bool `json:"removing,omitempty"`
	// Replacing holds the ids that resources had before an unfinished apply set out to replace them.
	Replacing map[string][]string `json:"replacing,omitempty"`
	// InDoubt lists the resources that a command had begun to create, when it could not leave a whole state.
	InDoubt []string `json:"in_doubt,omitempty"`
	Place   Place    `json:"place,omitzero"`
	// Overrides outlive a destroy that keeps the node. Otherwise each snapshot has its own.
	Overrides []settings.Override `json:"overrides,omitempty"`
	// Plans holds the saved plans by name.
	Plans map[string]SavedPlan `json:"plans,omitempty"`
	// Schema keeps the sensitive attributes of each resource type, where the state does not list them.
	Schema map[string][]string `json:"schema,omitempty"`
	// Listing is the last state that is known to list them, since we have seen it written.
	Listing Place `json:"listing,omitzero"`
}

// Snapshot is all that is needed to run a module again.
type Snapshot struct {
	// Settings is the resolved configuration, with Overrides in it.
	Settings  value.Value         `json:"settings"`
	Overrides []settings.Override `json:"overrides,omitempty"`
	Source    Source              `json:"source"`
	// Reach is the digest of the files that the module may read.
	Reach         string      `json:"reach"`
	VariableFiles []File      `json:"variable_files,omitempty"`
	BackendFiles  []File      `json:"backend_files,omitempty"`
	LockFile      File        `json:"lock_file,omitzero"`
	Binary        binary.Spec `json:"binary,omitzero"`
	Generated     Generated   `json:"generated,omitzero"`
	Backend       BackendNote `json:"backend,omitzero"`
}

// BackendNote is the file in which init wrote down a backend's settings, credentials included.
type BackendNote struct {
	// Digest covers the content and all that decided it.
	Digest  string      `json:"digest"`
	Content value.Value `json:"content"`
}

// Source is a stored tree, and the root module's directory in it.
type Source struct {
	Tree string `json:"tree"`
	Root string `json:"root"`
}

// File is a settings file as it was read.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Generated is the tree of the files that Terraform added to a source or
// changed in it, the lock file and downloaded modules among them.
type Generated struct {
	Tree string `json:"tree"`
	Over Source `json:"over"`
}

// Place is where a state is, and what it was when last seen.
type Place struct {
	// Backend holds the keys that locate the module's own backend. It is empty for a state in the store.
	Backend    string `json:"backend,omitempty"`
	Workspace  string `json:"workspace"`
	Lineage    string `json:"lineage,omitempty"`
	Serial     int64  `json:"serial,omitempty"`
	HasObjects bool   `json:"has_objects,omitempty"`
	// Writing is set while a command of ours may have written a version that has not been seen.
	Writing bool `json:"writing,omitempty"`
}

// SameLocation reports whether two places differ at most in their state.
func (p Place) SameLocation(other Place) bool {
	return p.Backend == other.Backend && p.Workspace == other.Workspace
}

// SavedPlan is a plan file with all that it was made from.
type SavedPlan struct {
	Snapshot Snapshot `json:"snapshot"`
	Place    Place    `json:"place"`
	// Tree holds the plan file alone.
	Tree string `json:"tree"`
}

// Load returns an instance's record, or an empty one.
func Load(keeper plugins.Keeper) (*Record, error) {
	stored, err := keeper.Record()
	r := &Record{}
	if err != nil || len(stored.Data) == 0 {
		return r, err
	}
	if err := json.Unmarshal(stored.Data, r); err != nil {
		return nil, fmt.Errorf("cannot read the module's record: %w", err)
	}
	if r.Version > version {
		return nil, fmt.Errorf("the module's record has format %d, which a newer terrace wrote; upgrade terrace", r.Version)
	}
	return r, nil
}

// Save stores the record, or removes it if there is nothing to remember.
func (r *Record) Save(keeper plugins.Keeper) error {
	if r.Current() == nil && len(r.Overrides) == 0 && len(r.Plans) == 0 {
		return keeper.SetRecord(plugins.Record{})
	}
	r.Version = version
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	var trees []string
	snapshots := []*Snapshot{r.Applied, r.Partial, r.Attempt}
	for plan := range maps.Values(r.Plans) {
		snapshots, trees = append(snapshots, &plan.Snapshot), append(trees, plan.Tree)
	}
	for _, s := range snapshots {
		if s != nil {
			trees = append(trees, s.Source.Tree, s.Generated.Tree, s.Generated.Over.Tree, s.Binary.Tree)
		}
	}
	slices.Sort(trees)
	trees = slices.DeleteFunc(slices.Compact(trees), func(id string) bool { return id == "" })
	return keeper.SetRecord(plugins.Record{Data: data, Trees: trees, Live: r.Current() != nil})
}

// Current returns the snapshot that can remove all that exists, or nil if
// nothing was ever applied or adopted.
func (r *Record) Current() *Snapshot {
	for _, s := range []*Snapshot{r.Attempt, r.Partial} {
		if s != nil {
			return s
		}
	}
	return r.Applied
}

// Succeed makes a snapshot the last success.
func (r *Record) Succeed(s *Snapshot) {
	*r = Record{Applied: s, Place: r.Place, Plans: r.Plans, Schema: r.Schema, Listing: r.Listing}
}

// Abandon ends an attempt that was no whole apply. It is kept only if it added resources.
func (r *Record) Abandon(added bool) {
	attempt := r.Attempt
	r.Attempt = nil
	switch current := r.Current(); {
	case attempt == nil:
	case current != nil && current.Matches(attempt):
		current.Generated = attempt.Generated
	case added:
		r.Partial = attempt
	}
}

// Changes says how a snapshot differs from an earlier one, naming no value.
func (s *Snapshot) Changes(earlier *Snapshot) []string {
	var reasons []string
	if s.Reach != earlier.Reach || s.Source.Root != earlier.Source.Root {
		reasons = append(reasons, "source changes")
	}
	reasons = append(reasons, settings.Differences(earlier.Settings, s.Settings)...)
	if !slices.Equal(s.VariableFiles, earlier.VariableFiles) {
		reasons = append(reasons, "a variables file changes")
	}
	if !slices.Equal(s.BackendFiles, earlier.BackendFiles) {
		reasons = append(reasons, "a backend configuration file changes")
	}
	if s.LockFile.Text != earlier.LockFile.Text {
		reasons = append(reasons, "the lock file changes")
	}
	return reasons
}

// Matches reports whether two snapshots give Terraform the same configuration.
func (s *Snapshot) Matches(other *Snapshot) bool { return len(s.Changes(other)) == 0 }
