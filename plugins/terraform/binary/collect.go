package binary

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MarkUsed notes that a cached directory is in use.
func MarkUsed(dir string) {
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // at worst it is collected early, and fetched again
}

// RemoveUnused removes the directories of a cache that match a pattern and were last used before a time.
func RemoveUnused(cache, pattern string, unusedSince time.Time) (removed int, err error) {
	names, err := fs.Glob(os.DirFS(cache), pattern)
	for _, name := range names {
		dir := filepath.Join(cache, name)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !info.ModTime().Before(unusedSince) {
			continue
		}
		// Out of sight first, since half a copy would pass for a whole one.
		doomed := filepath.Join(filepath.Dir(dir), ".removed")
		if err := os.RemoveAll(doomed); err != nil {
			return removed, err
		}
		if err := os.Rename(dir, doomed); err != nil {
			return removed, err
		}
		if err := os.RemoveAll(doomed); err != nil {
			return removed, err
		}
		removed++
	}
	return removed, err
}
