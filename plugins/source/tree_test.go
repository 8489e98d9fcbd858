package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"
)

func sample() files {
	return files{
		"main.tf": "a", "same.tf": "a", "run.sh": "#!/bin/sh", "empty/": "", "nothing": "", "é x": "name",
		"mod/a.tf": "b", "mod/deep/b.tf": "c", "mod-2/c.tf": "d", "mod.tf": "e", "mod0": "f",
		"mod/up.tf": "-> ../main.tf", "alias": "-> mod/deep",
	}
}

func TestTreeSurvivesStoringAndRestoring(t *testing.T) {
	blobs, dir := memory{}, sample().write(t)
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	id, err := Snapshot(blobs, dir)
	must(t, err)
	tree, err := Load(blobs, id)
	must(t, err)
	if tree.ID() != id {
		t.Errorf("loaded %s from %s", tree.ID(), id)
	}
	sample().check(t, tree.FS(blobs))
	must(t, fstest.TestFS(tree.FS(blobs), "main.tf", "mod/deep/b.tf", "empty"))
	if content, err := fs.ReadFile(tree.FS(blobs), "alias/b.tf"); string(content) != "c" {
		t.Errorf("read %q, %v through a link", content, err)
	}
	restored := filepath.Join(t.TempDir(), "new", "place")
	must(t, tree.Restore(blobs, restored))
	must(t, tree.Restore(blobs, restored))
	sample().check(t, os.DirFS(restored))
	if below := tree.Under("mod"); len(below) != 4 || below[0].Path != "mod/a.tf" {
		t.Errorf("under mod: %v", below)
	}

	part := tree.Filter(func(file File) bool { return file.Path == "mod/deep/b.tf" })
	must(t, fstest.TestFS(part.FS(blobs), "mod/deep/b.tf"))
	restored = t.TempDir()
	must(t, part.Restore(blobs, restored))
	files{"mod/deep/b.tf": "c"}.check(t, os.DirFS(restored))
}

func TestManifestFormatIsStable(t *testing.T) {
	tree, err := Scan(files{"d/f": "", "l": "-> d"}.write(t), ScanOptions{})
	must(t, err)
	want := `{"version":1,"files":[{"path":"d","mode":2147484141},{"path":"d/f","mode":420,"digest":"` +
		`e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},{"path":"l","mode":134217728,"link":"d"}]}`
	if got := string(tree.manifest()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRestoreReplacesALinkWithoutWritingThroughIt(t *testing.T) {
	blobs := memory{}
	id, err := Snapshot(blobs, files{"a": "new", "d/b": "new"}.write(t))
	must(t, err)
	tree, err := Load(blobs, id)
	must(t, err)
	dir := files{"a": "-> shared/b", "d": "-> shared", "shared/b": "old"}.write(t)
	must(t, tree.Restore(blobs, dir))
	files{"a": "new", "d/b": "new", "shared/b": "old"}.check(t, os.DirFS(dir))
}

func TestLinksThatLeave(t *testing.T) {
	dir := filepath.Join(files{
		"in/file": "-> ../out/a", "in/dir": "-> ../out", "in/gone": "-> ../nothing", "in/here": "-> .",
		"in/indirect": "-> here/../out/a", "out/a": "outside", "out/near": "-> a", "out/far": "-> ../far", "far": "far",
	}.write(t), "in")
	_, err := Scan(dir, ScanOptions{})
	wantError(t, err, "the link dir -> ../out is refused: it leads outside")

	blobs := memory{}
	id, err := Snapshot(blobs, dir)
	must(t, err)
	files{
		"file": "outside", "indirect": "outside", "here": "-> .", "dir/a": "outside", "dir/near": "-> a", "dir/far": "far",
	}.check(t, stored(t, blobs, id))

	exact, err := Scan(dir, ScanOptions{ExactModes: true})
	must(t, err)
	if link, _ := exact.Lookup("gone"); link.Link != "../nothing" {
		t.Errorf("kept %v", link)
	}
}

func TestLoopsAreRefused(t *testing.T) {
	for _, content := range []files{
		{"in/up": "-> .."},
		{"in/a": "-> b", "in/b": "-> a"},
		{"in/there": "-> ../out", "out/back": "-> ../in"},
	} {
		_, err := Snapshot(memory{}, filepath.Join(content.write(t), "in"))
		wantError(t, err, "loop")
	}
}

func TestExactModes(t *testing.T) {
	blobs, dir, restored := memory{}, files{"keys/private": "k"}.write(t), t.TempDir()
	must(t, os.Chmod(filepath.Join(dir, "keys"), 0o750))
	tree, err := Scan(dir, ScanOptions{ExactModes: true})
	must(t, err)
	_, err = Save(blobs, dir, tree)
	must(t, err)
	must(t, tree.Restore(blobs, restored))
	for name, want := range map[string]fs.FileMode{"keys": fs.ModeDir | 0o750, "keys/private": 0o600} {
		info, err := os.Stat(filepath.Join(restored, name))
		must(t, err)
		if info.Mode() != want {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func TestSnapshotLeavesOut(t *testing.T) {
	ignore := "\uFEFF*.log\r\n# note\r\n/build/\r\ndata/**\r\n!data/keep\r\n"
	blobs, dir := memory{}, files{
		IgnoreFile: ignore, "m/terraform.tfstate": "{}", "m/build/x": "x", "data/keep": "k", "data/drop": "", "m/a.log": "",
		"build/x": "", ".git/HEAD": "", "m/.terraform/p": "", "m/.terragrunt-cache/c": "", "home/store": "", "key": "",
	}.write(t)
	id, err := Snapshot(blobs, dir, filepath.Join(dir, "home"), filepath.Join(dir, "key"), filepath.Join(dir, "absent"))
	must(t, err)
	files{IgnoreFile: ignore, "m/terraform.tfstate": "{}", "m/build/x": "x", "data/keep": "k"}.check(t, stored(t, blobs, id))
}

func TestChangedFileIsNotSaved(t *testing.T) {
	dir := files{"a": "before"}.write(t)
	tree, err := Scan(dir, ScanOptions{})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "a"), []byte("after!"), 0o600))
	_, err = Save(memory{}, dir, tree)
	wantError(t, err, "changed while it was being stored")
}

func TestDirectoryLimits(t *testing.T) {
	dir := files{"1": "", "2": "", "3": "", "4": "", "5": ""}.write(t)
	for _, name := range []string{"1", "2", "3", "4", "5"} {
		must(t, os.Truncate(filepath.Join(dir, name), MaxFileSize))
	}
	_, err := Snapshot(memory{}, dir)
	wantError(t, err, "limit of 4 GiB at 5; what is not needed can be listed in")
	must(t, os.Truncate(filepath.Join(dir, "2"), MaxFileSize+1))
	_, err = Snapshot(memory{}, dir)
	wantError(t, err, "2 is larger than the limit of 900 MiB")
}
