package store

import (
	"database/sql"
	"time"
)

// Revision is one upload of a blueprint. It never changes.
type Revision struct {
	ID int64
	// MainFile is at the root of Tree.
	MainFile, Tree string
	// Origin is the absolute path or the URL that it was read from.
	Origin      string
	Description string
	Imports     Imports
}

// Imports is what parsing a revision read from outside its tree.
type Imports struct {
	// Files holds content by URL or path.
	Files map[string][]byte `json:"files,omitempty"`
	// Blueprints holds revisions by blueprint id.
	Blueprints map[string]int64 `json:"blueprints,omitempty"`
}

// Blueprint is a name for the latest of a series of revisions.
type Blueprint struct {
	ID                    string
	RevisionID            int64
	MainFile, Description string
	CreatedAt, UpdatedAt  time.Time
	CreatedBy             string
}

// AddRevision stores a revision and sets its ID.
func (t *Tx) AddRevision(r *Revision) error {
	t.OnRollback(func() { r.ID = 0 })
	return t.sql.QueryRow(`
		INSERT INTO revisions (main_file, origin, tree, description, sealed_imports) VALUES ($1, $2, $3, $4, $5) RETURNING id`,
		r.MainFile, r.Origin, r.Tree, r.Description, sealed(t.store, &r.Imports)).Scan(&r.ID)
}

const selectRevisions = `SELECT id, main_file, origin, tree, description, sealed_imports FROM revisions`

func (s *Store) scanRevision(rows *sql.Rows, r *Revision) error {
	return rows.Scan(&r.ID, &r.MainFile, &r.Origin, &r.Tree, &r.Description, sealed(s, &r.Imports))
}

// Revision returns one revision.
func (s *Store) Revision(id int64) (Revision, error) {
	return one(s.readers, &NotFoundError{Kind: "revision"}, s.scanRevision, selectRevisions+` WHERE id = $1`, id)
}

// PutBlueprint points a blueprint, new or not, at a revision.
func (t *Tx) PutBlueprint(id string, revisionID int64) error {
	return t.exec(`
		INSERT INTO blueprints VALUES ($1, $2, $3, $3, $4)
		ON CONFLICT (id) DO UPDATE SET revision_id = $2, updated_at = $3`, id, revisionID, now(), t.store.author)
}

// DeleteBlueprint removes the name. Deployments keep their revisions.
func (t *Tx) DeleteBlueprint(id string) error {
	return t.exec(`DELETE FROM blueprints WHERE id = $1`, id)
}

const selectBlueprints = `
	SELECT b.id, revision_id, main_file, description, created_at, updated_at, created_by
	FROM blueprints b JOIN revisions r ON r.id = revision_id`

func scanBlueprint(rows *sql.Rows, b *Blueprint) error {
	return rows.Scan(&b.ID, &b.RevisionID, &b.MainFile, &b.Description, timeColumn{&b.CreatedAt}, timeColumn{&b.UpdatedAt}, &b.CreatedBy)
}

// Blueprint returns one blueprint.
func (s *Store) Blueprint(id string) (Blueprint, error) {
	return one(s.readers, &NotFoundError{"blueprint", id}, scanBlueprint, selectBlueprints+` WHERE b.id = $1`, id)
}

// Blueprints lists the blueprints, oldest first.
func (s *Store) Blueprints() ([]Blueprint, error) {
	return all(s.readers, scanBlueprint, selectBlueprints+` ORDER BY created_at, b.id`)
}
