package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// entry is one member of an archive.
type entry struct {
	name string
	mode fs.FileMode
	// size is what the archive declares, or 0 if it declares nothing.
	size     int64
	content  io.Reader
	link     string
	hardLink bool
}

// extractor writes an archive's entries below a root.
type extractor struct {
	root  *os.Root
	tally tally
	// links holds the symbolic links by path. They are made last, so that no entry is written through one.
	links    map[string]string
	hasFiles bool
}

// entryPath returns where an entry belongs. As in tar, an absolute name lands inside.
func entryPath(name string) (string, error) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", fmt.Errorf("the entry %s is refused: %w", name, errLeaves)
	}
	return path.Clean(strings.TrimLeft(name, "/")), nil
}

// isLitter recognises what macOS adds to archives. Terraform would try to parse some of it.
func isLitter(name string) bool {
	return slices.Contains(strings.Split(name, "/"), "__MACOSX") ||
		strings.HasPrefix(path.Base(name), "._") || path.Base(name) == ".DS_Store"
}

func (x *extractor) add(e entry) error {
	name, err := entryPath(e.name)
	if err != nil {
		return err
	}
	if err := x.tally.add(name, e.size); err != nil {
		return err
	}
	if name == "." || isLitter(name) {
		return nil
	}
	delete(x.links, name)
	switch {
	case e.hardLink:
		return x.addHardLink(name, e.link)
	case e.mode.IsDir():
		return x.root.MkdirAll(name, 0o755)
	case e.mode.Type() == fs.ModeSymlink:
		return x.addLink(name, e.link)
	case e.mode.IsRegular():
		return x.addFile(name, e)
	}
	return nil
}

func (x *extractor) addFile(name string, e entry) error {
	x.hasFiles = true
	return writeFile(x.root, name, plainMode(e.mode), func(out *os.File) error {
		size, err := io.Copy(out, io.LimitReader(e.content, MaxFileSize+1))
		if size > MaxFileSize {
			return tooLarge(name, MaxFileSize)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

func (x *extractor) addLink(name, target string) error {
	x.links[name] = target
	// With its parents made now, a link cannot end up below another link.
	return x.root.MkdirAll(path.Dir(name), 0o755)
}

func (x *extractor) addHardLink(name, target string) error {
	target, err := entryPath(target)
	if err != nil || target == name {
		return err
	}
	if link, isLink := x.links[target]; isLink {
		return x.addLink(name, link)
	}
	return replace(x.root, name, func() error { return x.root.Link(target, name) })
}

func (x *extractor) finish() error {
	if !x.hasFiles {
		return errors.New("the archive holds no files")
	}
	for _, name := range slices.Sorted(maps.Keys(x.links)) {
		link := File{Path: name, Link: x.links[name]}
		if _, err := resolve(name, func(name string) string { return x.links[name] }); err != nil {
			return badLink(link, err)
		}
		if err := x.root.Symlink(link.Link, name); err != nil {
			return badLink(link, fmt.Errorf("the archive has another entry at or below it: %w", err))
		}
	}
	return nil
}
