package terraform

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// keptTrees bounds the trees that [footprints] holds. A comparison needs two for each blueprint.
const keptTrees = 8

// footprints digests modules' files, loading a tree once for all its nodes.
type footprints struct {
	mu    sync.Mutex // guards trees
	trees map[string]source.Tree
}

func (f *footprints) tree(blobs plugins.Blobs, id string) (source.Tree, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if tree, ok := f.trees[id]; ok {
		return tree, nil
	}
	if len(f.trees)%keptTrees == 0 {
		f.trees = map[string]source.Tree{}
	}
	tree, err := source.Load(blobs, id)
	if err == nil {
		f.trees[id] = tree
	}
	return tree, err
}

// of implements [plugins.Traits.Footprint]. If a path is not known, any file may count.
func (f *footprints) of(blobs plugins.Blobs, id string, properties value.Value) (string, error) {
	flat := settings.Normalize(properties)
	paths := only(flat, settings.SourcePathKey, settings.TfvarsKey, settings.VariableFilesKey, settings.BackendFilesKey, settings.LockFileKey)
	if paths.HasUnknown() || flat.Get(settings.SourceKey).Without("username", "password").HasUnknown() || flat.Get(settings.SourceKey).IsUnknown() {
		return id, nil
	}
	from, err := settings.ParseSource(flat)
	if err != nil {
		return "", err
	}
	tree, err := f.tree(blobs, id)
	if err != nil {
		return "", err
	}
	files, digest := tree.FS(blobs), sha256.New()
	root, own, err := bundledFootprint(tree, files, from, flat)
	for _, name := range slices.Concat(settings.VariableFiles(flat), flat.Get(settings.BackendFilesKey).Texts()) {
		fmt.Fprintf(digest, "%q", bundledText(files, root, name))
	}
	fmt.Fprintf(digest, "%q", bundledText(files, ".", flat.Get(settings.LockFileKey).Text()))
	return own + hex.EncodeToString(digest.Sum(nil)), err
}

// code implements [plugins.Traits.Code].
func (f *footprints) code(blobs plugins.Blobs, id string, properties value.Value) string {
	from, err := settings.ParseSource(settings.Normalize(properties))
	switch {
	case err != nil || from.Contents == "" && !from.IsBundled():
		return ""
	case from.Contents != "":
		return fmt.Sprintf("%x", sha256.Sum256([]byte(from.Contents)))
	}
	digest, err := f.of(blobs, id, properties)
	if err != nil {
		return ""
	}
	return digest
}

// bundledFootprint identifies a source that is among the blueprint's files. The root is set if it is a directory.
func bundledFootprint(tree source.Tree, files fs.FS, from settings.Source, flat value.Value) (root, digest string, err error) {
	if !from.IsBundled() {
		return "", "", nil
	}
	name, subdir, isDir, err := findBundled(files, from.Location)
	if err != nil || !isDir {
		archive, _ := tree.Lookup(withoutLinks(tree, name))
		return "", archive.Digest, err
	}
	top, root, err := findRoot(files, path.Join(name, subdir), from)
	if err != nil {
		return "", "", err
	}
	root = withoutLinks(tree, path.Join(top, root))
	var texts []string
	for _, name := range settings.VariableFiles(flat) {
		texts = append(texts, bundledText(files, root, name))
	}
	m := config.Load(files, root)
	reach, err := m.Reach(files, settings.WithDefaults(flat, m.Declares).Get(settings.VariablesKey), texts)
	return root, workdir.Reached(tree, reach).ID(), err
}

// bundledText returns a settings file of the blueprint, looked for as a run would, or "".
func bundledText(files fs.FS, root, name string) string {
	for _, dir := range []string{root, "."} {
		if text, err := fs.ReadFile(files, path.Join(dir, name)); err == nil && binary.IsRelative(name) {
			return strings.TrimPrefix(string(text), byteOrderMark)
		}
	}
	return ""
}
