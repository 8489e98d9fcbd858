// Package source fetches and unpacks files, and keeps them as trees whose
// content is stored once.
//
// A source is taken whole or refused: nothing is trimmed to fit a limit, and
// nothing in it can reach outside its own directory.
package source

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// File is one entry of a [Tree]. Its JSON is a stored format.
type File struct {
	// Path is relative, with slashes.
	Path string `json:"path"`
	// Mode is 0644 or 0755, fs.ModeDir|0755, or fs.ModeSymlink. Other
	// permissions come only from [ScanOptions.ExactModes].
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size,omitempty"`
	// Digest is the hexadecimal SHA-256 of a regular file.
	Digest string `json:"digest,omitempty"`
	// Link is a symbolic link's target.
	Link string `json:"link,omitempty"`
}

// Tree lists the files, links and directories below one directory, sorted by path.
type Tree struct {
	Files []File
}

// manifest is a tree's stored form.
type manifest struct {
	Version int    `json:"version"`
	Files   []File `json:"files,omitempty"`
}

const manifestVersion = 1

func (t Tree) manifest() []byte {
	data, _ := json.Marshal(manifest{manifestVersion, t.Files}) // Strings and numbers cannot fail.
	return data
}

// ID identifies the tree by its content.
func (t Tree) ID() string { return digestOf(t.manifest()) }

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (t Tree) search(name string) (int, bool) {
	return slices.BinarySearchFunc(t.Files, name, func(file File, name string) int { return strings.Compare(file.Path, name) })
}

// Lookup returns the entry at a path. It follows no link.
func (t Tree) Lookup(name string) (File, bool) {
	if at, found := t.search(path.Clean(name)); found {
		return t.Files[at], true
	}
	return File{}, false
}

// Under returns everything below a directory, at any depth, with paths
// unchanged. The caller must not change the result.
func (t Tree) Under(dir string) []File {
	if dir = path.Clean(dir); dir == "." {
		return slices.Clip(t.Files)
	}
	first, _ := t.search(dir + "/")
	end, _ := t.search(dir + string('/'+1))
	return t.Files[first:end:end]
}

// Filter returns the tree of the entries to keep.
func (t Tree) Filter(keep func(File) bool) Tree {
	var kept Tree
	for _, file := range t.Files {
		if keep(file) {
			kept.Files = append(kept.Files, file)
		}
	}
	return kept
}
