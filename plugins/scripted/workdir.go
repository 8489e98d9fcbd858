package scripted

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/child"
	"github.com/terrace/terrace/plugins/source"
)

// Below the deployment's work directory, these hold an entry for each instance
// that is at work: its files, its lock, and the id of the tree that a create,
// update or delete was given.
const (
	filesDir    = ".scripted-files"
	locksDir    = ".scripted-locks"
	changingDir = ".scripted-changing"
)

// workdir is the copy of the blueprint in which scripts run. It is an instance's own for one operation.
type workdir struct {
	treeCopy
	deploymentDir, name string
	lock                *os.File
	// laid is the id of the tree that dir holds.
	laid string
	// startedIn lists the scripts' working directories.
	startedIn []string
	// haunted is set once a script has left a process behind, which may yet write here.
	haunted bool
}

func newWorkdir(deploymentDir, instanceDir string) workdir {
	w := workdir{deploymentDir: deploymentDir, name: filepath.Base(instanceDir)}
	w.dir = w.entry(filesDir)
	return w
}

func (w *workdir) entry(parent string) string { return filepath.Join(w.deploymentDir, parent, w.name) }

func (w *workdir) open(ctx context.Context, warn func(string)) (err error) {
	if w.lock != nil {
		return nil
	}
	for _, parent := range []string{filesDir, locksDir, changingDir} {
		if err := os.MkdirAll(filepath.Join(w.deploymentDir, parent), 0o700); err != nil {
			return err
		}
	}
	w.lock, err = child.AwaitLock(ctx, w.entry(locksDir), warn)
	return err
}

// lay writes a tree, and over it the files that earlier scripts wrote.
func (w *workdir) lay(ctx context.Context, from *spares, blobs plugins.Blobs, id string, tree source.Tree, earlier written) error {
	// A script is about to run here.
	defer func() { w.surveyed = false }()
	if w.laid == id {
		return nil
	}
	generated, err := earlier.over(blobs, tree)
	if err != nil {
		return err
	}
	fill := func() error { return w.become(blobs, tree) }
	if w.laid == "" {
		w.files = nil
		err = from.take(ctx, &w.treeCopy, fill)
	} else if err = w.sweep(); err == nil {
		err = fill()
	}
	if w.laid = ""; err != nil {
		return err
	}
	if err = generated.Restore(blobs, w.dir); err == nil {
		w.laid = id
	}
	return err
}

// markChanging tells a later run, should this one die, that the files are worth collecting.
func (w *workdir) markChanging() error { return os.Symlink(w.laid, w.entry(changingDir)) }

// collect saves a record, with the files that differ from the tree that was laid.
func (w *workdir) collect(keeper plugins.Keeper, tree source.Tree, r *record) error {
	var filesErr error
	if r.Type != "" {
		filesErr = w.storeGenerated(keeper, tree, r)
	}
	if err := r.save(keeper); err != nil {
		return errors.Join(filesErr, err)
	}
	return errors.Join(filesErr, os.Remove(w.entry(changingDir)))
}

func (w *workdir) storeGenerated(blobs plugins.Blobs, tree source.Tree, r *record) error {
	found, err := w.scanTouched()
	overwritten := map[string]string{}
	generated := found.Filter(func(file source.File) bool {
		given, had := tree.Lookup(file.Path)
		if had && given != file && given.Mode.IsRegular() {
			overwritten[file.Path] = given.Digest
		}
		return given != file
	})
	var id string
	if err == nil && len(generated.Files) > 0 {
		id, err = source.Save(blobs, w.dir, generated)
	}
	if err == nil {
		r.written = written{id, overwritten}
		return nil
	}
	rescued := w.entry(plugins.RescueDir) + "-" + rand.Text()[:8]
	w.laid = ""
	return errors.Join(fmt.Errorf("the files that the script wrote cannot be stored, and are moved to %s: %w", rescued, err),
		os.MkdirAll(filepath.Dir(rescued), 0o700), os.Rename(w.dir, rescued))
}

// close removes the files, unless they have yet to be collected. Those of the blueprint become a spare.
func (w *workdir) close(to *spares) error {
	if w.lock == nil {
		return nil
	}
	if _, err := os.Lstat(w.entry(changingDir)); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, w.lock.Close())
	}
	defer child.Unlock(w.lock)
	if w.laid != "" && !w.haunted {
		to.offer(w.treeCopy, w.startedIn)
	}
	return source.RemoveAll(w.dir)
}

// recoverAll implements [plugins.Plugin.Recover].
func recoverAll(ctx context.Context, recovery plugins.Recovery) error {
	abandoned := newSpares(recovery.Dir)
	locks, _ := os.ReadDir(filepath.Join(recovery.Dir, locksDir)) // there may be no such directory
	for _, lock := range locks {
		w := newWorkdir(recovery.Dir, lock.Name())
		if err := w.open(ctx, func(message string) { recovery.Warn(w.name, message) }); err != nil {
			return err
		}
		if err := errors.Join(w.salvage(recovery.Keeper(w.name)), w.close(abandoned)); err != nil {
			return err
		}
	}
	return abandoned.remove()
}

// salvage collects what the script of a dead run wrote, which its delete may need.
func (w *workdir) salvage(keeper plugins.Keeper) error {
	id, err := os.Readlink(w.entry(changingDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, dirErr := os.Stat(w.dir); err != nil || keeper == nil || dirErr != nil {
		return os.Remove(w.entry(changingDir))
	}
	r, err := loadRecord(keeper)
	if err != nil {
		return err
	}
	tree, err := source.Load(keeper, id)
	if err != nil {
		return err
	}
	return w.collect(keeper, tree, &r)
}
