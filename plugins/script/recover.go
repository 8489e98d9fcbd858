package script

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/child"
)

// recoverAll implements [plugins.Plugin.Recover].
func recoverAll(ctx context.Context, recovery plugins.Recovery) error {
	w := newWorkspace("", recovery.Dir)
	locks, _ := fs.Glob(os.DirFS(w.notes), "*"+lockSuffix) // the pattern is sound
	for _, name := range locks {
		owner, _, _ := strings.Cut(strings.TrimSuffix(name, lockSuffix), lockSeparator)
		warn := func(message string) { recovery.Warn(owner, message) }
		lock, err := child.AwaitLock(ctx, filepath.Join(w.notes, name), warn)
		if err != nil {
			return err
		}
		child.Unlock(lock)
	}
	w.removeAbandoned()
	return nil
}
