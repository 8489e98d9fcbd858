package store

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
)

// awkward is text that PostgreSQL cannot hold as it is.
const awkward = "a\x00b\xff\xc3 \uFDD0" + "41\uFFFD é'\\"

// schema is an empty SQLite store, to ask about tables and columns.
func schema(t *testing.T) (db querier, tables []string) {
	t.Helper()
	dir := t.TempDir()
	db = openAt(t, Place{Dir: dir, KeyFile: keyIn(dir)}).readers
	tables, err := all(db, column[string], `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid`)
	must(t, err)
	return db, tables
}

// fillEveryTable calls fill, and then makes up a row for each table that is still empty.
func fillEveryTable(t *testing.T, s *Store) {
	t.Helper()
	fill(t, s)
	db, tables := schema(t)
	for _, table := range tables {
		if len(rowsOf(t, s, table)) > 0 {
			continue
		}
		var names, places []string
		cells, err := all(db, func(rows *sql.Rows, cell *any) error {
			var name, kind, parent string
			err := rows.Scan(&name, &kind, &parent)
			names, places = append(names, name), append(places, fmt.Sprint("$", len(places)+1))
			switch {
			case parent != "":
				*cell = map[string]any{"deployments": "d", "instances": "i", "executions": "x", "revisions": 1, "definitions": 1}[parent]
				if *cell == nil {
					*cell = rowsOf(t, s, parent)[0][0]
				}
			case strings.HasPrefix(name, "sealed_"):
				*cell = s.cipher.seal([]byte(`"` + private + `"`))
			default:
				*cell = map[string]any{"TEXT": awkward, "INTEGER": int64(1) << 40, "BOOLEAN": true, "BLOB": []byte{}}[kind]
			}
			return err
		}, `SELECT c.name, c.type, coalesce(f."table", '') FROM pragma_table_info($1) c
			LEFT JOIN pragma_foreign_key_list($1) f ON f."from" = c.name WHERE NOT (c.pk AND c.name = 'id' AND c.type = 'INTEGER')`, table)
		must(t, err)
		insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(names, ", "), strings.Join(places, ", "))
		must(t, s.Write(func(tx *Tx) error { return tx.exec(insert, cells...) }))
	}
}

func rowsOf(t *testing.T, s *Store, table string) [][]any {
	t.Helper()
	found, err := all(s.readers, func(rows *sql.Rows, row *[]any) error {
		names, err := rows.Columns()
		must(t, err)
		*row, err = scanCells(rows, len(names))
		return err
	}, `SELECT * FROM `+table+` ORDER BY 1, 2`)
	must(t, err)
	return found
}
