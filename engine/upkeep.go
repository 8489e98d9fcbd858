package engine

import (
	"time"

	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Backup writes a consistent copy of the store to a new file.
func (e *Engine) Backup(path string) error { return e.store.Backup(path) }

// Restore makes a backup the store of a home or database that has none, and says where that is.
func Restore(config Config, backup string) (where string, err error) {
	return config.Place().Restore(backup)
}

// RotateKey encrypts the store under a new key, and returns the file that keeps the old one.
func (e *Engine) RotateKey() (string, error) { return e.store.RotateKey() }

// Collected counts what [Engine.Collect] removed.
type Collected struct {
	Executions   int `json:"executions"`
	AuditEntries int `json:"audit_entries"`
	Files        int `json:"files"`
	Downloads    int `json:"downloads"`
}

// Collect removes stored files that nothing refers to, the executions that ended before a time,
// and the audit log's entries from before another, which is zero to keep all. It never removes
// a state. While the store is still its alone, it calls downloads to clear the plugins' caches.
func (e *Engine) Collect(before, auditBefore time.Time, downloads func(unusedSince time.Time) (int, error)) (removed Collected, err error) {
	err = e.store.Alone(func() error {
		if err := e.recoverAllWork(); err != nil {
			return err
		}
		// Downloads go first, because removing them needs no room on a full disk.
		if removed.Downloads, err = downloads(before); err != nil {
			return err
		}
		err := e.store.Write(func(tx *store.Tx) (err error) {
			if removed.Executions, err = tx.DeleteExecutions(before); err != nil {
				return err
			}
			if removed.AuditEntries, err = tx.TrimAudit(auditBefore); err != nil {
				return err
			}
			used, err := e.usedBlobs(tx)
			if err != nil {
				return err
			}
			removed.Files, err = tx.DeleteBlobsExcept(used)
			return err
		})
		if err != nil {
			return err
		}
		return e.store.Compact()
	})
	return removed, err
}

// CollectExecutions is the part of [Engine.Collect] that can be done while others use the store.
func (e *Engine) CollectExecutions(before time.Time) (removed Collected, err error) {
	removed.Executions, err = e.store.ForgetExecutions(before)
	return removed, err
}

func (e *Engine) usedBlobs(tx *store.Tx) ([]string, error) {
	revisions, err := tx.DeleteUnusedRevisions()
	if err != nil {
		return nil, err
	}
	recorded, err := tx.RecordedTrees()
	if err != nil {
		return nil, err
	}
	var digests []string
	for _, id := range append(revisions, recorded...) {
		tree, err := source.Load(e.store, id)
		if err != nil {
			return nil, err
		}
		digests = append(digests, id)
		for _, file := range tree.Files {
			digests = append(digests, file.Digest)
		}
	}
	return digests, nil
}
