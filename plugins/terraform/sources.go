package terraform

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// fetching says which of the files outside the blueprint are read again, rather than taken from the record.
type fetching int

const (
	fetchNothing fetching = iota
	// fetchLocal reads absolute paths again, but not URLs.
	fetchLocal
	fetchAll
)

func (f fetching) covers(address string) bool {
	return f == fetchAll || !source.IsRemote(address) && (f == fetchLocal || !path.IsAbs(address))
}

func (f fetching) coversSource(from settings.Source) bool {
	return f == fetchAll || from.Version == "" && f.covers(from.Location)
}

type fetchKey struct {
	location source.Location
	// blueprint is the tree that a relative address is in.
	blueprint string
	contents  string
	// registry holds all else that decides what a registry gives.
	registry string
}

// fetch returns the tree that a source gives, and the directory in it that the source names.
func (s *session) fetch(ctx context.Context, from settings.Source, spec binary.Spec) (record.Source, error) {
	key := fetchKey{location: source.Location{Address: from.Location, Username: from.Username, Password: from.Password},
		blueprint: s.op.Tree, contents: from.Contents}
	if from.Version != "" {
		terraform, err := s.finder.Terraform(ctx, spec, binaryRequest(s.op))
		if err != nil {
			return record.Source{}, err
		}
		key.registry = fmt.Sprintf("%q %q %q", from.Version, terraform.Path, from.Environment)
		return s.fetched.get(key, func() (record.Source, error) { return s.fromRegistry(ctx, from, terraform) })
	}
	return s.fetched.get(key, func() (found record.Source, err error) {
		switch {
		case from.Contents != "":
			found.Tree, err = source.UnpackTree(s.op.Keeper, inlineName(from.Contents), []byte(from.Contents))
		case from.IsBundled():
			found, err = s.bundled(from.Location)
		default:
			s.op.Log(plugins.Debug, "fetching "+source.Redact(from.Location))
			found.Tree, found.Root, err = s.Fetcher.Tree(ctx, s.op.Keeper, key.location)
		}
		found.Root = path.Clean(found.Root)
		return found, err
	})
}

func inlineName(contents string) string {
	if strings.HasPrefix(strings.TrimSpace(contents), "{") {
		return "main.tf.json"
	}
	return "main.tf"
}

// bundled finds a source among the blueprint's files.
func (s *session) bundled(location string) (record.Source, error) {
	tree, err := s.tree(s.op.Tree)
	if err != nil {
		return record.Source{}, err
	}
	files := tree.FS(s.op.Keeper)
	name, subdir, isDir, err := findBundled(files, location)
	if err != nil || isDir {
		return record.Source{Tree: s.op.Tree, Root: path.Join(name, subdir)}, plugins.Final(err)
	}
	content, err := fs.ReadFile(files, name)
	if err != nil {
		return record.Source{}, err
	}
	id, err := source.UnpackTree(s.op.Keeper, name, content)
	return record.Source{Tree: id, Root: subdir}, plugins.Final(err)
}

func findBundled(files fs.FS, location string) (name, subdir string, isDir bool, err error) {
	name, subdir, _ = strings.Cut(location, "//")
	if name = path.Clean(name); !fs.ValidPath(name) {
		return "", "", false, fmt.Errorf("the source %s is outside the blueprint's directory; "+
			"move the blueprint up, or give an absolute path", location)
	}
	info, err := fs.Stat(files, name)
	if err != nil {
		remedy := ""
		if settings.MayBeInRegistry(location) {
			remedy = "; to take it from a registry, set version"
		}
		return "", "", false, fmt.Errorf("the source %s does not exist in the blueprint's directory%s", location, remedy)
	}
	return name, subdir, info.IsDir(), nil
}

