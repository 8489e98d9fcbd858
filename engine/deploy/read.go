package deploy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// DefaultMainFile is the blueprint's name inside a directory or an archive.
const DefaultMainFile = "blueprint.yaml"

// Address says where a blueprint is.
type Address struct {
	// Path is a YAML file, a directory, an archive, its URL, or a GitHub ORG/REPO[:REF].
	Path string `json:"path"`
	// MainFile is the blueprint's name, unless Path is the file itself.
	MainFile string `json:"main_file"`
	// Parcel, if set, is what another machine found at Path.
	Parcel *Parcel `json:"parcel,omitempty"`
}

// Directory is a blueprint's files on this machine.
type Directory struct {
	// Path is as the user would write it, unless the files were fetched.
	Path, MainFile string
	// DefaultID is the id that the blueprint gets if none is given.
	DefaultID string
	origin    string
	scratch   string
	parcel    *Parcel
}

// Open finds a blueprint, fetching and unpacking it if need be. Close removes what it fetched.
func (a Address) Open(ctx context.Context, fetcher source.Fetcher) (*Directory, error) {
	if p := a.Parcel; p != nil {
		return &Directory{Path: p.Prefix, MainFile: p.MainFile, DefaultID: p.DefaultID, origin: p.Origin, parcel: p}, nil
	}
	d := &Directory{Path: a.Path, MainFile: cmp.Or(a.MainFile, DefaultMainFile)}
	var err error
	if d.origin, err = filepath.Abs(a.Path); err != nil {
		return nil, err
	}
	info, err := os.Stat(a.Path)
	switch {
	case source.IsRemote(a.Path):
		err = d.fetch(ctx, fetcher, a.Path)
	case err != nil && gitHubArchive(a.Path) != "":
		if err = d.fetch(ctx, fetcher, gitHubArchive(a.Path)); err != nil {
			err = fmt.Errorf("there is no such file, and it cannot be fetched as a GitHub repository: %w", err)
		}
	case err != nil:
		err = errors.Unwrap(err)
	case isArchive(a.Path):
		err = d.fetch(ctx, fetcher, d.origin)
	case !info.IsDir():
		d.Path, d.MainFile = filepath.Split(a.Path)
		d.origin = filepath.Dir(d.origin)
	}
	if err == nil {
		err = d.settle(a)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot read the blueprint %s: %w", source.Redact(a.Path), err), d.Close())
	}
	return d, nil
}

func isArchive(name string) bool {
	return regexp.MustCompile(`(?i)\.(zip|tar|tgz|tbz2?|tar\.(gz|bz2|xz))$`).MatchString(name)
}

func gitHubArchive(name string) string {
	parts := regexp.MustCompile(`^(\w[\w-]*/[\w.-]+?)(?::(.+))?$`).FindStringSubmatch(name)
	if parts == nil || isArchive(name) || strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml") {
		return ""
	}
	return "https://github.com/" + parts[1] + "/archive/" + cmp.Or(parts[2], "HEAD") + ".tar.gz"
}

func (d *Directory) fetch(ctx context.Context, fetcher source.Fetcher, address string) (err error) {
	if d.scratch, err = os.MkdirTemp(fetcher.TempDir, "terrace-blueprint-"); err != nil {
		return err
	}
	d.origin = source.Redact(address)
	name, _, _ := strings.Cut(path.Base(d.origin), ".")
	d.Path = filepath.Join(d.scratch, cmp.Or(name, "blueprint"))
	subdir, err := fetcher.Fetch(ctx, source.Location{Address: address}, d.Path)
	if err != nil {
		return err
	}
	if _, missing := os.Stat(filepath.Join(d.Path, subdir, d.MainFile)); missing != nil {
		d.Path = filepath.Join(d.Path, source.Wrapper(os.DirFS(d.Path)))
	}
	d.Path = filepath.Join(d.Path, subdir)
	return nil
}

