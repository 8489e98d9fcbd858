package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/record"
)

// Names that Terraform gives its files in a root module.
const (
	StateFile     = "terraform.tfstate"
	WorkspacesDir = "terraform.tfstate.d"
	LockFile      = ".terraform.lock.hcl"
	// ErroredFile is a state that Terraform could not write to its backend.
	ErroredFile = "errored.tfstate"
	DataDir     = ".terraform"
)

// Contents says what a directory is to hold.
type Contents struct {
	Source record.Source
	// Tree is the whole source, and Reach what is really copied of it.
	Tree  source.Tree
	Reach config.Reach
	// Generated is what earlier runs made, as [Carried] returns it.
	Generated source.Tree
}

// Layout is what was put in a directory, so that what Terraform adds can be told from it.
type Layout struct {
	Dir    Dir
	Source record.Source
	// Placed holds the identity of each entry that is not the module's doing.
	Placed map[string]string
	// Shadowed holds the generated files that we then changed.
	Shadowed map[string]source.File
	// SharedDir is what the links to the rest of the tree start with.
	SharedDir string
}

func identity(f source.File) string { return f.Mode.Type().String() + f.Digest + f.Link }

// isState tells a local state and its backups, in whichever directory.
func isState(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(step string) bool { return strings.HasPrefix(step, StateFile) })
}

// Reached returns the part of a tree that a reach holds, with the directories above it.
func Reached(tree source.Tree, reach config.Reach) source.Tree {
	var files []source.File
	for _, name := range reach.Paths {
		files = append(files, tree.Under(name)...)
		for ; name != "."; name = path.Dir(name) {
			file, ok := tree.Lookup(name)
			if !ok {
				file = source.File{Path: name, Mode: fs.ModeDir | 0o755}
			}
			files = append(files, file)
		}
	}
	return sorted(files)
}

func sorted(files []source.File) source.Tree {
	slices.SortFunc(files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	return source.Tree{Files: slices.Compact(files)}
}

// Lay builds the directory anew.
func (d Dir) Lay(blobs plugins.Blobs, c Contents) (*Layout, error) {
	if err := errors.Join(d.Reduce(blobs, c.Generated), os.MkdirAll(d.Private(""), 0o700)); err != nil {
		return nil, err
	}
	l := &Layout{Dir: d, Source: c.Source, Placed: map[string]string{}, Shadowed: map[string]source.File{}}
	copied := Reached(c.Tree, c.Reach).Filter(func(f source.File) bool {
		name, ok := inRoot(c.Source.Root, f.Path)
		return !ok || !isTerraforms(name) && !within(name, DataDir)
	})
	for _, file := range copied.Files {
		l.Placed[file.Path] = identity(file)
	}
	untouched := copied.Filter(func(f source.File) bool {
		_, changed := c.Generated.Lookup(f.Path)
		return !changed
	})
	if err := untouched.Restore(blobs, d.Tree("")); err != nil {
		return nil, err
	}
	return l, nil
}

// LinkRest lets the module see what was not copied of its tree. That costs an entry for each of its neighbours.
func (l *Layout) LinkRest(blobs plugins.Blobs, shared *Shared, tree source.Tree, reach config.Reach) (err error) {
	if l.SharedDir != "" || !reach.Open || reach.Holds(".") {
		return nil
	}
	if l.SharedDir, err = shared.copyOf(blobs, l.Source.Tree, tree); err != nil {
		return err
	}
	return l.link(reach, ".")
}

// link makes what is missing below dir a link into the shared copy.
func (l *Layout) link(reach config.Reach, dir string) error {
	entries, err := os.ReadDir(filepath.Join(l.SharedDir, dir))
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if reach.Holds(name) {
			continue
		}
		err := linkTo(l.SharedDir, name, l.Dir.Tree(name))
		if errors.Is(err, fs.ErrExist) {
			if err = nil; entry.IsDir() {
				err = l.link(reach, name)
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}

// Root returns the path of a file of the root module.
func (l *Layout) Root(name string) string { return l.Dir.Tree(path.Join(l.Source.Root, name)) }

// BackendNote returns the path of the file in which init notes the backend's settings.
func (l *Layout) BackendNote() string { return l.Root(path.Join(DataDir, StateFile)) }

// inRoot returns a file's path from the root module, if it is below that.
func inRoot(root, name string) (string, bool) {
	if root == "." {
		return name, true
	}
	return strings.CutPrefix(name, root+"/")
}

// Place writes files of ours into the root module.
func (l *Layout) Place(files map[string][]byte) error {
	for name, content := range files {
		if err := write(l.Root(name), content); err != nil {
			return err
		}
		l.Placed[path.Join(l.Source.Root, name)] = placedByUs
	}
	return nil
}

// placedByUs is the identity of a file that is never the module's, whatever it holds.
const placedByUs = "ours"

// Rewrite runs a tool that edits the module, such that its edits do not count as generated.
func (l *Layout) Rewrite(blobs plugins.Blobs, tool func() error) error {
	generated, err := l.Keep(blobs)
	if err != nil {
		return err
	}
	before, err := source.Load(blobs, generated.Tree)
	if err != nil {
		return err
	}
	if err := tool(); err != nil {
		return err
	}
	after, err := l.generated()
	for _, file := range after.Files {
		if was, ok := before.Lookup(file.Path); !ok || was != file {
			l.Placed[file.Path] = identity(file)
			if ok {
				l.Shadowed[file.Path] = was
			}
		}
	}
	return err
}
