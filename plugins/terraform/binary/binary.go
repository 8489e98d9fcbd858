// Package binary finds or downloads Terraform and the tools that run beside it.
package binary

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
)

// Spec says which Terraform a module uses. It is part of a stored format.
type Spec struct {
	// Path is used if it exists. A bare name is looked for on PATH.
	Path string `json:"path,omitempty"`
	// Source is an archive that holds the binary.
	Source string `json:"source,omitempty"`
	// Existing forbids downloading a binary.
	Existing bool `json:"existing,omitempty"`
	// Plugins maps directories below the plugin directory to providers' archives.
	Plugins    map[string]string `json:"plugins,omitempty"`
	PluginsDir string            `json:"plugins_dir,omitempty"`
	// Tree holds the archives that are given by relative paths.
	Tree string `json:"tree,omitempty"`
	// Prefer is the name that was found on PATH before.
	Prefer string `json:"prefer,omitempty"`
}

// NeedsTree reports whether some archive is a file of the blueprint.
func (s Spec) NeedsTree() bool {
	for _, address := range s.Plugins {
		if IsRelative(address) {
			return true
		}
	}
	return IsRelative(s.Source)
}

// IsRelative reports whether an address is a relative path.
func IsRelative(address string) bool {
	return address != "" && !source.IsRemote(address) && !filepath.IsAbs(address)
}

// Finder finds programs. Several processes may share its directory.
type Finder struct {
	// Dir holds what was downloaded.
	Dir     string
	Fetcher source.Fetcher
	Environ []string

	versions sync.Map
}

// Request is the setting of one search.
type Request struct {
	Blobs plugins.Blobs
	// Tree holds the files that relative paths name.
	Tree string
	// Again fetches a source even if it was fetched before.
	Again bool
	// Say announces a download.
	Say func(message string)
}

var terraformNames = []string{"terraform", "tofu"}

// Terraform returns the binary that a spec names. With an empty spec that is
// the one on PATH, or else a pinned release.
func (f *Finder) Terraform(ctx context.Context, spec Spec, request Request) (Terraform, error) {
	request.Tree = spec.Tree
	tool := Tool{Names: terraformNames, Path: spec.Path, Source: spec.Source}
	if spec.Prefer != "" {
		tool.Names = append([]string{spec.Prefer}, tool.Names...)
	}
	if spec.Existing {
		tool.Source = ""
	} else if f.Lookup(tool.Path) == "" {
		tool.Path = "" // only where the installation node is to put it
	}
	path, err := f.Find(ctx, tool, request)
	if errors.Is(err, errNotOnPath) && !spec.Existing {
		path, err = f.pinnedRelease(ctx, request)
	}
	if err != nil {
		return Terraform{}, err
	}
	return f.describe(ctx, path)
}

// Tool says where to look for a program: at Path, then in Source, or with neither on PATH.
type Tool struct {
	Names        []string
	Path, Source string
}

var errNotOnPath = errors.New("is not on PATH")

// Find returns the absolute path of a program.
func (f *Finder) Find(ctx context.Context, tool Tool, request Request) (string, error) {
	if path := f.Lookup(tool.Path); path != "" {
		return path, nil
	}
	switch {
	case tool.Source != "":
		dir, err := f.unpacked(ctx, tool.Source, tool.Names[0], request)
		if err != nil {
			return "", err
		}
		return programIn(dir, tool)
	case tool.Path != "":
		return "", fmt.Errorf("there is no program at %s; give the absolute path of %s, or an installation_source", tool.Path, tool.Names[0])
	}
	for _, name := range tool.Names {
		if path := f.Lookup(name); path != "" {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w; install it, or set executable_path or installation_source", tool.Names[0], errNotOnPath)
}

// Lookup returns the program at an absolute path, or the one of a bare name on PATH, or "".
func (f *Finder) Lookup(name string) string {
	candidates := []string{name}
	for _, entry := range f.Environ {
		if list, ok := strings.CutPrefix(entry, "PATH="); ok && !strings.Contains(name, "/") {
			candidates = nil
			for _, dir := range filepath.SplitList(list) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// programIn finds a tool in an unpacked archive, where its name may have a platform after it.
func programIn(dir string, tool Tool) (string, error) {
	var exact, similar []string
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case slices.Contains(tool.Names, entry.Name()):
			exact = append(exact, path)
		case strings.HasPrefix(entry.Name(), tool.Names[0]):
			similar = append(similar, path)
		}
		return err
	})
	if found := slices.Concat(exact, similar); len(found) > 0 {
		return found[0], nil
	}
	return "", errors.Join(err, fmt.Errorf("%s holds no program named %s", source.Redact(tool.Source), strings.Join(tool.Names, " or ")))
}

// PluginDirs returns the directories for init's -plugin-dir. It links the
// spec's plugins into dir, having downloaded them if need be.
func (f *Finder) PluginDirs(ctx context.Context, spec Spec, dir string, request Request) ([]string, error) {
	request.Tree = spec.Tree
	var dirs []string
	if entries, _ := os.ReadDir(spec.PluginsDir); len(entries) > 0 {
		dirs = append(dirs, spec.PluginsDir)
	}
	for key, address := range spec.Plugins {
		if !filepath.IsLocal(key) {
			return nil, fmt.Errorf("the plugins key %q is not of the form HOST/NAMESPACE/TYPE/VERSION/OS_ARCH", key)
		}
		unpacked, err := f.unpacked(ctx, address, filepath.Base(address), request)
		if err != nil {
			return nil, err
		}
		if !strings.Contains(key, "/") {
			dirs = append(dirs, unpacked) // the flat layout of a list of archives
			continue
		}
		link := filepath.Join(dir, key)
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.RemoveAll(link), os.Symlink(unpacked, link)); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(dir); err == nil {
		dirs = append(dirs, dir)
	}
	return dirs, nil
}
