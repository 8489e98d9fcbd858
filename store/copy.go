package store

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The most that one statement inserts.
const batchCells, batchBytes = 2000, 4 << 20

// ofLivingProcesses reports whether a table is left out of a copy. Jobs mean nothing
// without their processes and River's tables, and their messages may hold borrowed secrets.
func ofLivingProcesses(table string) bool { return table == "jobs" || table == "job_messages" }

// side is one end of a copy between SQLite and PostgreSQL, which have the same format.
type side struct {
	*sql.Tx
	isPostgres bool
}

// copyStore asks SQLite's schema what there is to copy, so that no table can be forgotten.
func copyStore(from, to side) error {
	file, server := from, to
	if from.isPostgres {
		file, server = to, from
	}
	// In the order of their making, each table comes after those that it refers to.
	tables, err := all(file, column[string], `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid`)
	if err != nil {
		return err
	}
	for _, table := range slices.DeleteFunc(tables, ofLivingProcesses) {
		columns, err := all(file, column[string], `SELECT '"' || name || '"' FROM pragma_table_info($1) ORDER BY cid`, table)
		if err == nil {
			err = copyTable(from, &inserter{to: to, table: table, columns: columns})
		}
		if err == nil {
			err = copySequence(file, server, table, from.isPostgres)
		}
		if err != nil {
			return fmt.Errorf("copying the table %s: %w", table, err)
		}
	}
	return nil
}

func copyTable(from side, into *inserter) error {
	// A migration may have put rows there.
	if _, err := into.to.Exec(`DELETE FROM ` + into.table); err != nil {
		return err
	}
	query := `SELECT ` + strings.Join(into.columns, ", ") + ` FROM ` + into.table
	if from.isPostgres {
		// A whole table may not fit in memory.
		if _, err := from.Exec(`DECLARE all_` + into.table + ` NO SCROLL CURSOR FOR ` + query); err != nil {
			return err
		}
		query = `FETCH 50 FROM all_` + into.table
	}
	for {
		read, err := all(from, into.add, query)
		if err != nil {
			return err
		}
		if len(read) == 0 || !from.isPostgres {
			return into.flush()
		}
	}
}

// inserter gathers rows for one table.
type inserter struct {
	to      side
	table   string
	columns []string
	cells   []any
	size    int
}

func (i *inserter) add(rows *sql.Rows, _ *struct{}) error {
	row, err := scanCells(rows, len(i.columns))
	for _, cell := range row {
		data, _ := cell.([]byte)
		i.size += len(data)
	}
	if i.cells = append(i.cells, row...); err != nil || len(i.cells) < batchCells && i.size < batchBytes {
		return err
	}
	return i.flush()
}

func scanCells(rows *sql.Rows, count int) ([]any, error) {
	cells, targets := make([]any, count), make([]any, count)
	for at := range cells {
		targets[at] = &cells[at]
	}
	return cells, rows.Scan(targets...)
}

func (i *inserter) flush() error {
	if len(i.cells) == 0 {
		return nil
	}
	var values strings.Builder
	for at := range i.cells {
		switch {
		case at == 0:
		case at%len(i.columns) == 0:
			values.WriteString("), (")
		default:
			values.WriteString(", ")
		}
		fmt.Fprintf(&values, "$%d", at+1)
	}
	_, err := i.to.Exec(fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, i.table, strings.Join(i.columns, ", "), &values), i.cells...)
	i.cells, i.size = nil, 0
	return err
}

// copySequence keeps the ids of deleted rows from being given out again.
func copySequence(file, server side, table string, toFile bool) error {
	sequences, err := all(server, column[string], `
		SELECT pg_get_serial_sequence($1, attname) FROM pg_attribute WHERE attrelid = $1::text::regclass AND attidentity <> ''`, table)
	if len(sequences) == 0 {
		return err
	}
	var last int64
	if toFile {
		err = server.QueryRow(`SELECT last_value FROM ` + sequences[0]).Scan(&last)
		_, deleteErr := file.Exec(`DELETE FROM sqlite_sequence WHERE name = $1`, table)
		_, insertErr := file.Exec(`INSERT INTO sqlite_sequence VALUES ($1, $2)`, table, last)
		return errors.Join(err, deleteErr, insertErr)
	}
	if err := file.QueryRow(`SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1`, table).Scan(&last); err != nil || last == 0 {
		return err
	}
	_, err = server.Exec(`SELECT setval($1::text::regclass, $2)`, sequences[0], last)
	return err
}

// export fills an empty file from one snapshot of a shared store.
func (s *Store) export(path string) (err error) {
	// Nobody reads the file before it is whole and has been synced.
	db, err := sql.Open("sqlite3", fileURL(path)+"?_journal_mode=MEMORY&_synchronous=OFF")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return s.postgres.retry(func() error {
		return inTransaction(db, func(file *sql.Tx) error {
			if err := new(Store).create(file); err != nil {
				return err
			}
			return inTransaction(s.postgres.db, func(server *sql.Tx) error {
				if _, err := server.Exec(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY`); err != nil {
					return err
				}
				return copyStore(side{server, true}, side{file, false})
			})
		})
	})
}

// create makes every table at once.
func (s *Store) create(tx *sql.Tx) error {
	for version := range migrationNames(migrations) {
		if err := s.migrateFrom(tx, migrations, version); err != nil {
			return err
		}
	}
	return nil
}

// adopt makes a shared store out of a file of the present format, in one transaction.
func (s *Store) adopt(path string) (err error) {
	db, err := connect(path, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return s.reshape(func(server *sql.Tx) error {
		if err := s.checkVacant(server); err != nil {
			return err
		}
		// Reading the file may keep the transaction idle, and nobody else has a use for the store yet.
		if _, err := server.Exec(`SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
			return err
		}
		if err := s.create(server); err != nil {
			return err
		}
		return inTransaction(db, func(file *sql.Tx) error { return copyStore(side{file, false}, side{server, true}) })
	})
}

func (s *Store) checkVacant(db querier) error {
	version, err := s.version(db)
	if version > 0 {
		return fmt.Errorf("%s already holds a store, which a restore never replaces; restore into an empty database or schema", s)
	}
	return err
}
