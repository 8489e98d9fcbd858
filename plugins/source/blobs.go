package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/terrace/terrace/plugins"
)

// Save stores a tree that was scanned from dir, all or nothing, and returns its id.
func Save(blobs plugins.Blobs, dir string, tree Tree) (id string, err error) {
	manifest := tree.manifest()
	id = digestOf(manifest)
	digests := []string{id}
	paths := map[string]string{id: ""}
	for _, file := range tree.Files {
		if _, seen := paths[file.Digest]; file.Mode.IsRegular() && !seen {
			paths[file.Digest] = filepath.Join(dir, file.Path)
			digests = append(digests, file.Digest)
		}
	}
	err = blobs.PutBlobs(digests, func(digest string) ([]byte, error) {
		if digest == id {
			return manifest, nil
		}
		content, err := os.ReadFile(paths[digest])
		if err == nil && digestOf(content) != digest {
			return nil, fmt.Errorf("%s changed while it was being stored; try again", paths[digest])
		}
		return content, err
	})
	if err != nil {
		return "", err
	}
	return id, nil
}

// Load returns the tree that was saved under id.
func Load(blobs plugins.Blobs, id string) (Tree, error) {
	data, err := blobs.Blob(id)
	var stored manifest
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return Tree{}, fmt.Errorf("reading the stored file list %.12s: %w", id, err)
	}
	if stored.Version != manifestVersion {
		return Tree{}, fmt.Errorf("the stored file list %.12s has the unknown format %d; upgrade terrace", id, stored.Version)
	}
	return Tree{Files: stored.Files}, nil
}

// Restore writes the tree into dir, which it creates if need be. It replaces
// files and links that are in the way, and leaves others alone.
func (t Tree) Restore(blobs plugins.Blobs, dir string) error {
	root, err := createRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range t.Files {
		if err := restore(blobs, root, file); err != nil {
			return fmt.Errorf("restoring %s in %s: %w", file.Path, dir, err)
		}
	}
	// A read-only directory had to stay writable until it was filled.
	for _, file := range slices.Backward(t.Files) {
		if file.Mode.IsDir() && file.Mode&0o700 != 0o700 {
			if err := root.Chmod(file.Path, file.Mode.Perm()); err != nil {
				return err
			}
		}
	}
	return nil
}

func createRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func restore(blobs plugins.Blobs, root *os.Root, file File) error {
	switch file.Mode.Type() {
	case fs.ModeDir:
		if info, err := root.Lstat(file.Path); err != nil || !info.IsDir() {
			if err := replace(root, file.Path, func() error { return root.Mkdir(file.Path, 0o700) }); err != nil {
				return err
			}
		}
		return root.Chmod(file.Path, file.Mode.Perm()|0o700)
	case fs.ModeSymlink:
		return replace(root, file.Path, func() error { return root.Symlink(file.Link, file.Path) })
	}
	content, err := blobs.Blob(file.Digest)
	if err != nil {
		return err
	}
	return writeFile(root, file.Path, file.Mode, func(out *os.File) error {
		_, err := out.Write(content)
		return err
	})
}

// replace calls create, and again after making parents or removing what is in
// the way. Writing over a link would change the file that it shares.
func replace(root *os.Root, name string, create func() error) error {
	err := create()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = root.MkdirAll(path.Dir(name), 0o755)
	case errors.Is(err, fs.ErrExist):
		err = root.Remove(name)
	default:
		return err
	}
	if err != nil {
		return err
	}
	return create()
}

func writeFile(root *os.Root, name string, mode fs.FileMode, fill func(*os.File) error) error {
	if mode&0o111 != 0 {
		// A process forked meanwhile would hold the file open, and running it would fail as "busy".
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	return replace(root, name, func() error {
		out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(fill(out), out.Chmod(mode), out.Close())
	})
}
