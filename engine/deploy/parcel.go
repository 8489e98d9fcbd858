package deploy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Parcel is a blueprint that was read on another machine, which has put its files in the store.
type Parcel struct {
	Tree      string `json:"tree"`
	MainFile  string `json:"main_file"`
	DefaultID string `json:"default_id"`
	// Origin and Prefix are paths on that machine, for messages.
	Origin string `json:"origin"`
	Prefix string `json:"prefix"`
	// Imports holds what the blueprint reads from outside its directory, by location.
	Imports map[string][]byte `json:"imports"`
}

// Pack copies a blueprint's directory to the store of another machine, and returns its address there.
func (a Address) Pack(ctx context.Context, fetcher source.Fetcher, blobs plugins.Blobs) (_ Address, err error) {
	if a.Path == "" || a.Parcel != nil {
		return a, nil
	}
	d, err := a.Open(ctx, fetcher)
	if err != nil {
		return a, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	tree, err := d.snapshot(blobs, fetcher)
	if err != nil {
		return a, err
	}
	var imports store.Imports
	elsewhere := func() (Library, error) { return nil, fs.ErrNotExist }
	from := d.Source(ctx, os.DirFS(d.Path), fetcher, elsewhere, &imports)
	_, _ = blueprint.ParsePartly(from) // this only finds the imports; the other side reports the faults
	a.Path = source.Redact(a.Path)
	a.Parcel = &Parcel{Tree: tree, MainFile: d.MainFile, DefaultID: d.DefaultID, Origin: d.origin, Prefix: from.Prefix, Imports: imports.Files}
	return a, nil
}

func (d *Directory) snapshot(blobs plugins.Blobs, fetcher source.Fetcher) (string, error) {
	if d.parcel != nil {
		return d.parcel.Tree, nil
	}
	tree, err := source.Snapshot(blobs, d.Path, fetcher.Exclude...)
	if err != nil {
		return "", fmt.Errorf("cannot take in the blueprint's directory: %w", err)
	}
	return tree, nil
}

// Unpack stores the content of an archive, whose name tells its kind, and returns the address of the blueprint in it.
func (c *Catalog) Unpack(ctx context.Context, name string, archive []byte, mainFile string) (_ Address, err error) {
	dir, err := os.MkdirTemp(c.Fetcher.TempDir, "terrace-upload-")
	if err != nil {
		return Address{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := os.WriteFile(dir+"/"+name, archive, 0o600); err != nil {
		return Address{}, err
	}
	at, err := Address{Path: dir + "/" + name, MainFile: mainFile}.Pack(ctx, c.Fetcher, c.Store)
	if err == nil {
		at.Parcel.Origin = name + "/" + at.Parcel.MainFile
	}
	return at, err
}
