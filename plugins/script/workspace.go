package script

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/child"
)

//go:embed python/*.py python/*/*.py
var pythonFiles embed.FS

const (
	tempPrefix    = "terrace-scripts-"
	lockSuffix    = ".lock"
	lockSeparator = "@"
	// maxTempDir leaves room for our names in a socket's path, which has 104 bytes on macOS.
	maxTempDir = 60
)

// workspace is an execution's private temporary directory, with bin/ctx, the
// Python package, and a numbered directory for each script and download. It is
// not in the work directory, whose path may be long or hold spaces.
type workspace struct {
	// notes is in the deployment's work directory. It holds what the next run must
	// know if we die: where the workspace is, and whose scripts are running.
	notes string
	// dir is set once create has succeeded.
	dir           string
	create        func() error
	installPython func() error
	count         atomic.Int64
}

func newWorkspace(executable, deploymentDir string) *workspace {
	w := &workspace{notes: filepath.Join(deploymentDir, ".scripts")}
	w.create = sync.OnceValue(func() error { return w.setUp(executable) })
	w.installPython = sync.OnceValue(func() error { return os.CopyFS(w.dir, pythonFiles) })
	return w
}

func (w *workspace) link() string { return filepath.Join(w.notes, "workspace") }

func (w *workspace) bin() string { return filepath.Join(w.dir, "bin") }

func (w *workspace) removeAbandoned() {
	if abandoned, err := os.Readlink(w.link()); err == nil {
		if strings.HasPrefix(filepath.Base(abandoned), tempPrefix) {
			os.RemoveAll(abandoned)
		}
		os.Remove(w.link())
	}
}

func (w *workspace) setUp(executable string) error {
	w.removeAbandoned()
	parent := os.TempDir()
	if len(parent) > maxTempDir || !filepath.IsAbs(parent) || strings.Contains(parent, ":") {
		parent = "/tmp"
	}
	// The note comes first, so that no crash leaves a directory that nobody knows of.
	dir := filepath.Join(parent, tempPrefix+rand.Text()[:10])
	if err := errors.Join(os.MkdirAll(w.notes, 0o700), os.Symlink(dir, w.link())); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return errors.Join(err, os.Remove(w.link()))
	}
	w.dir = dir
	return errors.Join(os.Mkdir(w.bin(), 0o700), os.Symlink(executable, filepath.Join(w.bin(), ctxName)))
}

func (w *workspace) newDirectory() (string, error) {
	dir := filepath.Join(w.dir, strconv.FormatInt(w.count.Add(1), 10))
	return dir, os.Mkdir(dir, 0o700)
}

func (w *workspace) remove() error {
	if w.dir == "" {
		return nil
	}
	err := os.RemoveAll(w.dir)
	os.Remove(w.link())
	os.Remove(w.notes) // It stays if it holds the lock of an earlier run's script.
	return err
}

// lock sets the workspace up, and waits until no script that outlived an earlier
// run is at work on the operation's instance.
func (w *workspace) lock(ctx context.Context, op *plugins.Operation) (*os.File, error) {
	if err := w.create(); err != nil {
		return nil, err
	}
	name := filepath.Base(op.Instance.Dir)
	// Relationship operations run side by side, so each has a lock of its own.
	if op.Source != nil {
		name = filepath.Base(op.Source.Dir) + lockSeparator + rand.Text()
	}
	return child.AwaitLock(ctx, filepath.Join(w.notes, name+lockSuffix), func(message string) { op.Log(plugins.Warn, message) })
}

func writeRunnable(name string, content []byte, mode os.FileMode) error {
	// A process forked meanwhile would hold the file open, and running it would fail as "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(name, content, mode)
}
