package binary

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"

	"github.com/terrace/terrace/plugins/source"
)

// PinnedVersion is the release that is downloaded when there is no other Terraform.
const PinnedVersion = "1.15.5"

const (
	lockInterval    = 50 * time.Millisecond
	downloadTimeout = 30 * time.Minute
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:32] }

// cached returns the directory that fill made for a key, calling it only once
// among all processes. A directory is never changed, since its programs may be
// running; fetching again makes the key lead to a new one.
func (f *Finder) cached(ctx context.Context, key string, again bool, fill func(dir string) error) (string, error) {
	link := filepath.Join(f.Dir, digest(key))
	if dir, err := filepath.EvalSymlinks(link); err == nil && !again {
		MarkUsed(dir)
		return dir, nil
	}
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(link + ".lock")
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return "", err
	}
	defer lock.Close()
	if dir, err := filepath.EvalSymlinks(link); err == nil && !again {
		return dir, nil
	}
	staging := link + ".partial"
	defer os.RemoveAll(staging)
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return "", err
	}
	if err := fill(staging); err != nil {
		return "", err
	}
	content, err := source.Scan(staging, source.ScanOptions{})
	if err != nil {
		return "", err
	}
	dir := filepath.Join(f.Dir, content.ID())
	if err := Publish(staging, dir); err != nil {
		return "", err
	}
	return dir, renameio.Symlink(filepath.Base(dir), link)
}

// Publish moves a directory of programs to its lasting place, read-only and on
// disk. If another process got there first, that one's copy stands.
func Publish(staging, dir string) error {
	err := filepath.WalkDir(staging, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		// Not every zip says which of its files are programs.
		return errors.Join(file.Chmod(0o555), file.Sync(), file.Close())
	})
	if err != nil {
		return err
	}
	if err := os.Rename(staging, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// unpacked returns the directory that holds what an address serves: an
// archive's files, or a bare program under the given name.
func (f *Finder) unpacked(ctx context.Context, address, name string, request Request) (string, error) {
	key, read := address, func() ([]byte, error) { return f.Fetcher.Read(ctx, source.Location{Address: address}) }
	if IsRelative(address) {
		tree, err := source.Load(request.Blobs, request.Tree)
		if err != nil {
			return "", err
		}
		file, ok := tree.Lookup(address)
		if !ok {
			return "", fmt.Errorf("the blueprint has no file %s", address)
		}
		key, read = file.Digest+file.Link, func() ([]byte, error) { return fs.ReadFile(tree.FS(request.Blobs), file.Path) }
	}
	return f.cached(ctx, key, request.Again, func(dir string) error {
		request.Say("fetching " + source.Redact(address))
		content, err := read()
		if err != nil {
			return err
		}
		if !isProgram(content) {
			return source.Unpack(source.Redact(address), content, dir)
		}
		// A process forked while a program is open for writing would make it "busy".
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		return os.WriteFile(filepath.Join(dir, name), content, 0o700)
	})
}

// isProgram knows ELF, Mach-O and scripts.
func isProgram(content []byte) bool {
	for _, magic := range []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "#!"} {
		if bytes.HasPrefix(content, []byte(magic)) {
			return true
		}
	}
	return false
}

// pinnedRelease downloads Terraform, checking the signature of its checksums.
func (f *Finder) pinnedRelease(ctx context.Context, request Request) (string, error) {
	dir, err := f.cached(ctx, "release "+PinnedVersion, false, func(dir string) error {
		request.Say("neither terraform nor tofu is on PATH; downloading Terraform " + PinnedVersion)
		release := releases.ExactVersion{
			Product: product.Terraform, Version: version.Must(version.NewVersion(PinnedVersion)),
			InstallDir: dir, Timeout: downloadTimeout, HTTPClient: &http.Client{Transport: fetcherTransport{f.Fetcher}},
		}
		_, err := release.Install(ctx)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("neither terraform nor tofu is on PATH, and Terraform %s could not be downloaded: %w; "+
			"install one of them, or set installation_source", PinnedVersion, err)
	}
	return filepath.Join(dir, "terraform"), nil
}

// fetcherTransport sends hc-install's requests through the mirror.
type fetcherTransport struct{ fetcher source.Fetcher }

func (t fetcherTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	content, err := t.fetcher.Read(request.Context(), source.Location{Address: request.URL.String()})
	if err != nil {
		return nil, err
	}
	// hc-install insists on these two types, which a directory cannot give.
	kind := map[string]string{".json": "application/json", ".zip": "application/zip"}[path.Ext(request.URL.Path)]
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {kind}}, Request: request,
		Body: io.NopCloser(bytes.NewReader(content)), ContentLength: int64(len(content)),
	}, nil
}
