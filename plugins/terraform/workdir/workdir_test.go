package workdir_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// keeper holds everything in memory, and fails to save a state as told.
type keeper struct {
	plugins.Keeper
	blobs   map[string][]byte
	record  plugins.Record
	state   string
	failure error
}

func (k *keeper) PutBlobs(digests []string, read func(string) ([]byte, error)) (err error) {
	for _, digest := range digests {
		if _, has := k.blobs[digest]; !has && err == nil {
			k.blobs[digest], err = read(digest)
		}
	}
	return err
}

func (k *keeper) Blob(digest string) ([]byte, error) { return k.blobs[digest], nil }

func (k *keeper) Record() (plugins.Record, error) { return k.record, nil }

func (k *keeper) SetRecord(r plugins.Record) error {
	k.record = r
	return nil
}

func (k *keeper) SaveState(state []byte, _ plugins.SaveMode) error {
	if k.failure == nil {
		k.state = string(state)
	}
	return k.failure
}

// unshared is the custody of a store that no other machine uses.
type unshared struct{ *keeper }

func (k *keeper) Custody(string) plugins.Custody { return unshared{k} }

func (unshared) Take(string, func([]byte) bool) (<-chan struct{}, func(), error) {
	return nil, func() {}, nil
}

func (unshared) Return() error { return nil }

func (k *keeper) open() (plugins.Keeper, error) { return k, nil }

func (k *keeper) load(id string) (source.Tree, error) { return source.Load(k, id) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func (k *keeper) source(t *testing.T, root string, files map[string]string) record.Source {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, files)
	id, err := source.Snapshot(k, dir)
	check(t, err)
	return record.Source{Tree: id, Root: root}
}

func lay(t *testing.T) (*keeper, *workdir.Layout) {
	t.Helper()
	k, deployment := &keeper{blobs: map[string][]byte{}}, t.TempDir()
	from := k.source(t, "app", map[string]string{"app/main.tf": "", "app/edited": "old", "app/kept": "old", "other/file": "far"})
	tree, err := k.load(from.Tree)
	check(t, err)
	shared := workdir.NewShared(deployment)
	t.Cleanup(func() { check(t, shared.Remove()) })
	reach := config.Reach{Paths: []string{"app"}, Open: true}
	layout, err := workdir.Dir(filepath.Join(deployment, "node")).Lay(k, workdir.Contents{Source: from, Tree: tree, Reach: reach})
	check(t, err)
	check(t, layout.LinkRest(k, shared, tree, reach))
	check(t, (&record.Record{Attempt: &record.Snapshot{Source: from}}).Save(k))
	return k, layout
}

func filesIn(tree source.Tree) string {
	var names []string
	for _, file := range tree.Files {
		if !file.Mode.IsDir() {
			names = append(names, file.Path)
		}
	}
	return strings.Join(names, " ")
}

func TestGeneratedFiles(t *testing.T) {
	k, layout := lay(t)
	if text, _ := os.ReadFile(layout.Root("../other/file")); string(text) != "far" {
		t.Errorf("the rest of the tree reads as %q", text)
	}
	check(t, layout.Place(map[string][]byte{"provider.tf": nil}))
	write(t, layout.Root(""), map[string]string{"made/file": "", "edited": "new", "kept": "new", workdir.LockFile: "",
		"terraform.tfstate.backup": "", ".terraform/terraform.tfstate": "", ".terraform/modules/m/main.tf": "plain", ".terraform/modules/m/.git/HEAD": ""})
	check(t, layout.Rewrite(k, func() error {
		write(t, layout.Root(""), map[string]string{"main.tf": "tagged", "main.tf.bak": "", ".terraform/modules/m/main.tf": "tagged"})
		return nil
	}))
	generated, err := layout.Keep(k)
	check(t, err)
	tree, err := k.load(generated.Tree)
	check(t, err)
	if got := filesIn(tree); got != "app/.terraform.lock.hcl app/.terraform/modules/m/main.tf app/edited app/kept app/made/file" {
		t.Errorf("kept %s", got)
	}
	if text, _ := fs.ReadFile(tree.FS(k), "app/.terraform/modules/m/main.tf"); string(text) != "plain" {
		t.Errorf("a tool's edit was kept: %q", text)
	}

	moved := k.source(t, "stacks/app", map[string]string{"stacks/app/edited": "newer", "stacks/app/kept": "old", "stacks/app/" + workdir.LockFile: "own"})
	carried, err := workdir.Carried(k.load, generated, moved)
	if got := filesIn(carried); err != nil || got != "stacks/app/.terraform/modules/m/main.tf stacks/app/kept stacks/app/made/file" {
		t.Errorf("carried %s, %v", got, err)
	}

	check(t, os.Remove(layout.Root("kept")))
	check(t, layout.Leave(k, tree))
	left, err := source.Scan(string(layout.Dir), source.ScanOptions{ExactModes: true})
	if got := filesIn(left); err != nil || got != "tree/app/edited tree/app/kept tree/app/made/file" {
		t.Errorf("left %s, %v", got, err)
	}
}

func begin(t *testing.T, layout *workdir.Layout, state string) string {
	t.Helper()
	name := layout.StatePath("default")
	check(t, layout.Dir.Begin(workdir.Pending{Layout: layout, State: name}))
	check(t, workdir.PutState(name, []byte(state)))
	return name
}

func TestAStateThatCannotBeSavedStaysForTheNextRun(t *testing.T) {
	k, layout := lay(t)
	name := begin(t, layout, `"newest"`)
	k.failure = syscall.ENOSPC
	if err := layout.Dir.Settle(k.open, true); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), name) {
		t.Fatalf("got %v", err)
	}
	if layout.Dir.Remove() == nil || layout.Leave(k, source.Tree{}) == nil {
		t.Fatal("an unsettled directory was wiped")
	}
	k.failure = nil
	check(t, layout.Dir.Settle(k.open, false))
	if _, err := os.Stat(name); k.state != `"newest"` || err == nil || layout.Dir.Unsettled() {
		t.Errorf("stored %q, and the file gives %v", k.state, err)
	}
}

func TestAStateThatTheStoreRefusesIsNeverDroppedSilently(t *testing.T) {
	for _, failure := range []error{plugins.ErrStaleState, plugins.ErrTornState} {
		k, layout := lay(t)
		begin(t, layout, `"foreign"`)
		k.failure = failure
		err := layout.Dir.Settle(k.open, true)
		check(t, layout.Dir.Remove())
		rescued, _ := filepath.Glob(filepath.Join(string(layout.Dir), "../.rescued/*"))
		if len(rescued) != 1 || !strings.Contains(fmt.Sprint(err), rescued[0]) {
			t.Errorf("got %v, with %q rescued", err, rescued)
		}
	}
}

func TestAStateCutShortLeavesTheCheckpointAndNamesWhatWasBegun(t *testing.T) {
	for left, exited := range map[string]bool{"": false, " ": true, `{"ver`: false, `{"version": 4, "ser`: true} {
		k, layout := lay(t)
		begin(t, layout, left)
		k.state, k.failure = "checkpoint", plugins.ErrTornState
		journal, err := layout.Dir.CreateOutput(true)
		check(t, err)
		_, err = journal.WriteString("a.b: Creating...\n")
		check(t, errors.Join(err, journal.Close(), layout.Dir.Settle(k.open, exited)))
		if r, err := record.Load(k); err != nil || k.state != "checkpoint" || !slices.Equal(r.InDoubt, []string{"a.b"}) {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}
