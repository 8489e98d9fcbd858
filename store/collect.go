package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// oldExecutions chooses those that ended before a time, except each deployment's
// latest, those that a server is to take up again, and those of some deployments.
func oldExecutions(before time.Time, sparedDeployments []string) (from string, args []any) {
	from, args = `FROM executions WHERE ended_at < $1 AND id NOT IN (SELECT execution_id FROM promises)
		AND number NOT IN (SELECT max(number) FROM executions WHERE `+notRoutine+` GROUP BY deployment_id)
		AND deployment_id NOT IN (''`, []any{before.UnixMilli()}
	for _, id := range sparedDeployments {
		args = append(args, id)
		from += fmt.Sprint(", $", len(args))
	}
	return from + `)`, args
}

// DeleteExecutions removes, with their events, the executions that [oldExecutions] chooses. It returns how many there were.
func (t *Tx) DeleteExecutions(before time.Time, sparedDeployments ...string) (int, error) {
	from, args := oldExecutions(before, sparedDeployments)
	deleted, err := all(t.sql, column[int], `DELETE `+from+` RETURNING 1`, args...)
	return len(deleted), err
}

// ForgetExecutions is [Tx.DeleteExecutions] in many short transactions, which hold up no run.
func (s *Store) ForgetExecutions(before time.Time, sparedDeployments ...string) (total int, _ error) {
	from, args := oldExecutions(before, sparedDeployments)
	numbers, err := all(s.readers, column[string], `SELECT number `+from, args...)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(numbers, 50) {
		var deleted []int
		err := s.Write(func(t *Tx) (err error) {
			// One may have been resumed since.
			deleted, err = all(t.sql, column[int],
				`DELETE FROM executions WHERE ended_at < $1 AND number IN (`+strings.Join(batch, ", ")+`) RETURNING 1`, before.UnixMilli())
			return err
		})
		if err != nil {
			return total, err
		}
		total += len(deleted)
	}
	return total, nil
}

// DeleteUnusedRevisions removes the definitions and revisions that nothing
// leads to, and returns the trees of the revisions that stay.
func (t *Tx) DeleteUnusedRevisions() (trees []string, err error) {
	err = t.exec(`
		DELETE FROM definitions WHERE id NOT IN (
			SELECT definition_id FROM deployments
			UNION SELECT applied_definition_id FROM instances WHERE applied_definition_id IS NOT NULL)`)
	if err != nil {
		return nil, err
	}
	roots, err := all(t.sql, column[int64], `SELECT revision_id FROM blueprints UNION SELECT revision_id FROM definitions`)
	if err != nil {
		return nil, err
	}
	used := map[int64]bool{}
	for _, id := range roots {
		used[id] = true
	}
	// A revision imports only older ones, so one pass from the newest finds them all.
	revisions, err := all(t.sql, t.store.scanRevision, selectRevisions+` ORDER BY id DESC`)
	if err != nil {
		return nil, err
	}
	for _, revision := range revisions {
		if !used[revision.ID] {
			if err := t.exec(`DELETE FROM revisions WHERE id = $1`, revision.ID); err != nil {
				return nil, err
			}
			continue
		}
		trees = append(trees, revision.Tree)
		for _, imported := range revision.Imports.Blueprints {
			used[imported] = true
		}
	}
	return trees, nil
}

// RecordedTrees returns the trees that instances' records refer to.
func (t *Tx) RecordedTrees() ([]string, error) {
	records, err := all(t.sql, t.store.scanRecord, `SELECT sealed_record FROM instances WHERE sealed_record IS NOT NULL`)
	trees := map[string]bool{}
	for _, record := range records {
		for _, tree := range record.Trees {
			trees[tree] = true
		}
	}
	return slices.Collect(maps.Keys(trees)), err
}

// DeleteBlobsExcept removes every blob whose digest is not listed, and returns how many.
func (t *Tx) DeleteBlobsExcept(digests []string) (deleted int, err error) {
	kept := make(map[string]bool, len(digests))
	for _, digest := range digests {
		kept[t.store.privateName(digest)] = true
	}
	names, err := all(t.sql, column[string], `SELECT name FROM blobs`)
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		if kept[name] {
			continue
		}
		if err := t.exec(`DELETE FROM blobs WHERE name = $1`, name); err != nil {
			return 0, err
		}
		deleted++
	}
	return deleted, nil
}

// Compact gives free space back, and leaves no trace of deleted rows in the files.
func (s *Store) Compact() error {
	if !s.Shared() {
		_, err := s.writer.Exec(`VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
		return err
	}
	tables, err := all(s.readers, column[string], `
		SELECT DISTINCT quote_ident(table_name) FROM information_schema.columns
		WHERE table_schema = current_schema() AND (starts_with(column_name, 'sealed_') OR table_name = 'journal')`)
	if err != nil {
		return err
	}
	return s.postgres.retry(func() error {
		_, err := s.writer.Exec(`VACUUM FULL ` + strings.Join(tables, ", "))
		return err
	})
}
