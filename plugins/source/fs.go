package source

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/terrace/terrace/plugins"
)

// FS returns the tree as a file system that reads content only when asked. It
// follows links that stay inside, and is safe for concurrent use if blobs is.
func (t Tree) FS(blobs plugins.Blobs) fs.FS { return treeFS{t, blobs} }

// Wrapper returns the directory in which an archive holds all its files, or "." if they are not in one.
// Callers look there for what they do not find at the top.
func Wrapper(files fs.FS) string {
	if entries, _ := fs.ReadDir(files, "."); len(entries) == 1 && !entries[0].Type().IsRegular() { // what cannot be read has none
		return entries[0].Name()
	}
	return "."
}

type treeFS struct {
	tree  Tree
	blobs plugins.Blobs
}

// find returns the entry that name leads to, following a last link only if asked.
func (t treeFS) find(op, name string, follow bool) (File, error) {
	if !fs.ValidPath(name) {
		return File{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	followed, last := name, ""
	if !follow {
		followed, last = path.Split(name)
	}
	reached, err := resolve(followed, func(name string) string {
		file, _ := t.tree.Lookup(name)
		return file.Link
	})
	if err != nil {
		return File{}, &fs.PathError{Op: op, Path: name, Err: err}
	}
	file, found := t.entry(path.Join(reached, last))
	if !found {
		return File{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return file, nil
}

// entry also finds the directories that a filtered tree only implies.
func (t treeFS) entry(name string) (File, bool) {
	if file, found := t.tree.Lookup(name); found {
		return file, true
	}
	return File{Path: name, Mode: fs.ModeDir | 0o755}, name == "." || len(t.tree.Under(name)) > 0
}

func (t treeFS) Stat(name string) (fs.FileInfo, error) { return t.stat(name, true) }

func (t treeFS) Lstat(name string) (fs.FileInfo, error) { return t.stat(name, false) }

func (t treeFS) stat(name string, follow bool) (fs.FileInfo, error) {
	file, err := t.find("stat", name, follow)
	if err != nil {
		return nil, err
	}
	return fileInfo{file, path.Base(name)}, nil
}

func (t treeFS) ReadLink(name string) (string, error) {
	file, err := t.find("readlink", name, false)
	if err == nil && file.Link == "" {
		err = &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return file.Link, err
}

func (t treeFS) ReadFile(name string) ([]byte, error) {
	file, err := t.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if file.Mode.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EISDIR}
	}
	content, err := t.blobs.Blob(file.Digest)
	// The caller may change the result, and blobs may share theirs.
	return bytes.Clone(content), err
}

func (t treeFS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := t.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if !dir.Mode.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: syscall.ENOTDIR}
	}
	var names []string
	for rest := t.tree.Under(dir.Path); len(rest) > 0; {
		child, _, nested := strings.Cut(strings.TrimPrefix(rest[0].Path, dir.Path+"/"), "/")
		names = append(names, child)
		if nested {
			rest = rest[len(t.tree.Under(path.Join(dir.Path, child))):]
		} else {
			rest = rest[1:]
		}
	}
	slices.Sort(names)
	var entries []fs.DirEntry
	for _, child := range slices.Compact(names) {
		file, _ := t.entry(path.Join(dir.Path, child))
		entries = append(entries, fs.FileInfoToDirEntry(fileInfo{file, child}))
	}
	return entries, nil
}

func (t treeFS) Open(name string) (fs.File, error) {
	info, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		entries, err := t.ReadDir(name)
		return &openDir{info, entries}, err
	}
	content, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return openFile{bytes.NewReader(content), info}, nil
}

// fileInfo has its own name, since a followed link keeps the link's.
type fileInfo struct {
	file File
	name string
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.file.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.file.Mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.file.Mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

type openFile struct {
	*bytes.Reader
	info fs.FileInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }

type openDir struct {
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.unread) {
		count = len(d.unread)
	}
	entries := d.unread[:count:count]
	d.unread = d.unread[count:]
	return entries, nil
}
