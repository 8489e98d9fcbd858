package providers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// Manifest is where, from a root module, init lists its children.
const Manifest = workdir.DataDir + "/modules/modules.json"

// Inits lets the modules of one execution share what an init has made.
type Inits struct{ made sync.Map }

// Alike describes an init that only chooses providers and lists local children.
type Alike struct {
	// Key holds all that decides its result, but for the files that it rewrites.
	Key string
	// Work holds the root module, whose path is Root.
	Work workdir.Dir
	Root string
	// Run runs it, and says whether its result may serve others.
	Run func() (reusable bool, err error)
}

// initResult is complete once done is closed.
type initResult struct {
	done     chan struct{}
	reusable bool
	entries  []entry
}

// entry is a file, directory or link that init left, by its path from the root module.
type entry struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// Share runs an init unless one alike has run, in which case it copies the result.
func (i *Inits) Share(ctx context.Context, init Alike) error {
	own := &initResult{done: make(chan struct{})}
	found, others := i.made.LoadOrStore(init.identity(), own)
	if !others {
		defer close(own.done)
		reusable, err := init.Run()
		if reusable && err == nil {
			own.entries, err = init.capture()
			own.reusable = err == nil
			return nil
		}
		return err
	}
	first := found.(*initResult)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-first.done:
	}
	if !first.reusable {
		_, err := init.Run()
		return err
	}
	for _, e := range first.entries {
		if err := e.restore(init.Root); err != nil {
			return err
		}
	}
	return nil
}

func (a Alike) identity() [sha256.Size]byte {
	// Init takes a missing one for empty, and reports one that it cannot read.
	lock, _ := os.ReadFile(filepath.Join(a.Root, workdir.LockFile))
	manifest, _ := os.ReadFile(filepath.Join(a.Root, Manifest))
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", a.Key, lock, manifest))
}

var errOwnResult = errors.New("init has made something that belongs to this directory")

func (a Alike) capture() ([]entry, error) {
	work, err := filepath.EvalSymlinks(filepath.Dir(string(a.Work)))
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, top := range []string{workdir.LockFile, workdir.DataDir} {
		if !exists(filepath.Join(a.Root, top)) {
			continue
		}
		err = errors.Join(err, fs.WalkDir(os.DirFS(a.Root), top, func(name string, found fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			e, err := readEntry(a.Root, name, found)
			if e.mode&fs.ModeSymlink != 0 && bytes.HasPrefix(e.content, []byte(work+"/")) {
				return errOwnResult
			}
			entries = append(entries, e)
			return err
		}))
	}
	// Terraform leaves a lock beside each package that it installs.
	return slices.DeleteFunc(entries, func(e entry) bool { return path.Ext(e.name) == ".lock" }), err
}

func readEntry(root, name string, found fs.DirEntry) (entry, error) {
	info, err := found.Info()
	if err != nil {
		return entry{}, err
	}
	e, full := entry{name: name, mode: info.Mode()}, filepath.Join(root, name)
	switch isProvider := strings.HasPrefix(name, workdir.DataDir+"/providers/"); {
	case found.IsDir(), isProvider && path.Ext(name) == ".lock":
	case isProvider && e.mode&fs.ModeSymlink != 0:
		var target string
		target, err = filepath.EvalSymlinks(full)
		e.content = []byte(target)
	case e.mode.IsRegular() && (name == workdir.LockFile || name == Manifest):
		e.content, err = os.ReadFile(full)
	default:
		err = errOwnResult
	}
	return e, err
}

func (e entry) restore(root string) error {
	name := filepath.Join(root, e.name)
	switch {
	case e.mode&fs.ModeSymlink != 0:
		return os.Symlink(string(e.content), name)
	case e.mode.IsDir():
		return os.MkdirAll(name, e.mode.Perm())
	}
	if present, err := os.ReadFile(name); err == nil && bytes.Equal(present, e.content) {
		return nil
	}
	return errors.Join(os.RemoveAll(name), os.WriteFile(name, e.content, 0o600), os.Chmod(name, e.mode.Perm()))
}
