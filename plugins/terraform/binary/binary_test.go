package binary_test

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
)

var quiet = binary.Request{Say: func(string) {}}

func zipOf(t *testing.T, name string) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	if _, err := writer.Create(name); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

func TestADownloadHappensOnceUntilItIsCollected(t *testing.T) {
	var requests atomic.Int32
	archive, dir := zipOf(t, "dist/tool-linux-amd64"), t.TempDir()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
	}))
	defer server.Close()
	find := func() {
		finder := &binary.Finder{Dir: dir}
		path, err := finder.Find(t.Context(), binary.Tool{Names: []string{"tool"}, Source: server.URL + "/tool.zip"}, quiet)
		if err != nil || finder.Lookup(path) == "" {
			t.Errorf("got %q, %v", path, err)
		}
	}
	var finders sync.WaitGroup
	for range 8 {
		finders.Go(find)
	}
	finders.Wait()
	if removed, err := binary.RemoveUnused(dir, "*", time.Now().Add(-time.Hour)); requests.Load() != 1 || removed != 0 || err != nil {
		t.Fatalf("%d requests; %d removed, %v", requests.Load(), removed, err)
	}
	if removed, err := binary.RemoveUnused(dir, "*", time.Now().Add(time.Hour)); removed != 1 || err != nil {
		t.Fatalf("%d removed, %v", removed, err)
	}
	if find(); requests.Load() != 2 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestThePinnedReleaseComesThroughTheMirrorAndMustBeSigned(t *testing.T) {
	releases := t.TempDir()
	const version = binary.PinnedVersion
	index := `{"name": "terraform", "version": "` + version + `", "shasums": "SUMS", "shasums_signature": "t_SHA256SUMS.sig",
		"builds": [{"os": "` + runtime.GOOS + `", "arch": "` + runtime.GOARCH + `", "filename": "t.zip",
		"url": "https://releases.hashicorp.com/terraform/` + version + `/t.zip"}]}`
	for name, content := range map[string]string{"index.json": index, "SUMS": "00  t.zip\n", "t_SHA256SUMS.sig": "unsigned", "t.zip": string(zipOf(t, "terraform"))} {
		name = filepath.Join(releases, "terraform", version, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil || os.WriteFile(name, []byte(content), 0o600) != nil {
			t.Fatal(err)
		}
	}
	mirror, err := source.ParseMirror("https://releases.hashicorp.com/=" + releases + "/")
	if err != nil {
		t.Fatal(err)
	}
	finder := &binary.Finder{Dir: t.TempDir(), Fetcher: source.Fetcher{Mirror: mirror}}
	if _, err := finder.Terraform(t.Context(), binary.Spec{}, quiet); err == nil || !strings.Contains(err.Error(), "unable to verify checksums signature") {
		t.Errorf("got %v", err)
	}
}
