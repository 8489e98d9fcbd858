package store

import "database/sql"

// Label is one value of one key on a deployment.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Declared tells the blueprint's labels from those that a user gave.
	Declared bool `json:"-"`
}

// SetLabels replaces a deployment's labels.
func (t *Tx) SetLabels(deploymentID string, labels []Label) error {
	if err := t.exec(`DELETE FROM labels WHERE deployment_id = $1`, deploymentID); err != nil {
		return err
	}
	for position, label := range labels {
		err := t.exec(`INSERT INTO labels VALUES ($1, $2, $3, $4, $5)`, deploymentID, position, label.Key, label.Value, label.Declared)
		if err != nil {
			return err
		}
	}
	return nil
}

// Labels returns a deployment's labels in the order in which they were set.
func (s *Store) Labels(deploymentID string) ([]Label, error) {
	scan := func(rows *sql.Rows, l *Label) error { return rows.Scan(&l.Key, &l.Value, &l.Declared) }
	return all(s.readers, scan, `SELECT key, value, declared FROM labels WHERE deployment_id = $1 ORDER BY position`, deploymentID)
}

// AllLabels returns every deployment's labels by its id, in the order given.
func (s *Store) AllLabels() (map[string][]Label, error) {
	labels := map[string][]Label{}
	scan := func(rows *sql.Rows, id *string) error {
		var l Label
		err := rows.Scan(id, &l.Key, &l.Value, &l.Declared)
		labels[*id] = append(labels[*id], l)
		return err
	}
	_, err := all(s.readers, scan, `SELECT deployment_id, key, value, declared FROM labels ORDER BY position`)
	return labels, err
}

// Labelled returns the ids of the deployments that have a label.
func (s *Store) Labelled(key, text string) ([]string, error) {
	return all(s.readers, column[string], `
		SELECT DISTINCT deployment_id FROM labels WHERE key = $1 AND value = $2
		AND substr(key || '=' || value, 1, 500) = substr($1 || '=' || $2, 1, 500) ORDER BY deployment_id`, key, text)
}
