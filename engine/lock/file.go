package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const retryInterval = 50 * time.Millisecond

// Dir is a directory of named file locks.
type Dir string

func (d Dir) file(name string) *flock.Flock { return flock.New(filepath.Join(string(d), name)) }

// Try takes a lock, or fails at once with a [HeldError].
func (d Dir) Try(name, holder string) (*Lock, error) {
	return d.take(name, holder, (*flock.Flock).TryLock)
}

// Wait takes a lock as soon as it is free.
func (d Dir) Wait(ctx context.Context, name, holder string) (*Lock, error) {
	return d.take(name, holder, func(file *flock.Flock) (bool, error) { return file.TryLockContext(ctx, retryInterval) })
}

func (d Dir) take(name, holder string, try func(*flock.Flock) (bool, error)) (*Lock, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	file := d.file(name)
	taken, err := try(file)
	if err != nil {
		return nil, err
	}
	if !taken {
		description, _ := os.ReadFile(file.Path()) // empty if the holder has only just come
		if len(description) == 0 {
			description = []byte("another terrace process")
		}
		return nil, &HeldError{Holder: string(description)}
	}
	// A full disk must not keep a run from starting only for want of its description.
	_ = os.WriteFile(file.Path(), fmt.Appendf(nil, "%s (process %d)", holder, os.Getpid()), 0o600)
	return &Lock{file: file}, nil
}

// Held reports whether a live process has a lock.
func (d Dir) Held(name string) (bool, error) {
	file := flock.New(filepath.Join(string(d), name), flock.SetFlag(os.O_RDONLY))
	free, err := file.TryRLock()
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, file.Close())
}

// Remove deletes a lock that nobody can be waiting for.
func (d Dir) Remove(name string) error { return os.RemoveAll(filepath.Join(string(d), name)) }

// Names lists the locks that have been taken and not removed.
func (d Dir) Names() ([]string, error) { return fs.Glob(os.DirFS(string(d)), "*") }
