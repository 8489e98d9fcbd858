package store

import (
	"embed"
	"fmt"
	"io/fs"
)

// A migration's place in the order of names is its version. One that has been
// released is never edited.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (s *Store) migrate(scripts fs.FS) error {
	names, err := fs.Glob(scripts, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	if err := s.writer.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil {
		return err
	}
	if version > len(names) {
		return fmt.Errorf("its format is version %d, and this terrace reads up to %d; use a newer terrace", version, len(names))
	}
	for ; version < len(names); version++ {
		script, err := fs.ReadFile(scripts, names[version])
		if err != nil {
			return err
		}
		err = s.Write(func(t *Tx) error {
			return t.exec(fmt.Sprintf("%s\nPRAGMA user_version = %d;", script, version+1))
		})
		if err != nil {
			return fmt.Errorf("migrating to version %d: %w", version+1, err)
		}
	}
	return nil
}
