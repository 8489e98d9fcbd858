package providers

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/sys/unix"

	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// Package is a provider that init has chosen for a root module.
type Package struct {
	// Address is HOST/NAMESPACE/TYPE.
	Address string
	// Program is the executable's path, and Size its length.
	Program string
	Size    int64
	// hashes are those that the lock file accepts.
	hashes []string
}

// Installed lists the providers of a root module's lock file that have one executable in its data directory.
func Installed(root string) []Package {
	return packagesIn(packagesDir(root), filepath.Join(root, workdir.LockFile))
}

func packagesIn(dir, lockFile string) []Package {
	var packages []Package
	for _, lock := range readLocks(lockFile) {
		pattern := path.Join(lock.Address, lock.Version, "*", "terraform-provider-"+path.Base(lock.Address)+"*")
		if programs, _ := fs.Glob(os.DirFS(dir), pattern); len(programs) == 1 { // a bad pattern matches none
			program := filepath.Join(dir, programs[0])
			if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() {
				packages = append(packages, Package{lock.Address, program, info.Size(), lock.Hashes})
			}
		}
	}
	return packages
}

// Chosen lists the addresses of the providers that init has chosen for a root module.
func Chosen(root string) []string {
	var addresses []string
	for _, lock := range readLocks(filepath.Join(root, workdir.LockFile)) {
		addresses = append(addresses, lock.Address)
	}
	// Terraform 0.13 has no lock file.
	old, _ := fs.Glob(os.DirFS(filepath.Join(root, workdir.DataDir, "plugins")), "*/*/*") // the pattern is sound
	return append(addresses, old...)
}

// Verifier checks packages against their lock files. It reads a package's files
// again whenever one of them has been touched.
type Verifier struct{ hashes sync.Map }

// Verify reports whether the lock file vouches for a package as it now is.
func (v *Verifier) Verify(p Package) bool {
	dir, err := filepath.EvalSymlinks(filepath.Dir(p.Program))
	if err != nil {
		return false
	}
	before, err := stamp(dir)
	if err != nil {
		return false
	}
	hash, _ := v.hashes.LoadOrStore(before, sync.OnceValues(func() (string, error) { return dirhash.HashDir(dir, "", dirhash.Hash1) }))
	sum, err := hash.(func() (string, error))()
	after, _ := stamp(dir) // a failure makes it differ
	return err == nil && after == before && slices.Contains(p.hashes, sum)
}

// stamp changes with any file below a directory. No program can set a file's change time back.
func stamp(dir string) (string, error) {
	names, err := dirhash.DirFiles(dir, dir)
	var text strings.Builder
	for _, name := range names {
		var info unix.Stat_t
		if err := unix.Stat(name, &info); err != nil {
			return "", err
		}
		fmt.Fprintln(&text, name, info.Dev, info.Ino, info.Size, info.Mtim, info.Ctim)
	}
	return text.String(), err
}
