package store

import (
	"database/sql"
	"encoding/json"
	"time"
)

// Preview is a deployment's latest plan, finished or not, where every server can show it.
type Preview struct {
	DeploymentID, ID, CreatedBy string
	CreatedAt, UpdatedAt        time.Time
	Content                     json.RawMessage
}

// PutPreview stores a preview in place of its deployment's earlier one.
func (t *Tx) PutPreview(p Preview) error {
	return t.exec(`
		INSERT INTO previews (deployment_id, id, created_by, created_at, updated_at, sealed_content) VALUES ($1, $2, $3, $4, $4, $5)
		ON CONFLICT (deployment_id) DO UPDATE SET id = $2, created_by = $3, created_at = $4, updated_at = $4, sealed_content = $5`,
		p.DeploymentID, p.ID, t.store.author, now(), sealed(t.store, &p.Content))
}

// UpdatePreview replaces a preview's content, and reports whether the preview was still there.
func (t *Tx) UpdatePreview(p Preview) (bool, error) {
	return t.changes(`UPDATE previews SET updated_at = $1, sealed_content = $2 WHERE deployment_id = $3 AND id = $4`,
		now(), sealed(t.store, &p.Content), p.DeploymentID, p.ID)
}

// DeletePreview removes a deployment's preview, if it has one.
func (t *Tx) DeletePreview(deploymentID string) error {
	return t.exec(`DELETE FROM previews WHERE deployment_id = $1`, deploymentID)
}

// Preview returns a deployment's preview.
func (s *Store) Preview(deploymentID string) (Preview, error) {
	scan := func(rows *sql.Rows, p *Preview) error {
		return rows.Scan(&p.DeploymentID, &p.ID, &p.CreatedBy, timeColumn{&p.CreatedAt}, timeColumn{&p.UpdatedAt}, sealed(s, &p.Content))
	}
	return one(s.readers, &NotFoundError{"plan of deployment", deploymentID}, scan, `
		SELECT deployment_id, id, created_by, created_at, updated_at, sealed_content FROM previews WHERE deployment_id = $1`, deploymentID)
}
