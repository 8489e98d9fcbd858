package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/record"
)

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// isTerraforms tells, by its path from the root module, a file that Terraform
// makes for itself and that is not kept. Downloaded modules are, which pins them.
func isTerraforms(name string) bool {
	if within(name, DataDir+"/modules") {
		return path.Base(name) == ".git"
	}
	return strings.HasPrefix(name, DataDir+"/") || strings.HasPrefix(name, StateFile) ||
		name == "."+StateFile+".lock.info" || name == "crash.log"
}

func (l *Layout) scan() (source.Tree, error) {
	return source.Scan(l.Dir.Tree(""), source.ScanOptions{ExactModes: true, Skip: func(name string, entry fs.DirEntry) bool {
		if l.SharedDir != "" && entry.Type() == fs.ModeSymlink {
			if target, _ := os.Readlink(l.Dir.Tree(name)); within(target, l.SharedDir) { // the scan reports a failure
				return true
			}
		}
		name, ok := inRoot(l.Source.Root, name)
		return ok && isTerraforms(name)
	}})
}

func (l *Layout) generated() (source.Tree, error) {
	all, err := l.scan()
	files := all.Filter(func(f source.File) bool {
		placed := l.Placed[f.Path]
		return placed != identity(f) && placed != placedByUs
	}).Files
	for name := range maps.Keys(l.Shadowed) {
		if now, _ := all.Lookup(name); identity(now) == l.Placed[name] {
			files = append(files, l.Shadowed[name])
		}
	}
	return sorted(files), err
}

// Keep stores the files that the module has generated.
func (l *Layout) Keep(blobs plugins.Blobs) (record.Generated, error) {
	tree, err := l.generated()
	if err != nil {
		return record.Generated{}, err
	}
	id, err := source.Save(blobs, l.Dir.Tree(""), tree)
	return record.Generated{Tree: id, Over: l.Source}, err
}

// Carried returns generated files as they belong over a source, which may be
// a newer one. They move with the root module, and the source wins where it has
// changed the same path.
func Carried(load func(id string) (source.Tree, error), generated record.Generated, over record.Source) (source.Tree, error) {
	if generated.Tree == "" {
		return source.Tree{}, nil
	}
	files, err := load(generated.Tree)
	if err != nil || generated.Over == over {
		return files, err
	}
	before, errBefore := load(generated.Over.Tree)
	now, errNow := load(over.Tree)
	var carried []source.File
	for _, file := range files.Files {
		was, _ := before.Lookup(file.Path)
		fromRoot, _ := filepath.Rel(generated.Over.Root, file.Path) // both lie in one tree
		file.Path = path.Join(over.Root, fromRoot)
		if is, ok := now.Lookup(file.Path); fs.ValidPath(file.Path) && (!ok && was.Path == "" || ok && identity(is) == identity(was)) {
			carried = append(carried, file)
		}
	}
	return sorted(carried), errors.Join(errBefore, errNow)
}

// Visible returns generated files less Terraform's own.
func Visible(generated source.Tree, root string) source.Tree {
	return generated.Filter(func(f source.File) bool {
		name, ok := inRoot(root, f.Path)
		return !ok || !within(name, DataDir) && name != LockFile && name != ErroredFile
	})
}

// Leave reduces the directory to the visible ones of the given generated files.
func (l *Layout) Leave(blobs plugins.Blobs, generated source.Tree) error {
	return l.Dir.Reduce(blobs, Visible(generated, l.Source.Root))
}

// Reduce makes the directory hold only the wanted files. One that is there
// already is not touched, as another node may be reading it.
func (d Dir) Reduce(blobs plugins.Blobs, wanted source.Tree) error {
	if len(wanted.Files) == 0 || d.Unsettled() {
		return d.Remove()
	}
	if err := errors.Join(source.RemoveAll(d.Private("")), os.MkdirAll(d.Tree(""), 0o700)); err != nil {
		return err
	}
	var unwanted []string
	present, err := source.Scan(d.Tree(""), source.ScanOptions{ExactModes: true, Skip: func(name string, entry fs.DirEntry) bool {
		_, listed := wanted.Lookup(name)
		if listed || entry.IsDir() && len(wanted.Under(name)) > 0 {
			return false
		}
		unwanted = append(unwanted, name)
		return true
	}})
	if err != nil {
		return err
	}
	missing := wanted.Filter(func(want source.File) bool {
		file, ok := present.Lookup(want.Path)
		if ok && file.Mode.Type() != want.Mode.Type() {
			unwanted = append(unwanted, want.Path)
		}
		return want != file
	})
	for _, name := range unwanted {
		if err := source.RemoveAll(d.Tree(name)); err != nil {
			return err
		}
	}
	return missing.Restore(blobs, d.Tree(""))
}
