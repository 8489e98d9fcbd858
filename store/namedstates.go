package store

import (
	"database/sql"
	"strconv"
	"time"
)

// NamedState describes one kept version of a state that belongs to no node.
type NamedState struct {
	ID   int64
	Name string
	// Lineage is empty in the version that stands for a deletion.
	Lineage   string
	Serial    int64
	Resources int
	CreatedAt time.Time
	CreatedBy string
}

const selectNamedStates = `SELECT id, name, lineage, serial, resources, created_at, created_by FROM named_states`

func scanNamedState(rows *sql.Rows, v *NamedState) error {
	return rows.Scan(&v.ID, &v.Name, &v.Lineage, &v.Serial, &v.Resources, timeColumn{&v.CreatedAt}, &v.CreatedBy)
}

// NamedStates lists the newest version of each name.
func (s *Store) NamedStates() ([]NamedState, error) {
	return all(s.readers, scanNamedState, selectNamedStates+` WHERE id IN (SELECT max(id) FROM named_states GROUP BY name) ORDER BY name`)
}

// NamedStateVersions lists a name's versions, oldest first.
func (s *Store) NamedStateVersions(name string) ([]NamedState, error) {
	return all(s.readers, scanNamedState, selectNamedStates+` WHERE name = $1 ORDER BY id`, name)
}

// NamedStateData returns the content of one of a name's versions.
func (s *Store) NamedStateData(name string, id int64) ([]byte, error) {
	return one(s.readers, &NotFoundError{"version " + strconv.FormatInt(id, 10) + " of the state", name}, s.scanSealedBytes,
		`SELECT sealed_data FROM named_states WHERE name = $1 AND id = $2`, name, id)
}

// NewestNamedState returns a name's content, which is empty if there is none.
func (s *Store) NewestNamedState(name string) ([]byte, error) {
	return s.newestNamedState(s.readers, name)
}

// NewestNamedState returns a name's content, which is empty if there is none.
func (t *Tx) NewestNamedState(name string) ([]byte, error) {
	return t.store.newestNamedState(t.sql, name)
}

func (s *Store) newestNamedState(db querier, name string) ([]byte, error) {
	return firstOrZero(db, s.scanSealedBytes, `SELECT sealed_data FROM named_states WHERE name = $1 ORDER BY id DESC LIMIT 1`, name)
}

// AddNamedState makes a state its name's newest.
func (t *Tx) AddNamedState(v NamedState, data []byte) error {
	return t.exec(`
		INSERT INTO named_states (name, lineage, serial, resources, created_at, created_by, sealed_data)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		v.Name, v.Lineage, v.Serial, v.Resources, now(), t.store.author, sealed(t.store, &data))
}
