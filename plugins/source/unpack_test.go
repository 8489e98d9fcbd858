package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

func zipOf(t *testing.T, content files) []byte {
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	for name, text := range content {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		text, isLink := strings.CutPrefix(text, "-> ")
		switch {
		case isLink:
			header.SetMode(os.ModeSymlink)
		case strings.HasPrefix(text, "#!"):
			header.SetMode(0o755)
		}
		file, err := writer.CreateHeader(header)
		must(t, err)
		_, err = file.Write([]byte(text))
		must(t, err)
	}
	must(t, writer.Close())
	return data.Bytes()
}

func gzipOf(t *testing.T, plain []byte) []byte {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	_, err := writer.Write(plain)
	must(t, errors.Join(err, writer.Close()))
	return data.Bytes()
}

// tarOf makes an archive of entries without content.
func tarOf(t *testing.T, headers ...tar.Header) []byte {
	var data bytes.Buffer
	writer := tar.NewWriter(&data)
	for _, header := range headers {
		must(t, writer.WriteHeader(&header))
	}
	return data.Bytes()
}

func symlink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func TestEveryFormatIsKnownByContent(t *testing.T) {
	dir := sample().write(t)
	must(t, os.Link(filepath.Join(dir, "mod.tf"), filepath.Join(dir, "hard")))
	want := sample()
	want["hard"] = want["mod.tf"]
	archive := func(flags string) []byte {
		data, err := exec.Command("tar", "-C", dir, flags, "-", ".").Output()
		must(t, err)
		return data
	}
	var xzipped bytes.Buffer
	writer, err := xz.NewWriter(&xzipped)
	must(t, err)
	_, err = writer.Write(archive("-cf"))
	must(t, errors.Join(err, writer.Close()))
	for format, data := range map[string][]byte{
		"tar": archive("-cf"), "gzip": archive("-czf"), "bzip2": archive("-cjf"), "xz": xzipped.Bytes(), "zip": zipOf(t, want),
	} {
		t.Run(format, func(t *testing.T) {
			blobs := memory{}
			id, err := UnpackTree(blobs, "main", data)
			must(t, err)
			want.check(t, stored(t, blobs, id))
		})
	}
}

func TestLoneFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, Unpack("x/a.tf", []byte(strings.Repeat("# long\n", 100)), dir))
	must(t, Unpack("b.tf.json", []byte("{}"), dir))
	must(t, Unpack("c.tf.gz", gzipOf(t, []byte("c")), dir))
	files{"a.tf": strings.Repeat("# long\n", 100), "b.tf.json": "{}", "c.tf": "c"}.check(t, os.DirFS(dir))
}

func TestZipsFromWindowsAndMacOS(t *testing.T) {
	var data bytes.Buffer
	writer := zip.NewWriter(&data)
	for _, name := range []string{`m\`, `m\main.tf`, "m\\caf\x82.tf", "__MACOSX/m/._main.tf", "m/._main.tf", ".DS_Store", "/absolute"} {
		_, err := writer.Create(name)
		must(t, err)
	}
	must(t, writer.Close())
	dir := t.TempDir()
	must(t, Unpack("m.zip", data.Bytes(), dir))
	files{"m/main.tf": "", "m/café.tf": "", "absolute": ""}.check(t, os.DirFS(dir))
}

func TestBadArchivesAreRefusedAndStayInside(t *testing.T) {
	file := tar.Header{Name: "f"}
	whole, zipped := gzipOf(t, append(tarOf(t, file), make([]byte, 1024)...)), zipOf(t, sample())
	var crowded bytes.Buffer
	writer := zip.NewWriter(&crowded)
	for i := range MaxEntries + 1 {
		_, err := writer.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i)})
		must(t, err)
	}
	must(t, writer.Close())
	for _, test := range []struct {
		data []byte
		want string
	}{
		{tarOf(t, tar.Header{Name: "a/../../out"}), "leads outside"},
		{tarOf(t, file, symlink("l", "../out")), "leads outside"},
		{tarOf(t, file, symlink("l", "/")), "leads outside"},
		{tarOf(t, file, symlink("here", "."), symlink("l", "here/..")), "leads outside"},
		{tarOf(t, file, symlink("here", "."), symlink("here/l", "../out")), "another entry at or below it"},
		{tarOf(t, symlink("l", ".."), tar.Header{Name: "l/out"}), "leads outside"},
		{tarOf(t, tar.Header{Typeflag: tar.TypeLink, Name: "h", Linkname: "../out"}), "leads outside"},
		{tarOf(t, file, symlink("l", "l")), "loop"},
		{tarOf(t, tar.Header{Name: "huge", Size: MaxFileSize + 1}), "huge is larger than the limit"},
		{crowded.Bytes(), "limit of 200000 files"},
		{whole[:len(whole)-4], "cut short"},
		{zipped[:len(zipped)/2], "cut short"},
		{zipOf(t, files{}), "holds no files"},
		{nil, "it is empty"},
		{[]byte("<!DOCTYPE html><title>Sign in</title>"), "web page"},
		{[]byte("words"), "not a zip or tar archive"},
	} {
		parent := t.TempDir()
		wantError(t, Unpack("m.zip", test.data, filepath.Join(parent, "in")), test.want)
		if entries, _ := os.ReadDir(parent); len(entries) != 1 {
			t.Errorf("%s: wrote %v", test.want, entries)
		}
	}
}
