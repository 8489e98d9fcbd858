package compose

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

func (c *call) uploadAlone() error { return c.upload(c.config()) }

func (c *call) uploadForComponent() error {
	if c.config("deployment", "external_resource").IsTrue() {
		return nil
	}
	return c.upload(c.config("blueprint"))
}

func (c *call) blueprintID(config value.Value) string {
	return cmp.Or(config.Get("id").Text(), c.Instance.ID)
}

// upload stores the blueprint that config describes. One that someone else stored under that id is used as it is.
func (c *call) upload(config value.Value) error {
	if config.HasUnknown() {
		return c.Instance.Unresolved
	}
	id := c.blueprintID(config)
	c.Instance.Runtime = c.Instance.Runtime.With("blueprint", value.Map(value.Entry{Key: "id", Value: value.String(id)}))
	m, err := c.made()
	if err != nil {
		return err
	}
	_, err = c.engine.Blueprint(id)
	if config.Get("external_resource").IsTrue() || !store.IsNotFound(err) && m.Blueprint != id {
		return err
	}
	if err := c.record(func(m *made) { m.Blueprint = id }); err != nil {
		return err
	}
	return c.withArchive(config.Get("blueprint_archive").Text(), func(path string) error {
		address := deploy.Address{Path: path, MainFile: config.Get("main_file_name").Text()}
		_, err := c.engine.Upload(c.ctx, engine.Upload{Address: address, ID: id, Replace: true})
		return err
	})
}

// withArchive gives use a path to an archive, which may be one of the parent blueprint's files.
func (c *call) withArchive(archive string, use func(path string) error) (err error) {
	if archive == "" {
		return errors.New("set blueprint_archive, or external_resource for a blueprint that is already uploaded")
	}
	if !inBlueprint(archive) {
		return use(archive)
	}
	tree, err := source.Load(c.Keeper, c.Tree)
	if err != nil {
		return err
	}
	if _, ok := tree.Lookup(filepath.Clean(archive)); !ok {
		return fmt.Errorf("blueprint_archive %q is not among the blueprint's files", archive)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.Instance.Dir)) }()
	if err := os.MkdirAll(c.Instance.Dir, 0o700); err != nil {
		return err
	}
	if err := tree.Restore(c.Keeper, c.Instance.Dir); err != nil {
		return err
	}
	return use(filepath.Join(c.Instance.Dir, archive))
}

func inBlueprint(archive string) bool { return !source.IsRemote(archive) && !filepath.IsAbs(archive) }

// archiveDigest identifies the content of an archive that is among the parent blueprint's files.
func (c *call) archiveDigest(archive string) (string, error) {
	if archive == "" || !inBlueprint(archive) {
		return "", nil
	}
	tree, err := source.Load(c.Keeper, c.Tree)
	root := filepath.Clean(archive)
	if extension := filepath.Ext(root); extension == ".yaml" || extension == ".yml" {
		root = filepath.Dir(root)
	}
	return tree.Filter(func(file source.File) bool {
		return root == "." || file.Path == root || strings.HasPrefix(file.Path, root+"/")
	}).ID(), err
}
