package terraform

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/source"
)

type memoryBlobs map[string][]byte

func (m memoryBlobs) Blob(digest string) ([]byte, error) { return m[digest], nil }

func (m memoryBlobs) PutBlobs(digests []string, read func(string) ([]byte, error)) (err error) {
	for _, digest := range digests {
		if m[digest], err = read(digest); err != nil {
			return err
		}
	}
	return nil
}

func TestFootprintFollowsOnlyTheFilesThatAModuleUses(t *testing.T) {
	files := []string{"app/main.tf", "lib/main.tf", "other/main.tf", "app.zip", "prod.tfvars", "backend.hcl", "app.lock"}
	blobs := memoryBlobs{}
	treeWith := func(changed string) string {
		dir := t.TempDir()
		for _, name := range files {
			text := map[string]string{"app/main.tf": `module "lib" { source = "../lib" }`}[name] + "\n"
			if name == changed {
				text += "# changed\n"
			}
			name = filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		id, err := source.Snapshot(blobs, dir)
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	digests := new(footprints)
	for config, want := range map[string][]string{
		`{"source": "app", "tfvars": "prod.tfvars"}`:                                {"app/main.tf", "lib/main.tf", "prod.tfvars"},
		`{"source": "app.zip", "backend_config_files": ["backend.hcl"]}`:            {"app.zip", "backend.hcl"},
		`{"source": "https://example.com/app.zip", "lock_file": "app.lock"}`:        {"app.lock"},
		`{"source": "app/b/c", "version": "1", "variables_files": ["prod.tfvars"]}`: {"prod.tfvars"},
	} {
		given, err := value.ParseJSON([]byte(`{"resource_config": ` + config + `}`))
		before, footprintErr := digests.of(blobs, treeWith(""), given)
		got := slices.DeleteFunc(slices.Clone(files), func(name string) bool {
			after, _ := digests.of(blobs, treeWith(name), given)
			return after == before
		})
		if err := errors.Join(err, footprintErr); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s follows %v: %v", config, got, err)
		}
	}
}
