package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

// RotateKey encrypts everything again under a new key. It returns the file that
// now holds the old key, which earlier backups still need. Both keys are in the
// key file while it works, so a crash at any point leaves a store that opens.
func (s *Store) RotateKey() (retired string, err error) {
	// Replacing a link would leave the old key where its owner keeps the real one.
	keyFile, err := filepath.EvalSymlinks(s.place.KeyFile)
	if err != nil {
		return "", err
	}
	retired = keyFile + time.Now().UTC().Format(".20060102T150405.000.old")
	return retired, s.Alone(func() error {
		old, err := readKeys(keyFile)
		if err != nil {
			return err
		}
		key := randomBytes(chacha20poly1305.KeySize)
		next, err := newSealer(key)
		if err != nil {
			return err
		}
		if err := writeKeys(retired, old...); err != nil {
			return err
		}
		if err := writeKeys(keyFile, append(old, key)...); err != nil {
			return err
		}
		if err := s.Write(func(t *Tx) error { return t.reseal(next) }); err != nil {
			return err
		}
		if err := s.unlock(); err != nil {
			return err
		}
		if err := writeKeys(keyFile, key); err != nil {
			return err
		}
		return s.Compact()
	})
}

// sealedColumns asks the schema, so that none can be forgotten. Each is TABLE.COLUMN.
func (s *Store) sealedColumns(db querier) ([]string, error) {
	if s.Shared() {
		return all(db, column[string], `
			SELECT table_name || '.' || column_name FROM information_schema.columns
			WHERE table_schema = current_schema() AND starts_with(column_name, 'sealed_')`)
	}
	return all(db, column[string], `
		SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND c.name GLOB 'sealed_*'`)
}

func (t *Tx) reseal(next sealer) error {
	names, err := t.store.sealedColumns(t.sql)
	if err != nil {
		return err
	}
	for _, name := range names {
		table, field, _ := strings.Cut(name, ".")
		if err := t.resealColumn(table, field, next); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) resealColumn(table, field string, next sealer) error {
	id := "rowid"
	if t.store.Shared() {
		id = "ctid"
	}
	rows, err := all(t.sql, column[string], fmt.Sprintf(`SELECT %s FROM %s WHERE %s IS NOT NULL`, id, table, field))
	if err != nil {
		return err
	}
	read := fmt.Sprintf(`SELECT %s FROM %s WHERE %s = $1`, field, table, id)
	write := fmt.Sprintf(`UPDATE %s SET %s = $1 WHERE %s = $2`, table, field, id)
	for _, row := range rows {
		var plain []byte
		if err := t.sql.QueryRow(read, row).Scan(sealed(t.store, &plain)); err != nil {
			return err
		}
		if err := t.exec(write, next.seal(plain), row); err != nil {
			return err
		}
	}
	return nil
}
