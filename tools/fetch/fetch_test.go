package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
)

// releases stands for the makers' sites on a machine without micromamba.
type releases struct {
	files    fstest.MapFS
	requests atomic.Int32
}

func serveReleases(t *testing.T) *releases {
	site := &releases{files: fstest.MapFS{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		site.requests.Add(1)
		http.FileServerFS(site.files).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("PATH", t.TempDir())
	t.Setenv("HASHICORP_RELEASES", server.URL)
	t.Setenv("GITHUB_RELEASES", server.URL)
	site.add(t, "terraform/1.15.5/", "terraform_1.15.5_"+platform+".zip", "terraform_1.15.5_SHA256SUMS", "terraform")
	site.add(t, "terraform-provider-time/0.14.0/", "terraform-provider-time_0.14.0_"+platform+".zip",
		"terraform-provider-time_0.14.0_SHA256SUMS", "terraform-provider-time_v0.14.0_x5")
	lint := "golangci-lint-2.12.2-" + runtime.GOOS + "-" + runtime.GOARCH
	site.add(t, "golangci/golangci-lint/releases/download/v2.12.2/", lint+".tar.gz",
		"golangci-lint-2.12.2-checksums.txt", lint+"/golangci-lint")
	return site
}

func (r *releases) add(t *testing.T, dir, name, checksums, program string) {
	content := fstest.MapFS{"LICENSE": {Data: []byte("terms")}, program: {Data: []byte("program")}}
	var archive bytes.Buffer
	var err error
	if strings.HasSuffix(name, ".zip") {
		writer := zip.NewWriter(&archive)
		err = errors.Join(writer.AddFS(content), writer.Close())
	} else {
		compressor := gzip.NewWriter(&archive)
		writer := tar.NewWriter(compressor)
		err = errors.Join(writer.AddFS(content), writer.Close(), compressor.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	r.files[dir+name] = &fstest.MapFile{Data: archive.Bytes()}
	r.files[dir+checksums] = &fstest.MapFile{Data: fmt.Appendf(nil, "00  other.zip\n%x  %s\n", sha256.Sum256(archive.Bytes()), name)}
}

func TestSimultaneousRunsDownloadEachReleaseOnce(t *testing.T) {
	site, dir := serveReleases(t), t.TempDir()
	interrupted := filepath.Join(dir, "packages/terraform-1.15.5/bin/terraform")
	if err := os.MkdirAll(interrupted, 0o755); err != nil {
		t.Fatal(err)
	}
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			if err := fetch(dir, []string{"terraform", "terraform-provider-time", "golangci-lint"}); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	if got := site.requests.Load(); got != 6 {
		t.Errorf("%d requests for three archives and their checksums", got)
	}
	provider := "/hashicorp/time/0.14.0/" + platform + "/terraform-provider-time_v0.14.0"
	for _, name := range []string{"bin/terraform", "bin/golangci-lint", "providers/" + terraformHost + provider, "providers/" + openTofuHost + provider} {
		if content, err := os.ReadFile(filepath.Join(dir, name)); string(content) != "program" {
			t.Errorf("%s holds %q, %v", name, content, err)
		}
	}
	if config, err := os.ReadFile(filepath.Join(dir, "terraformrc")); !bytes.Contains(config, []byte(dir+"/providers")) {
		t.Errorf("terraformrc holds %q, %v", config, err)
	}
}

func TestDamagedReleaseIsNotInstalled(t *testing.T) {
	site, dir := serveReleases(t), t.TempDir()
	archive := site.files["terraform/1.15.5/terraform_1.15.5_"+platform+".zip"]
	archive.Data = append(archive.Data, 0)
	if err := fetch(dir, []string{"terraform"}); err == nil || !strings.Contains(err.Error(), "does not match its checksum") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Lstat(filepath.Join(dir, "bin/terraform")); err == nil {
		t.Error("terraform was installed")
	}
}
