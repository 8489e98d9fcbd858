package providers

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// known is the directory that holds, as links at ADDRESS/VERSION/OS_ARCH, where init has last found each package.
func (c Cache) known() string { return string(c) + "-known" }

func packagesDir(root string) string { return filepath.Join(root, workdir.DataDir, "providers") }

// preinstall links the locked packages that earlier inits have found, as if the
// directory had been kept. Init then reads each once, and not four times. Only
// one that matches the lock file is linked, or init would write through the link.
func (c Cache) preinstall(root string, verifier *Verifier) error {
	known := c.known()
	for _, found := range packagesIn(known, filepath.Join(root, workdir.LockFile)) {
		dir := filepath.Dir(found.Program)
		target, err := filepath.EvalSymlinks(dir)
		if found.Program = filepath.Join(target, filepath.Base(found.Program)); err == nil && verifier.Verify(found) {
			if err := link(target, packagesDir(root)+strings.TrimPrefix(dir, known)); err != nil {
				return err
			}
		}
	}
	return nil
}

// remember notes where a root module's packages really are, unless that is among the work directories, which do not last.
func (c Cache) remember(root string, work workdir.Dir) error {
	passing, err := filepath.EvalSymlinks(filepath.Dir(string(work)))
	errs := []error{err}
	for _, found := range Installed(root) {
		dir := filepath.Dir(found.Program)
		name := c.known() + strings.TrimPrefix(dir, packagesDir(root))
		target, err := filepath.EvalSymlinks(dir)
		if noted, _ := os.Readlink(name); err == nil && noted != target && !strings.HasPrefix(target, passing+"/") { // no link notes nothing
			errs = append(errs, os.MkdirAll(filepath.Dir(name), 0o700), renameio.Symlink(target, name))
		}
	}
	return errors.Join(errs...)
}