// findRoot returns the root module's directory. If there is no configuration in
// dir, it looks below the one top directory that an archive may have.
func findRoot(files fs.FS, dir string, from settings.Source) (top, root string, err error) {
	root = path.Join(dir, from.Path)
	if config.HasConfig(files, root) {
		return ".", root, nil
	}
	if top = source.Wrapper(files); config.HasConfig(files, path.Join(top, root)) {
		return top, root, nil
	}
	problem := "the source " + source.Redact(from.Location) + " holds no .tf file"
	if from.Path != "." {
		problem += " in " + from.Path
	}
	var others []string
	if below, err := fs.Sub(files, dir); err == nil {
		roots, _ := config.FindRoots(below) // they only make the remedy better
		for _, m := range roots[:min(len(roots), 5)] {
			others = append(others, m.Dir)
		}
	}
	if len(others) > 0 {
		problem += "; set source_path to the root module's directory, such as " + strings.Join(others, " or ")
	}
	return "", "", errors.New(problem)
}

// locate returns the stored tree of a source, with its root module.
func (s *session) locate(ctx context.Context, from settings.Source, spec binary.Spec) (record.Source, error) {
	found, err := s.fetch(ctx, from, spec)
	if err != nil {
		return found, err
	}
	tree, err := s.tree(found.Tree)
	if err != nil {
		return found, err
	}
	top, root, err := findRoot(tree.FS(s.op.Keeper), found.Root, from)
	if err != nil {
		return found, plugins.Final(err)
	}
	if top != "." {
		// Its name often has a version in it, which must not move the module.
		tree = source.Tree{Files: slices.Clone(tree.Under(top))}
		for at := range tree.Files {
			tree.Files[at].Path = strings.TrimPrefix(tree.Files[at].Path, top+"/")
		}
		found.Tree, err = source.Save(s.op.Keeper, "", tree)
	}
	return record.Source{Tree: found.Tree, Root: withoutLinks(tree, root)}, err
}

// withoutLinks resolves a path that is known to lead to a directory of the tree.
func withoutLinks(tree source.Tree, name string) string {
	resolved := "."
	for step := range strings.SplitSeq(name, "/") {
		if file, _ := tree.Lookup(path.Join(resolved, step)); file.Link != "" {
			resolved = withoutLinks(tree, resolved+"/"+file.Link)
		} else {
			resolved = path.Join(resolved, step)
		}
	}
	return resolved
}

// readFile reads a URL, an absolute path, or a path from the root module or else from the blueprint.
func (s *session) readFile(ctx context.Context, address string, module record.Source) ([]byte, error) {
	if !binary.IsRelative(address) {
		return s.downloads.get(address, func() ([]byte, error) { return s.Fetcher.Read(ctx, source.Location{Address: address}) })
	}
	for _, base := range []record.Source{module, {Tree: s.op.Tree, Root: "."}} {
		tree, err := s.tree(base.Tree)
		if err != nil {
			return nil, err
		}
		content, err := fs.ReadFile(tree.FS(s.op.Keeper), path.Join(base.Root, address))
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrInvalid) {
			return content, err
		}
	}
	return nil, plugins.Finalf("%s: %w in the root module's directory or the blueprint's", address, fs.ErrNotExist)
}

// byteOrderMark opens a file that was saved on Windows, and JSON does not allow it.
const byteOrderMark = "\ufeff"

// readFiles reads settings files, or takes them from those read earlier.
func (s *session) readFiles(ctx context.Context, addresses []string, module record.Source, earlier []record.File, policy fetching) ([]record.File, error) {
	var files []record.File
	for _, address := range addresses {
		at := slices.IndexFunc(earlier, func(f record.File) bool { return f.Name == address })
		if at >= 0 && !policy.covers(address) {
			files = append(files, earlier[at])
			continue
		}
		content, err := s.readFile(ctx, address, module)
		if err != nil {
			return nil, err
		}
		files = append(files, record.File{Name: address, Text: strings.TrimPrefix(string(content), byteOrderMark)})
	}
	return files, nil
}
