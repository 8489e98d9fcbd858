package compose

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// uploaderLabel names, on a child deployment, the blueprint that its component uploaded.
const uploaderLabel = "csys-component-blueprint"

// uploads holds the blueprints that one execution's instances have claimed.
type uploads struct {
	sync.Mutex
	ids map[string]bool
}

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

// upload stores the blueprint that config describes. One that a user stored under that id is used as it is.
func (c *call) upload(config value.Value) error {
	if config.HasUnknown() {
		return c.Instance.Unresolved
	}
	id := c.blueprintID(config)
	c.Instance.Runtime = c.Instance.Runtime.With("blueprint", value.Map(value.Entry{Key: "id", Value: value.String(id)}))
	if own, err := c.claim(id, config); !own || err != nil {
		return err
	}
	return c.withAddress(config, func(address deploy.Address) error {
		_, err := c.engine.Upload(c.ctx, engine.Upload{Address: address, ID: id, Replace: true})
		return err
	})
}

// claim reports whether the instance may write a blueprint, and records that.
func (c *call) claim(id string, config value.Value) (bool, error) {
	c.uploads.Lock()
	defer c.uploads.Unlock()
	if own, err := c.mayWrite(id, config); !own || err != nil {
		return false, err
	}
	c.uploads.ids[id] = true
	return true, c.record(func(m *made) {
		if m.Blueprint != "" && m.Blueprint != id {
			m.FormerBlueprints = append(m.FormerBlueprints, m.Blueprint)
		}
		m.Blueprint = id
	})
}

// mayWrite needs the lock on uploads. Components that name the same id all may, and the last to go removes it.
func (c *call) mayWrite(id string, config value.Value) (bool, error) {
	m, err := c.made()
	if err != nil {
		return false, err
	}
	stored, err := c.engine.Blueprint(id)
	switch {
	case config.Get("external_resource").IsTrue():
		return false, err
	case store.IsNotFound(err), m.Blueprint == id:
	case err != nil || config.Get("blueprint_archive").IsEmpty():
		return false, err
	case !c.uploads.ids[id] && !c.uploadedByComponent(stored):
		c.Log(plugins.Warn, fmt.Sprintf("blueprint %q is stored already, and is used in place of blueprint_archive", id))
		return false, nil
	}
	return true, nil
}

func (c *call) uploadedByComponent(stored engine.Blueprint) bool {
	for _, id := range stored.Deployments {
		d, _ := c.engine.Deployment(id) // one that is gone again says nothing
		if labelled(d.Labels, uploaderLabel) == stored.ID {
			return true
		}
	}
	return false
}

// archive takes the place where a manager keeps this very blueprint's archive for the blueprint's own files.
func (c *call) archive(config value.Value) string {
	archive, id := config.Get("blueprint_archive").Text(), c.execution.BlueprintID
	if strings.HasPrefix(archive, "../../../uploaded-blueprints/default_tenant/"+id+"/"+id+".") {
		return "."
	}
	return archive
}

func (c *call) withAddress(config value.Value, use func(deploy.Address) error) error {
	return c.withArchive(c.archive(config), func(path string) error {
		return use(deploy.Address{Path: path, MainFile: config.Get("main_file_name").Text()})
	})
}

// withTarget gives use what the child is to become. That is read from the
// component's own archive, since another may have replaced the stored blueprint.
func (c *call) withTarget(use func(engine.Target) error) error {
	config := c.config("blueprint")
	target := engine.Target{DeploymentID: c.other(), BlueprintID: c.blueprintID(config), Inputs: given(c.config("deployment", "inputs"))}
	m, err := c.made()
	if err != nil {
		return err
	}
	own := m.Blueprint == target.BlueprintID && !config.Get("external_resource").IsTrue()
	if !own && slices.Contains([]string{insideTask, observeTask, adoptTask}, c.Task) {
		// These come before the upload.
		c.uploads.Lock()
		own, err = c.mayWrite(target.BlueprintID, config)
		c.uploads.Unlock()
	}
	if err != nil {
		return err
	}
	if !own {
		return use(target)
	}
	return c.withAddress(config, func(address deploy.Address) error {
		target.Address = address
		return use(target)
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
	if _, ok := tree.Lookup(filepath.Clean(archive)); !ok && filepath.Clean(archive) != "." {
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

// footprint implements [plugins.Traits.Footprint]. If it is not clear which files are the archive, any may count.
func footprint(blobs plugins.Blobs, tree string, properties value.Value) (string, error) {
	archive := properties.Get("resource_config", "blueprint", "blueprint_archive")
	if archive.IsUnknown() || strings.HasPrefix(archive.Text(), "../") {
		return tree, nil
	}
	return archiveDigest(blobs, tree, archive.Text())
}

// archiveDigest identifies the content of an archive that is among the parent blueprint's files.
func archiveDigest(blobs plugins.Blobs, treeID, archive string) (string, error) {
	if archive == "" || !inBlueprint(archive) {
		return "", nil
	}
	tree, err := source.Load(blobs, treeID)
	root := filepath.Clean(archive)
	if extension := filepath.Ext(root); extension == ".yaml" || extension == ".yml" {
		root = filepath.Dir(root)
	}
	return tree.Filter(func(file source.File) bool {
		return root == "." || file.Path == root || strings.HasPrefix(file.Path, root+"/")
	}).ID(), err
}