// settle makes the main file's own directory the root, and names the blueprint after it.
func (d *Directory) settle(a Address) error {
	main := filepath.Join(d.Path, d.MainFile)
	if _, err := os.Stat(main); err != nil {
		return fmt.Errorf("it holds no %s; name the blueprint's file with -n", d.MainFile)
	}
	d.origin += "/" + filepath.ToSlash(d.MainFile)
	d.Path, d.MainFile = filepath.Dir(main), filepath.Base(main)
	absolute, err := filepath.Abs(d.Path)
	id := filepath.Base(absolute)
	if a.MainFile != "" && a.MainFile != DefaultMainFile {
		id += "." + strings.TrimSuffix(d.MainFile, filepath.Ext(d.MainFile))
	}
	id = strings.Trim(notInID().ReplaceAllString(strings.ReplaceAll(id, "_", "-"), "-"), "-")
	d.DefaultID = cmp.Or(id, "blueprint")
	return err
}

// Close removes what [Address.Open] fetched.
func (d *Directory) Close() error { return os.RemoveAll(d.scratch) }

// Source offers files, which hold the directory's content, to the parser. It
// notes in imports all that the parser reads beyond them.
func (d *Directory) Source(ctx context.Context, files fs.FS, fetcher source.Fetcher,
	open func() (Library, error), imports *store.Imports,
) blueprint.Source {
	*imports = store.Imports{Files: map[string][]byte{}, Blueprints: map[string]int64{}}
	from := blueprint.Source{Files: files, Main: d.MainFile}
	if d.scratch == "" && d.Path != "." {
		from.Prefix = d.Path
	}
	from.Fetch = func(location string) (data []byte, err error) {
		if data, err = d.readImport(ctx, fetcher, location); err == nil {
			imports.Files[location] = data
		}
		return data, err
	}
	from.Stored = func(name string) (blueprint.Source, error) {
		s, err := open()
		if err != nil {
			return blueprint.Source{}, err
		}
		stored, err := s.Blueprint(name)
		if store.IsNotFound(err) {
			err = fmt.Errorf("%w; upload it first", err)
		}
		if err != nil {
			return blueprint.Source{}, err
		}
		imports.Blueprints[name] = stored.RevisionID
		_, imported, err := storedSource(s, stored.RevisionID)
		return imported, err
	}
	return from
}

func (d *Directory) readImport(ctx context.Context, fetcher source.Fetcher, location string) (_ []byte, err error) {
	local := !strings.Contains(location, "://")
	switch {
	case d.parcel != nil && d.parcel.Imports[location] != nil:
		return d.parcel.Imports[location], nil
	case d.parcel != nil && local:
		return nil, fs.ErrNotExist
	case local && !filepath.IsAbs(location):
		if location, err = filepath.Abs(filepath.Join(d.Path, location)); err != nil {
			return nil, err
		}
	}
	return fetcher.Read(ctx, source.Location{Address: location})
}

// Read takes a blueprint's whole directory into the store and parses that copy.
// It also returns the blueprint's default id.
func (c *Catalog) Read(ctx context.Context, a Address) (_ *Revision, defaultID string, err error) {
	d, err := a.Open(ctx, c.Fetcher)
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	revision := &Revision{Revision: store.Revision{MainFile: d.MainFile, Origin: d.origin}, Sent: d.parcel != nil}
	if revision.Tree, err = d.snapshot(c.Store, c.Fetcher); err != nil {
		return nil, "", err
	}
	tree, err := source.Load(c.Store, revision.Tree)
	if err != nil {
		return nil, "", err
	}
	open := func() (Library, error) { return c.Store, nil }
	err = revision.parse(c.Store, d.Source(ctx, tree.FS(c.Store), c.Fetcher, open, &revision.Imports))
	return revision, d.DefaultID, err
}

// Same reports whether two revisions have the same files and imports.
func (r *Revision) Same(other *Revision) bool {
	return r.Tree == other.Tree && r.MainFile == other.MainFile &&
		maps.EqualFunc(r.Imports.Files, other.Imports.Files, bytes.Equal) &&
		maps.Equal(r.Imports.Blueprints, other.Imports.Blueprints)
}
