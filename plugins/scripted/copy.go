package scripted

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
)

// treeCopy is a directory of a blueprint's files that can tell, without reading
// them, which are still as they were written. Only the rest is written again.
type treeCopy struct {
	dir   string
	files map[string]copiedFile
	// touched holds the outermost entries that scripts have added or changed, if surveyed is set.
	touched  []string
	surveyed bool
}

type copiedFile struct {
	source.File
	stamp stamp
}

// stamp moves with every change to a file, since no program can set its change time.
type stamp struct {
	inode   uint64
	changed int64
}

func stampOf(stat *unix.Stat_t) stamp { return stamp{stat.Ino, stat.Ctim.Nano()} }

func (c *treeCopy) stamp(name string) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Lstat(filepath.Join(c.dir, name), &stat)
	return stampOf(&stat), err
}

func (c *treeCopy) note(file source.File) error {
	now, err := c.stamp(file.Path)
	c.files[file.Path] = copiedFile{file, now}
	return err
}

// intact reports whether the file, which is in dir, is as it was written. For a directory, that says nothing of what it holds.
func (f copiedFile) intact(dir *os.File) bool {
	var stat unix.Stat_t
	if unix.Fstatat(int(dir.Fd()), path.Base(f.Path), &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return false
	}
	if f.Mode.IsDir() {
		return fs.FileMode(stat.Mode) == unix.S_IFDIR|f.Mode.Perm()
	}
	return stampOf(&stat) == f.stamp
}

// survey finds what is touched, and leaves only what is intact in files. It is the one step that looks at every file.
func (c *treeCopy) survey() error {
	if c.surveyed {
		return nil
	}
	written := c.files
	c.files, c.touched = make(map[string]copiedFile, len(written)), nil
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		dir, err := os.Open(filepath.Join(c.dir, queue[0]))
		if err != nil {
			return err
		}
		names, err := dir.Readdirnames(0)
		for _, name := range names {
			name = path.Join(queue[0], name)
			if file, known := written[name]; !known || !file.intact(dir) {
				c.touched = append(c.touched, name)
			} else if c.files[name] = file; file.Mode.IsDir() {
				queue = append(queue, name)
			}
		}
		if err := errors.Join(err, dir.Close()); err != nil {
			return err
		}
	}
	c.surveyed = true
	return nil
}

// scanTouched lists what is touched, with the directories that lead to it.
func (c *treeCopy) scanTouched() (source.Tree, error) {
	if err := c.survey(); err != nil {
		return source.Tree{}, err
	}
	leading := map[string]bool{}
	for _, name := range c.touched {
		for ; name != "."; name = path.Dir(name) {
			leading[name] = true
		}
	}
	return source.Scan(c.dir, source.ScanOptions{ExactModes: true, Skip: func(name string, _ fs.DirEntry) bool {
		_, intact := c.files[name]
		return intact && !leading[name]
	}})
}

// sweep removes whatever scripts have added or touched.
func (c *treeCopy) sweep() error {
	err := c.survey()
	for _, name := range c.touched {
		err = errors.Join(err, source.RemoveAll(filepath.Join(c.dir, name)))
	}
	c.touched = nil
	return err
}

// become makes a swept copy hold a tree and nothing else.
func (c *treeCopy) become(blobs plugins.Blobs, tree source.Tree) error {
	held := c.files
	c.files = make(map[string]copiedFile, len(tree.Files))
	lacking := tree.Filter(func(file source.File) bool {
		kept := held[file.Path]
		if kept.File == file {
			c.files[file.Path] = kept
			delete(held, file.Path)
		}
		return kept.File != file
	})
	// Children go first, so that no path leads through a link.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(held))) {
		if err := os.Remove(filepath.Join(c.dir, name)); err != nil {
			return err
		}
	}
	if err := lacking.Restore(blobs, c.dir); err != nil {
		return err
	}
	for _, file := range lacking.Files {
		if err := c.note(file); err != nil {
			return err
		}
	}
	return c.outlastStamps()
}

// outlastStamps waits for the file system's clock, since a change within the tick
// of a stamp would not show. Under a coarse clock, the latest stamps are given up.
func (c *treeCopy) outlastStamps() error {
	const patience = 20 // milliseconds
	var latest int64
	for _, file := range c.files {
		latest = max(latest, file.stamp.changed)
	}
	for waited := 0; ; waited++ {
		touchErr := os.Chmod(c.dir, 0o700)
		now, err := c.stamp(".")
		if err = errors.Join(touchErr, err); err != nil || now.changed > latest {
			return err
		}
		if waited == patience {
			maps.DeleteFunc(c.files, func(_ string, file copiedFile) bool { return !file.Mode.IsDir() && file.stamp.changed >= now.changed })
			return nil
		}
		time.Sleep(time.Millisecond)
	}
}

// moveTo moves a swept copy. The directories in which scripts were started are left
// behind, so that a daemon which stays in one cannot write among another node's files.
func (c *treeCopy) moveTo(dir string, startedIn []string) error {
	from := c.dir
	c.dir = dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		file, to := c.files[name].File, filepath.Join(dir, name)
		leadsTo := func(started string) bool { return strings.HasPrefix(path.Clean(started)+"/", name+"/") }
		if entry.IsDir() && slices.ContainsFunc(startedIn, leadsTo) {
			return errors.Join(os.Mkdir(to, 0o700), os.Chmod(to, file.Mode.Perm()))
		}
		if err := os.Rename(filepath.Join(from, name), to); err != nil {
			return err
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return c.note(file)
	})
}
