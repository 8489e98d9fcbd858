package source

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// files describes a directory: "-> TARGET" is a link, a name ending in "/" an
// empty directory, and content starting with "#!" an executable.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		full := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(full), 0o755))
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case strings.HasSuffix(name, "/"):
			must(t, os.MkdirAll(full, 0o755))
		case isLink:
			must(t, os.Symlink(target, full))
		case strings.HasPrefix(content, "#!"):
			must(t, os.WriteFile(full, []byte(content), 0o700))
		default:
			must(t, os.WriteFile(full, []byte(content), 0o600))
		}
	}
	return dir
}

func (f files) check(t *testing.T, system fs.FS) {
	t.Helper()
	got := files{}
	must(t, fs.WalkDir(system, ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		switch entry.Type() {
		case fs.ModeDir:
			if entries, _ := fs.ReadDir(system, name); len(entries) == 0 {
				got[name+"/"] = ""
			}
		case fs.ModeSymlink:
			target, err := fs.ReadLink(system, name)
			must(t, err)
			got[name] = "-> " + target
		default:
			content, err := fs.ReadFile(system, name)
			must(t, err)
			got[name] = string(content)
			if info, _ := entry.Info(); (info.Mode()&0o100 != 0) != strings.HasPrefix(got[name], "#!") {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
		}
		return nil
	}))
	if !maps.Equal(got, f) {
		t.Errorf("got  %q\nwant %q", got, f)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func stored(t *testing.T, blobs memory, id string) fs.FS {
	t.Helper()
	tree, err := Load(blobs, id)
	must(t, err)
	return tree.FS(blobs)
}

type memory map[string][]byte

func (m memory) PutBlobs(digests []string, read func(string) ([]byte, error)) error {
	added := memory{}
	for _, digest := range digests {
		content, err := read(digest)
		if err != nil {
			return err
		}
		added[digest] = content
	}
	maps.Copy(m, added)
	return nil
}

func (m memory) Blob(digest string) ([]byte, error) {
	if content, found := m[digest]; found {
		return content, nil
	}
	return nil, fs.ErrNotExist
}
