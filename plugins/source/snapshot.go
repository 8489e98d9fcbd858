package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-pkgs/gitignore"

	"github.com/terrace/terrace/plugins"
)

// IgnoreFile lists, in gitignore's syntax, what [Snapshot] leaves out of the directory that holds it.
const IgnoreFile = ".terraceignore"

// Snapshot stores a user's own directory and returns the tree's id. It leaves
// out the folders of git, Terraform and Terragrunt, the files and directories in
// exclude, and what [IgnoreFile] lists.
func Snapshot(blobs plugins.Blobs, dir string, exclude ...string) (id string, err error) {
	skip, err := snapshotSkip(dir, exclude)
	if err != nil {
		return "", err
	}
	tree, err := Scan(dir, ScanOptions{Skip: skip, FollowOutsideLinks: true})
	if err != nil {
		if _, absent := os.Stat(dir); absent == nil {
			err = fmt.Errorf("%w; what is not needed can be listed in %s", err, filepath.Join(dir, IgnoreFile))
		}
		return "", err
	}
	return Save(blobs, dir, tree)
}

func snapshotSkip(dir string, exclude []string) (func(string, fs.DirEntry) bool, error) {
	ignored, err := readIgnoreFile(filepath.Join(dir, IgnoreFile))
	if err != nil {
		return nil, err
	}
	// Comparing files, not names, finds them through links too.
	var excluded []fs.FileInfo
	for _, name := range exclude {
		if info, err := os.Stat(name); err == nil {
			excluded = append(excluded, info)
		}
	}
	return func(name string, entry fs.DirEntry) bool {
		switch entry.Name() {
		case ".git", ".terraform", ".terragrunt-cache":
			return true
		}
		return ignored.MatchPath(name, entry.IsDir()) || isAmong(entry, excluded)
	}, nil
}

func isAmong(entry fs.DirEntry, files []fs.FileInfo) bool {
	if !slices.ContainsFunc(files, func(file fs.FileInfo) bool { return file.IsDir() == entry.IsDir() }) {
		return false
	}
	info, err := entry.Info()
	return err == nil && slices.ContainsFunc(files, func(file fs.FileInfo) bool { return os.SameFile(file, info) })
}

func readIgnoreFile(name string) (*gitignore.Matcher, error) {
	patterns, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	matcher := gitignore.New("")
	matcher.AddPatternsWithSource(bytes.TrimPrefix(patterns, []byte("\uFEFF")), "", name)
	if faults := matcher.Errors(); len(faults) > 0 {
		return nil, faults[0]
	}
	return matcher, nil
}
