package scripted

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/terrace/terrace/plugins/source"
)

// countingBlobs counts how many files are fetched.
type countingBlobs struct {
	content map[string][]byte
	fetched int
}

func (b *countingBlobs) PutBlobs(digests []string, read func(string) ([]byte, error)) (err error) {
	for _, digest := range digests {
		if b.content[digest], err = read(digest); err != nil {
			return err
		}
	}
	return nil
}

func (b *countingBlobs) Blob(digest string) ([]byte, error) {
	// Writing an executable takes this lock, and taking it twice hangs as soon as another node starts a script.
	if !syscall.ForkLock.TryLock() {
		return nil, errors.New("the fork lock is held while files are laid")
	}
	syscall.ForkLock.Unlock()
	b.fetched++
	return b.content[digest], nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (b *countingBlobs) treeOf(t *testing.T, script string) source.Tree {
	dir := t.TempDir()
	shell(t, dir, script)
	tree, err := source.Scan(dir, source.ScanOptions{})
	must(t, err)
	_, err = source.Save(b, dir, tree)
	must(t, err)
	return tree
}

// Whatever a script did, the next gets exactly its own tree, and only what was touched is fetched again.
func TestASpareIsAsGoodAsNew(t *testing.T) {
	const files = "mkdir -p d/e f; echo 1 > a; echo 2 > b; echo 3 > d/c; echo 4 > d/e/c; echo 5 > f/c; ln -s d link"
	blobs, deployment := &countingBlobs{content: map[string][]byte{}}, t.TempDir()
	usual, other := blobs.treeOf(t, files), blobs.treeOf(t, files+"; rm -r f link; ln -s d f; mkdir link; echo 6 > a")
	pool := newSpares(deployment)
	for at, c := range []struct {
		tree    source.Tree
		fetched int
		then    string
	}{
		{usual, 5, "true"},
		{usual, 0, "echo secret > d/new; mkdir -p g/h; chmod 500 g; mkfifo pipe"},
		{usual, 0, "touch -r a when; echo 9 > a; touch -r when a"},
		{usual, 1, "cp -p d/c f/c; chmod +x b"},
		{usual, 2, "mv d/e x; mv f d/e; mv x f"},
		{usual, 2, "rm link a; mkdir a; ln -s f link; chmod 700 d/e"},
		{usual, 2, "rm -r d; ln -s f d"},
		{usual, 2, "true"},
		{other, 1, "true"},
		{usual, 2, "true"},
	} {
		w := newWorkdir(deployment, fmt.Sprint(at))
		must(t, w.open(t.Context(), nil))
		blobs.fetched = 0
		must(t, w.lay(t.Context(), pool, blobs, c.tree.ID(), c.tree, written{}))
		found, err := source.Scan(w.dir, source.ScanOptions{ExactModes: true})
		must(t, err)
		if found.ID() != c.tree.ID() || blobs.fetched != c.fetched {
			t.Fatalf("step %d fetched %d files, want %d, and laid %v", at, blobs.fetched, c.fetched, found)
		}
		shell(t, w.dir, c.then)
		must(t, w.close(pool))
	}
}

func TestADaemonCannotWriteInASpare(t *testing.T) {
	blobs, deployment := &countingBlobs{content: map[string][]byte{}}, t.TempDir()
	tree, pool := blobs.treeOf(t, "mkdir -p d/e; touch d/e/c"), newSpares(deployment)
	for _, haunted := range []bool{true, false} {
		w := newWorkdir(deployment, "node")
		must(t, w.open(t.Context(), nil))
		must(t, w.lay(t.Context(), pool, blobs, tree.ID(), tree, written{}))
		cwd, err := os.OpenRoot(filepath.Join(w.dir, "d/e"))
		must(t, err)
		if w.haunted = haunted; !haunted {
			w.startedIn = []string{"./d/e/"}
		}
		must(t, w.close(pool))
		if cwd.WriteFile("late", nil, 0o600) == nil {
			t.Errorf("its directory is still in use (haunted: %t)", haunted)
		}
		must(t, cwd.Close())
	}
	if len(pool.idle) != 1 {
		t.Errorf("there are %d spares", len(pool.idle))
	}
}

func TestEachScriptsChangesAreFound(t *testing.T) {
	blobs, deployment := &countingBlobs{content: map[string][]byte{}}, t.TempDir()
	tree, pool := blobs.treeOf(t, "mkdir -p d/e f g; touch a d/b d/e/c f/c g/c"), newSpares(deployment)
	w := newWorkdir(deployment, "node")
	must(t, w.open(t.Context(), nil))
	for _, c := range []struct{ script, want string }{
		{"true", ""},
		{"echo 1 > d/e/c; mkdir -p h/i; touch h/i/j", " d d/e d/e/c h h/i h/i/j"},
		{"echo 1 > a; chmod 700 f; rm -r h g/c", " a d d/e d/e/c f f/c"},
	} {
		must(t, w.lay(t.Context(), pool, blobs, tree.ID(), tree, written{}))
		shell(t, w.dir, c.script)
		found, err := w.scanTouched()
		must(t, err)
		got := ""
		for _, file := range found.Files {
			got += " " + file.Path
		}
		if got != c.want {
			t.Errorf("after %q: found %q, want %q", c.script, got, c.want)
		}
	}
	must(t, w.close(pool))
}
