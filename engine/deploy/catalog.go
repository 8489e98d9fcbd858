// Package deploy turns blueprints and inputs into deployments, and keeps them in the store.
//
// A deployment points at one [Definition]: a revision of a blueprint with its
// inputs. Each instance also remembers the definition that was last applied to
// it, so that it can be compared with what is wanted, and removed after its node
// has left the blueprint. The package runs no operation.
package deploy

import (
	"fmt"
	"io/fs"
	"regexp"
	"sync"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Catalog reads blueprints and deployments. It is safe for concurrent use.
type Catalog struct {
	Store   *store.Store
	Fetcher source.Fetcher
	Plugins Plugins
	// Borrowed secrets come before the store's.
	Borrowed *borrow.Secrets
	*Parsed
}

// Parsed holds stored revisions and definitions, which never change, for the catalogs of one store.
type Parsed struct {
	revisions   cache[Revision]
	definitions cache[Definition]
}

// Revision is a parsed blueprint with its files. Its ID is 0 until it is stored.
type Revision struct {
	store.Revision
	Blueprint *blueprint.Blueprint
	// Sent is set if it has just come from another machine, so that its origin means nothing here.
	Sent  bool
	files fs.FS
	// trees holds the trees of imported blueprints, by their ids.
	trees map[string]string
}

// TreeOf returns the tree that holds the files of a node or operation with the given origin.
func (r *Revision) TreeOf(origin string) string {
	if origin == "" {
		return r.Tree
	}
	return r.trees[origin]
}

// Definition is a revision bound to inputs. Its ID is 0 until it is stored.
type Definition struct {
	ID       int64
	Revision *Revision
	// Given holds the inputs that users gave, without defaults.
	Given value.Value
	Bound *blueprint.Bound
}

// Define binds inputs to a revision.
func Define(revision *Revision, given value.Value) (*Definition, error) {
	given = value.Merge(given)
	bound, err := revision.Blueprint.Bind(given)
	if err != nil {
		return nil, err
	}
	return &Definition{Revision: revision, Given: given, Bound: bound}, nil
}

// Latest returns the revision that a blueprint's id stands for.
func (c *Catalog) Latest(blueprintID string) (*Revision, error) {
	stored, err := c.Store.Blueprint(blueprintID)
	if err != nil {
		return nil, err
	}
	return c.revision(stored.RevisionID)
}

func (c *Catalog) revision(id int64) (*Revision, error) {
	if known := c.revisions.get(id); known != nil {
		return known, nil
	}
	stored, from, err := storedSource(c.Store, id)
	if err != nil {
		return nil, err
	}
	revision := &Revision{Revision: stored}
	if err := revision.parse(c.Store, from); err != nil {
		return nil, err
	}
	return c.revisions.add(id, revision), nil
}

func (r *Revision) parse(s *store.Store, from blueprint.Source) (err error) {
	if r.Blueprint, err = blueprint.Parse(from); err != nil {
		return err
	}
	r.files, r.Description, r.trees = from.Files, r.Blueprint.Description, map[string]string{}
	return r.findTrees(s, r.Imports)
}

func (r *Revision) findTrees(s *store.Store, imports store.Imports) error {
	for name, id := range imports.Blueprints {
		imported, err := s.Revision(id)
		if err != nil {
			return err
		}
		if err := r.findTrees(s, imported.Imports); err != nil {
			return err
		}
		r.trees[name] = imported.Tree
	}
	return nil
}

// Library holds the blueprints that others can import: a store, or a server's.
type Library interface {
	plugins.Blobs
	Blueprint(id string) (store.Blueprint, error)
	Revision(id int64) (store.Revision, error)
}

// storedSource gives the parser a revision exactly as it was uploaded, imports included.
func storedSource(s Library, id int64) (store.Revision, blueprint.Source, error) {
	revision, err := s.Revision(id)
	if err != nil {
		return revision, blueprint.Source{}, err
	}
	tree, err := source.Load(s, revision.Tree)
	return revision, blueprint.Source{
		Files: tree.FS(s),
		Main:  revision.MainFile,
		Fetch: func(location string) ([]byte, error) {
			if data, ok := revision.Imports.Files[location]; ok {
				return data, nil
			}
			return nil, fs.ErrNotExist
		},
		Stored: func(name string) (blueprint.Source, error) {
			_, from, err := storedSource(s, revision.Imports.Blueprints[name])
			return from, err
		},
	}, err
}

func (c *Catalog) definition(id int64) (*Definition, error) {
	if known := c.definitions.get(id); known != nil {
		return known, nil
	}
	stored, err := c.Store.Definition(id)
	if err != nil {
		return nil, err
	}
	revision, err := c.revision(stored.RevisionID)
	if err != nil {
		return nil, err
	}
	definition, err := Define(revision, stored.Inputs)
	if err != nil {
		return nil, err
	}
	definition.ID = id
	return c.definitions.add(id, definition), nil
}

// Publish stores a revision, if it is new, as a blueprint's latest.
func (r *Revision) Publish(tx *store.Tx, blueprintID string) error {
	if r.ID == 0 {
		if err := tx.AddRevision(&r.Revision); err != nil {
			return err
		}
	}
	return tx.PutBlueprint(blueprintID, r.ID)
}

// longestID leaves room for a suffix in a file name, which an id becomes.
const longestID = 200

var notInID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[.-]+|[^\pL\pN._-]+`) })

// CheckID refuses what cannot name a blueprint, a deployment or a secret.
func CheckID(kind, id string) error {
	if id == "" || len(id) > longestID || notInID().MatchString(id) {
		return fmt.Errorf(`%q cannot name a %s: use up to %d letters, digits, "-", "." and "_", and start with neither "-" nor "."`,
			id, kind, longestID)
	}
	return nil
}

// Declared returns those of the inputs that the revision declares.
func (r *Revision) Declared(inputs value.Value) value.Value {
	var entries []value.Entry
	for _, input := range r.Blueprint.Inputs {
		if given, ok := inputs.Lookup(input.Name); ok {
			entries = append(entries, value.Entry{Key: input.Name, Value: given})
		}
	}
	return value.Map(entries...)
}
