// Package providers keeps one copy of each provider for all nodes and processes.
//
// Terraform's own cache is not safe to share, since init writes into it in
// place. So each init gets a private one, of links to copies that it has no
// reason to replace, and what it downloads is moved here afterwards. A copy
// lies at HOST/NAMESPACE/TYPE/VERSION/OS_ARCH/HASH, and never changes.
package providers

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

const (
	packageGlob  = "*/*/*/*/*"
	seenDir      = ".seen"
	lockInterval = 20 * time.Millisecond
)

// Cache is the directory of the shared copies.
type Cache string

// Init is one run of terraform init.
type Init struct {
	// Private is the directory to make its cache. It must last as long as the root module's links into it.
	Private  string
	LockFile string
	// Names are the providers that it is expected to need.
	Names []string
	// Work holds the root module.
	Work workdir.Dir
	// Verifier, if set, lets the locked providers be installed beforehand.
	Verifier *Verifier
	// Run runs it with more environment variables.
	Run func(env []string) error
}

// Serve runs an init. The first one ever to need a provider holds the others
// back, so that it is downloaded once.
func (c Cache) Serve(ctx context.Context, init Init) error {
	if err := errors.Join(os.MkdirAll(filepath.Join(string(c), seenDir), 0o700), os.MkdirAll(init.Private, 0o700)); err != nil {
		return err
	}
	var unseen []string
	for _, name := range slices.Sorted(slices.Values(init.Names)) {
		mark := filepath.Join(string(c), seenDir, name)
		if exists(mark) {
			continue
		}
		lock := flock.New(mark + ".lock")
		if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
			return err
		}
		defer lock.Close()
		if exists(mark) {
			lock.Close()
		} else {
			unseen = append(unseen, mark)
		}
	}
	if err := c.offer(init); err != nil {
		return err
	}
	root := filepath.Dir(init.LockFile)
	if init.Verifier != nil {
		if err := c.preinstall(root, init.Verifier); err != nil {
			return err
		}
	}
	// The second variable lets a provider that no lock file names yet come from the cache.
	err := init.Run([]string{"TF_PLUGIN_CACHE_DIR=" + init.Private, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1"})
	if err != nil {
		return err
	}
	err = errors.Join(c.promote(init.Private), c.remember(root, init.Work))
	for _, lock := range readLocks(init.LockFile) {
		copies, _ := fs.Glob(os.DirFS(string(c)), path.Join(lock.Address, lock.Version, "*/*")) // a bad pattern matches no copy
		for _, name := range copies {
			binary.MarkUsed(filepath.Join(string(c), name))
		}
	}
	for _, mark := range unseen {
		err = errors.Join(err, os.WriteFile(mark, nil, 0o600))
	}
	return err
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

type lockedProvider struct {
	Address string   `hcl:"address,label"`
	Version string   `hcl:"version,optional"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

// readLocks gives nothing for a missing or broken file; init reports the latter.
func readLocks(name string) []lockedProvider {
	text, _ := os.ReadFile(name)
	file, _ := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	var locks struct {
		Providers []lockedProvider `hcl:"provider,block"`
		Rest      hcl.Body         `hcl:",remain"`
	}
	_ = gohcl.DecodeBody(file.Body, nil, &locks)
	return locks.Providers
}

// hashName spells an "h1:" hash so that it can name a directory.
func hashName(hash string) string {
	sum, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(hash, "h1:")) // another kind of hash matches nothing
	return hex.EncodeToString(sum)
}

// offer links the copies that init will accept. Given one that the lock file
// does not list, it would unpack a download through the link.
func (c Cache) offer(init Init) error {
	locks := readLocks(init.LockFile)
	packages, err := fs.Glob(os.DirFS(string(c)), packageGlob)
	for _, name := range packages {
		entries, _ := os.ReadDir(filepath.Join(string(c), name)) // what cannot be read is not offered
		copies := slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			return strings.HasPrefix(entry.Name(), ".") || slices.ContainsFunc(locks, func(lock lockedProvider) bool {
				return strings.HasPrefix(name, lock.Address+"/") && (path.Dir(name) != lock.Address+"/"+lock.Version ||
					!slices.ContainsFunc(lock.Hashes, func(hash string) bool { return hashName(hash) == entry.Name() }))
			})
		})
		if len(copies) == 1 {
			if err := link(filepath.Join(string(c), name, copies[0].Name()), filepath.Join(init.Private, name)); err != nil {
				return err
			}
		}
	}
	return err
}

func link(target, name string) error {
	return errors.Join(os.RemoveAll(name), os.MkdirAll(filepath.Dir(name), 0o700), os.Symlink(target, name))
}

// promote moves new downloads here, and leaves links in their place. A provider
// from an unpacked mirror is a link already.
func (c Cache) promote(private string) error {
	packages, err := fs.Glob(os.DirFS(private), packageGlob)
	for _, name := range packages {
		download := filepath.Join(private, name)
		if info, err := os.Lstat(download); err != nil || !info.IsDir() {
			continue
		}
		hash, err := dirhash.HashDir(download, "", dirhash.Hash1)
		if err != nil {
			return err
		}
		shared := filepath.Join(string(c), name, hashName(hash))
		if err := move(download, shared); err != nil {
			return err
		}
		if err := link(shared, download); err != nil {
			return err
		}
	}
	return err
}

func move(download, shared string) error {
	if err := os.MkdirAll(filepath.Dir(shared), 0o700); err != nil {
		return err
	}
	if err := binary.Publish(download, shared); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(shared), ".partial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	// A process forked while a program is open for writing would make it "busy".
	syscall.ForkLock.RLock()
	err = os.CopyFS(staging, os.DirFS(download))
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	return binary.Publish(staging, shared)
}

// Collect removes the copies that were last used before a time. Nothing else may use the cache meanwhile.
func (c Cache) Collect(unusedSince time.Time) (removed int, err error) {
	removed, err = binary.RemoveUnused(string(c), packageGlob+"/*", unusedSince)
	if removed > 0 {
		err = errors.Join(err, os.RemoveAll(filepath.Join(string(c), seenDir)))
	}
	return removed, err
}
