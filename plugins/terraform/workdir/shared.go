package workdir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
)

const sharedDir = ".trees"

// Shared holds the read-only copies of trees that one execution's work directories link into.
type Shared struct {
	deployment string
	// own keeps this execution from trusting what a dead one left half written.
	own    string
	copies sync.Map
}

// NewShared keeps its copies under a deployment's work directory.
func NewShared(deployment string) *Shared { return &Shared{deployment: deployment, own: rand.Text()} }

func (s *Shared) dir() string { return filepath.Join(s.deployment, sharedDir) }

func (s *Shared) copyOf(blobs plugins.Blobs, id string, tree source.Tree) (string, error) {
	dir := filepath.Join(s.dir(), s.own, id)
	restore, _ := s.copies.LoadOrStore(id, sync.OnceValue(func() error {
		files := slices.Clone(tree.Filter(func(f source.File) bool { return !isState(f.Path) }).Files)
		for at := range files {
			files[at].Mode &^= fs.FileMode(0o222)
		}
		return errors.Join(source.Tree{Files: files}.Restore(blobs, dir), os.MkdirAll(dir+"-links", 0o700))
	}))
	return dir, restore.(func() error)()
}

// linkTo makes a symbolic link to an entry of a shared copy. A module may have a
// thousand neighbours, and another name for a link costs a fraction of a new one.
func linkTo(shared, name, link string) error {
	target, first := filepath.Join(shared, name), fmt.Sprintf("%s-links/%x", shared, sha256.Sum256([]byte(name)))
	err := unix.Linkat(unix.AT_FDCWD, first, unix.AT_FDCWD, link, 0)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Symlink(target, link); err != nil {
		return err
	}
	_ = unix.Linkat(unix.AT_FDCWD, link, unix.AT_FDCWD, first, 0) // without it, the next module makes its own
	return nil
}

// Remove deletes the copies, earlier executions' too, unless a command that outlived one may be reading them.
func (s *Shared) Remove() error {
	if _, err := os.Lstat(s.dir()); os.IsNotExist(err) {
		return nil
	}
	locks, _ := os.ReadDir(filepath.Join(s.deployment, locksDir)) // with no locks, nothing runs
	for _, lock := range locks {
		if _, busy := Dir(filepath.Join(s.deployment, lock.Name())).Busy(); busy {
			return source.RemoveAll(filepath.Join(s.dir(), s.own))
		}
	}
	return source.RemoveAll(s.dir())
}
