package access

import (
	"strings"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

// AuditEntry says who asked for a change, whether or not it then succeeded.
type AuditEntry struct {
	ID     int64       `json:"id"`
	Time   engine.Time `json:"time"`
	Author string      `json:"author"`
	Action string      `json:"action"`
}

// Audit records that someone asks for a change. The action must hold no secret.
func (t Tokens) Audit(identity Identity, action string) error {
	const longest = 1000
	action = strings.ToValidUTF8(strings.ReplaceAll(action[:min(len(action), longest)], "\x00", ""), "")
	return t.Store.As(identity.Name).Write(func(tx *store.Tx) error { return tx.Audit(action) })
}

// AuditEntries returns the latest entries, oldest first.
func (t Tokens) AuditEntries(last int) ([]AuditEntry, error) {
	stored, err := t.Store.AuditEntries(max(last, 0))
	entries := make([]AuditEntry, len(stored))
	for at, entry := range stored {
		entries[at] = AuditEntry{entry.ID, engine.Time(entry.Time), entry.Author, entry.Action}
	}
	return entries, err
}
