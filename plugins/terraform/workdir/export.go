package workdir

import (
	"errors"
	"io/fs"
	"os"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/config"
)

// Export copies the module's files to a directory that depends on nothing of
// ours. It leaves out states and providers.
func (l *Layout) Export(blobs plugins.Blobs, tree source.Tree, reach config.Reach, to string) error {
	laid, err := l.scan()
	if err != nil {
		return err
	}
	laid = laid.Filter(func(f source.File) bool { return l.SharedDir == "" || !within(f.Link, l.SharedDir) })
	present := onDisk{paths: map[string]string{}}
	for _, file := range laid.Files {
		present.paths[file.Digest] = l.Dir.Tree(file.Path)
	}
	linked := tree.Filter(func(f source.File) bool {
		_, copied := laid.Lookup(f.Path)
		return reach.Open && !reach.Holds(f.Path) && !isState(f.Path) && (!copied || f.Mode&fs.ModeDir != 0)
	})
	return errors.Join(linked.Restore(blobs, to), laid.Restore(present, to))
}

// onDisk reads content from files, which may hold secrets that must never be stored. It cannot take any in.
type onDisk struct {
	plugins.Blobs
	paths map[string]string
}

func (d onDisk) Blob(digest string) ([]byte, error) { return os.ReadFile(d.paths[digest]) }
