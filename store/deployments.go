package store

import (
	"database/sql"
	"slices"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

// Definition is a revision with the inputs that were given for it. It never changes.
type Definition struct {
	ID, RevisionID int64
	Inputs         value.Value
}

// Deployment is one installation of a blueprint.
type Deployment struct {
	ID, BlueprintID      string
	DefinitionID         int64
	DisplayName          string
	CreatedAt, UpdatedAt time.Time
	CreatedBy            string
}

// AddDefinition stores a definition and sets its ID.
func (t *Tx) AddDefinition(d *Definition) error {
	return t.sql.QueryRow(`INSERT INTO definitions (revision_id, sealed_inputs) VALUES ($1, $2) RETURNING id`,
		d.RevisionID, sealed(t.store, &d.Inputs)).Scan(&d.ID)
}

// Definition returns one definition.
func (s *Store) Definition(id int64) (Definition, error) {
	scan := func(rows *sql.Rows, d *Definition) error {
		return rows.Scan(&d.ID, &d.RevisionID, sealed(s, &d.Inputs))
	}
	return one(s.readers, &NotFoundError{Kind: "definition"}, scan,
		`SELECT id, revision_id, sealed_inputs FROM definitions WHERE id = $1`, id)
}

// PutDeployment creates or updates a deployment.
func (t *Tx) PutDeployment(d Deployment) error {
	return t.exec(`
		INSERT INTO deployments VALUES ($1, $2, $3, $4, $5, $5, $6, $6, $7)
		ON CONFLICT (id) DO UPDATE SET blueprint_id = $2, definition_id = $3, display_name = $4, updated_at = $6`,
		d.ID, d.BlueprintID, d.DefinitionID, d.DisplayName, sealed(t.store, new([]string)), now(), t.store.author)
}

// DeleteDeployment removes a deployment with its instances and executions. Its states stay.
func (t *Tx) DeleteDeployment(id string) error {
	if err := t.exec(`DELETE FROM dependencies WHERE provider_id = $1`, id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM deployments WHERE id = $1`, id)
}

const selectDeployments = `SELECT id, blueprint_id, definition_id, display_name, created_at, updated_at, created_by FROM deployments`

func scanDeployment(rows *sql.Rows, d *Deployment) error {
	return rows.Scan(&d.ID, &d.BlueprintID, &d.DefinitionID, &d.DisplayName, timeColumn{&d.CreatedAt}, timeColumn{&d.UpdatedAt}, &d.CreatedBy)
}

// Deployment returns one deployment.
func (s *Store) Deployment(id string) (Deployment, error) {
	return one(s.readers, &NotFoundError{"deployment", id}, scanDeployment, selectDeployments+` WHERE id = $1`, id)
}

// Deployments lists a blueprint's deployments, or all for "", oldest first.
func (s *Store) Deployments(blueprintID string) ([]Deployment, error) {
	return all(s.readers, scanDeployment,
		selectDeployments+` WHERE `+matching("blueprint_id", blueprintID)+` ORDER BY created_at, id`, blueprintID)
}

func (s *Store) texts(q querier, column, deploymentID string) ([]string, error) {
	scan := func(rows *sql.Rows, texts *[]string) error { return rows.Scan(sealed(s, texts)) }
	return one(q, &NotFoundError{"deployment", deploymentID}, scan, `SELECT `+column+` FROM deployments WHERE id = $1`, deploymentID)
}

// Hidden returns the texts that a deployment's hidden inputs have ever held.
func (s *Store) Hidden(deploymentID string) ([]string, error) {
	return s.texts(s.readers, "sealed_hidden", deploymentID)
}

// AddHidden adds to what [Store.Hidden] returns.
func (t *Tx) AddHidden(deploymentID string, more []string) error {
	if len(more) == 0 {
		return nil
	}
	texts, err := t.store.texts(t.sql, "sealed_hidden", deploymentID)
	if err != nil {
		return err
	}
	texts = slices.Compact(slices.Sorted(slices.Values(append(texts, more...))))
	return t.exec(`UPDATE deployments SET sealed_hidden = $1 WHERE id = $2`, sealed(t.store, &texts), deploymentID)
}

// Concealed returns the texts that a deployment's runs have found to be secret.
func (s *Store) Concealed(deploymentID string) ([]string, error) {
	return s.texts(s.readers, "sealed_concealed", deploymentID)
}

// SetConcealed replaces what [Store.Concealed] returns.
func (t *Tx) SetConcealed(deploymentID string, texts []string) error {
	return t.exec(`UPDATE deployments SET sealed_concealed = $1 WHERE id = $2`, sealed(t.store, &texts), deploymentID)
}
