package source

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"
)

// ScanOptions adjust [Scan]. By default a link that leaves the directory is an error.
type ScanOptions struct {
	// Skip leaves out an entry, given by its relative path, with all below it.
	Skip func(path string, entry fs.DirEntry) bool
	// FollowOutsideLinks replaces a link that leaves the directory by what it
	// points to, and drops it if that is nothing. It is for a user's own files.
	FollowOutsideLinks bool
	// ExactModes keeps permissions, and every link, as they are. It is for files
	// that a module generated.
	ExactModes bool
}

// Scan lists and digests what a directory holds, less sockets, pipes and devices.
func Scan(dir string, options ScanOptions) (Tree, error) {
	tree, err := list(dir, options)
	if err != nil {
		return Tree{}, err
	}
	// Nothing is read until all is known to be within the limits.
	buffer := make([]byte, 64<<10)
	for i := range tree.Files {
		if file := &tree.Files[i]; file.Mode.IsRegular() {
			if file.Digest, file.Size, err = digestFile(filepath.Join(dir, file.Path), buffer); err != nil {
				return Tree{}, err
			}
		}
	}
	return tree, nil
}

// list is [Scan] without the digests.
func list(dir string, options ScanOptions) (Tree, error) {
	base, err := realPath(dir)
	if err != nil {
		return Tree{}, err
	}
	s := scanner{ScanOptions: options}
	if err := s.walk(mount{dir: base}, "."); err != nil {
		return Tree{}, err
	}
	slices.SortFunc(s.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return Tree{Files: s.files}, nil
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func digestFile(name string, buffer []byte) (string, int64, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.CopyBuffer(hash, io.LimitReader(file, MaxFileSize), buffer)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

type scanner struct {
	ScanOptions
	tally tally
	files []File
}

// mount is a real directory that appears in the tree: the scanned one, or one that a link led to.
type mount struct {
	dir string
	// at is its path in the tree.
	at string
	// via holds the real paths of the links that led here.
	via []string
}

func (m mount) target(name string) string {
	target, _ := os.Readlink(filepath.Join(m.dir, name))
	return target
}

func (s *scanner) walk(m mount, dir string) error {
	entries, err := os.ReadDir(filepath.Join(m.dir, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if s.skips(path.Join(m.at, name), entry) {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // An editor's or a running program's passing file.
		}
		if err == nil {
			err = s.visit(m, name, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) skips(name string, entry fs.DirEntry) bool {
	return s.Skip != nil && s.Skip(name, entry)
}

func (s *scanner) visit(m mount, name string, info fs.FileInfo) error {
	file := File{Path: path.Join(m.at, name), Mode: plainMode(info.Mode())}
	if s.ExactModes {
		file.Mode = info.Mode() & (fs.ModeDir | fs.ModePerm)
	}
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		return s.visitLink(m, name)
	case fs.ModeDir:
		if err := s.add(file); err != nil {
			return err
		}
		return s.walk(m, name)
	case 0:
		file.Size = info.Size()
		return s.add(file)
	}
	return nil
}

// plainMode keeps of a mode what git keeps, so that a umask does not change a tree's id.
func plainMode(mode fs.FileMode) fs.FileMode {
	switch {
	case mode.IsDir():
		return fs.ModeDir | 0o755
	case mode&0o111 != 0:
		return 0o755
	}
	return 0o644
}

func (s *scanner) visitLink(m mount, name string) error {
	link := File{Path: path.Join(m.at, name), Mode: fs.ModeSymlink, Link: m.target(name)}
	_, err := resolve(name, m.target)
	switch {
	case err == nil || s.ExactModes:
		return s.add(link)
	case errors.Is(err, errLeaves) && s.FollowOutsideLinks:
		return s.follow(m, name, link)
	}
	return badLink(link, err)
}

func badLink(link File, reason error) error {
	return fmt.Errorf("the link %s -> %s is refused: %w", link.Path, link.Link, reason)
}

func (s *scanner) follow(m mount, name string, link File) error {
	location := filepath.Join(m.dir, name)
	info, err := os.Stat(location)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err != nil {
		return badLink(link, err)
	}
	if s.skips(link.Path, fs.FileInfoToDirEntry(info)) {
		return nil
	}
	target, err := filepath.EvalSymlinks(location)
	if err != nil {
		return badLink(link, err)
	}
	via := append(slices.Clip(m.via), location)
	within := strings.TrimSuffix(target, "/") + "/"
	if slices.ContainsFunc(via, func(link string) bool { return strings.HasPrefix(link, within) }) {
		return badLink(link, errLoop)
	}
	return s.visit(mount{dir: target, at: link.Path, via: via}, ".", info)
}

func (s *scanner) add(file File) error {
	if !utf8.ValidString(file.Path) || !utf8.ValidString(file.Link) {
		return fmt.Errorf("the file name %q is not UTF-8; rename it", file.Path)
	}
	s.files = append(s.files, file)
	return s.tally.add(file.Path, file.Size)
}
