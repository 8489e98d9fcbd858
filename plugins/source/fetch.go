package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/terrace/terrace/plugins"
)

// Fetcher gets files from URLs, repositories and local paths. Its errors show no credentials.
type Fetcher struct {
	Mirror Mirror
	// TempDir holds downloads in progress. The default is the system's.
	TempDir string
	// Exclude is passed to [Snapshot] for a local directory.
	Exclude []string
	// Certificates, in PEM, are trusted for downloads in place of the system's.
	Certificates string
}

// Read returns one file, given by an http, https or file URL or an absolute
// path. If there is no such file, the error matches [io/fs.ErrNotExist].
func (f Fetcher) Read(ctx context.Context, location Location) (content []byte, err error) {
	a, err := parseAddress(location, false)
	if err == nil {
		err = f.withFile(ctx, a, MaxReadSize, func(file *io.SectionReader) (err error) {
			content, err = io.ReadAll(file)
			return err
		})
	}
	return content, f.explain(location, a, err)
}

// Fetch fills dir, which must be empty or absent, with a repository, an archive
// or a lone Terraform file. It returns the directory that the address names
// after "//", or "".
func (f Fetcher) Fetch(ctx context.Context, location Location, dir string) (subdir string, err error) {
	a, err := parseSource(location)
	if err == nil {
		err = f.fetch(ctx, a, dir)
	}
	return a.subdir, f.explain(location, a, err)
}

// Tree stores what [Fetcher.Fetch] would write, or the [Snapshot] of a local
// directory, and returns the tree's id.
func (f Fetcher) Tree(ctx context.Context, blobs plugins.Blobs, location Location) (id, subdir string, err error) {
	a, err := parseSource(location)
	if err == nil {
		id, err = f.tree(ctx, blobs, a)
	}
	return id, a.subdir, f.explain(location, a, err)
}

func (f Fetcher) tree(ctx context.Context, blobs plugins.Blobs, a address) (string, error) {
	from, err := f.Mirror.apply(a)
	if err != nil {
		return "", err
	}
	if a.git || !from.isLocal() || !isDirectory(from.place) {
		return saveFilled(blobs, f.TempDir, func(dir string) error { return f.fetch(ctx, a, dir) })
	}
	if err := a.checkSubdir(from.place); err != nil {
		return "", err
	}
	if a.options.Has("checksum") {
		return "", errors.New("a directory has no checksum")
	}
	return Snapshot(blobs, from.place, f.Exclude...)
}

func (f Fetcher) fetch(ctx context.Context, a address, dir string) (err error) {
	if a.git {
		err = f.clone(ctx, a, dir)
	} else {
		err = f.withFile(ctx, a, MaxFileSize, func(file *io.SectionReader) error { return unpack(a.fileName(), file, dir) })
	}
	if err != nil {
		return err
	}
	// This holds a repository to the limits, and checks links as this file system resolves them.
	if _, err := list(dir, ScanOptions{}); err != nil {
		return err
	}
	return a.checkSubdir(dir)
}

func (a address) checkSubdir(dir string) error {
	if !isDirectory(filepath.Join(dir, a.subdir)) {
		return fmt.Errorf("it has no directory %s", a.subdir)
	}
	return nil
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// withFile downloads the file at an address unless it is local, checks it, and hands it to use.
func (f Fetcher) withFile(ctx context.Context, a address, limit int64, use func(*io.SectionReader) error) error {
	a, err := f.Mirror.apply(a)
	if err != nil {
		return err
	}
	checksum, err := parseChecksum(ctx, a.options.Get("checksum"))
	if err != nil {
		return err
	}
	name := a.place
	if !a.isLocal() {
		dir, err := makeTemp(f.TempDir)
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		name = filepath.Join(dir, "download")
		if err := f.download(ctx, a, name, limit); err != nil {
			return err
		}
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() > limit:
		return tooLarge("it", limit)
	}
	if err := verify(checksum, name); err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.NewSectionReader(file, 0, info.Size()))
}

// explain names the source that an error is about, and the mirror if one was used.
func (f Fetcher) explain(location Location, a address, err error) error {
	if err == nil {
		return nil
	}
	shown := Redact(location.Address)
	if from, refused := f.Mirror.apply(a); refused == nil && from.place != a.place {
		shown += " from the mirror " + Redact(from.place)
	}
	return fmt.Errorf("cannot fetch %s: %w", shown, err)
}
