package workdir

import (
	"errors"
	"io/fs"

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
	if _, err := source.Save(blobs, l.Dir.Tree(""), laid); err != nil {
		return err
	}
	linked := tree.Filter(func(f source.File) bool {
		_, copied := laid.Lookup(f.Path)
		return l.SharedDir != "" && !reach.Holds(f.Path) && !isState(f.Path) && (!copied || f.Mode&fs.ModeDir != 0)
	})
	return errors.Join(linked.Restore(blobs, to), laid.Restore(blobs, to))
}
