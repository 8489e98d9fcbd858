package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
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
	return source.Scan(l.Dir.Tree(""), source.ScanOptions{ExactModes: true, Skip: func(name string, _ fs.DirEntry) bool {
		inRoot, ok := l.inRoot(name)
		return ok && isTerraforms(inRoot)
	}})
}

func (l *Layout) generated() (source.Tree, error) {
	all, err := l.scan()
	files := all.Filter(func(f source.File) bool {
		placed := l.Placed[f.Path]
		return placed != identity(f) && placed != placedByUs && (l.SharedDir == "" || !within(f.Link, l.SharedDir))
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

// Leave reduces the directory to the given generated files, less Terraform's
// own. One that is there already is not touched, as another node may be reading it.
func (l *Layout) Leave(blobs plugins.Blobs, generated source.Tree) error {
	wanted := generated.Filter(func(f source.File) bool {
		name, ok := l.inRoot(f.Path)
		return !ok || !within(name, DataDir) && name != LockFile && name != ErroredFile
	})
	if len(wanted.Files) == 0 || l.Dir.Unsettled() {
		return l.Dir.Remove()
	}
	for _, name := range []string{l.Dir.Private(""), l.Root(DataDir)} {
		if err := removeAll(name); err != nil {
			return err
		}
	}
	present, err := source.Scan(l.Dir.Tree(""), source.ScanOptions{ExactModes: true})
	if err != nil {
		return err
	}
	for _, file := range slices.Backward(present.Files) {
		if want, _ := wanted.Lookup(file.Path); want != file && len(wanted.Under(file.Path)) == 0 {
			if err := os.RemoveAll(l.Dir.Tree(file.Path)); err != nil {
				return err
			}
		}
	}
	return wanted.Filter(func(want source.File) bool {
		file, _ := present.Lookup(want.Path)
		return want != file
	}).Restore(blobs, l.Dir.Tree(""))
}
