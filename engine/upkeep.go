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
		spared, err := e.deploymentsInDoubt()
		if err != nil {
			return err
		}
		err = e.store.Write(func(tx *store.Tx) (err error) {
			if removed.Executions, err = tx.DeleteExecutions(before, spared...); err != nil {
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
	spared, err := e.deploymentsInDoubt()
	if err == nil {
		removed.Executions, err = e.store.ForgetExecutions(before, spared...)
	}
	return removed, err
}

// deploymentsInDoubt lists those whose history must stay, since it alone keeps what a run left in doubt from running again unasked.
func (e *Engine) deploymentsInDoubt() (inDoubt []string, _ error) {
	ids, err := e.deploymentIDs("")
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		switch doubtful, err := e.hasDoubts(id); {
		case err != nil:
			return nil, err
		case doubtful:
			inDoubt = append(inDoubt, id)
		}
	}
	return inDoubt, nil
}

func (e *Engine) hasDoubts(deploymentID string) (bool, error) {
	if _, found, err := e.cutShort(deploymentID); found || err != nil {
		return found, err
	}
	// A later run that went well does not settle a script that it left out.
	earlier, err := e.store.CutShort(deploymentID)
	if len(earlier) == 0 {
		return false, err
	}
	d, err := e.load(deploymentID)
	if err != nil {
		return false, err
	}
	for _, execution := range earlier {
		if steps, err := e.unsettledSteps(d, execution); len(steps) > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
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
