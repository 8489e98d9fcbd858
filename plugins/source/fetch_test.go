package source

import (
	"context"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

const password = "p@ss /'$word"

func withLogin(handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "me" || given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}
}

// fetched checks what an address holds, and that no temporary file is left.
func fetched(t *testing.T, mirror string, location Location, want files, wantSubdir string) {
	t.Helper()
	rules, err := ParseMirror(mirror)
	must(t, err)
	blobs, fetcher := memory{}, Fetcher{Mirror: rules, TempDir: t.TempDir()}
	id, subdir, err := fetcher.Tree(t.Context(), blobs, location)
	must(t, err)
	want.check(t, stored(t, blobs, id))
	if left, _ := os.ReadDir(fetcher.TempDir); subdir != wantSubdir || len(left) > 0 {
		t.Errorf("%s gave the subdirectory %q and left %v", location.Address, subdir, left)
	}
}

func refused(t *testing.T, location Location, want string) {
	t.Helper()
	_, err := Fetcher{}.Fetch(t.Context(), location, t.TempDir())
	wantError(t, err, want)
	if err != nil && strings.Contains(err.Error(), "SECRET") {
		t.Errorf("the error shows a secret: %v", err)
	}
}

func TestArchivesByURLPathAndMirror(t *testing.T) {
	module := files{"top/m/main.tf": "m", "top/lib/x.tf": "x"}
	archive := zipOf(t, module)
	dir := files{"a b.zip": string(archive), "main.tf": "lone"}.write(t)
	open := serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)
	closed := serve(t, withLogin(http.FileServer(http.Dir(dir))))
	inline := strings.Replace(closed, "//", "//me:p%40ss%20%2F'$word@", 1)

	fetched(t, "", Location{Address: open + "/a%20b.zip?checksum=sha256:" + digestOf(archive)}, module, "")
	fetched(t, "", Location{Address: open + "/a b.zip//top/m/?archive=zip\n"}, module, "top/m")
	fetched(t, "", Location{Address: open + "/main.tf"}, files{"main.tf": "lone"}, "")
	fetched(t, "", Location{closed + "/a%20b.zip", "me", password}, module, "")
	fetched(t, "", Location{Address: inline + "/a%20b.zip"}, module, "")
	fetched(t, "", Location{Address: dir + "/a b.zip//top"}, module, "top")
	fetched(t, "", Location{Address: "file://" + dir + "/a%20b.zip"}, module, "")
	fetched(t, "", Location{Address: module.write(t)}, module, "")

	origin := serve(t, http.NotFound)
	for _, mirror := range []string{origin + "/x/=" + dir, origin + "=/nowhere, " + origin + "/x=" + open + "/", origin + "/x/=" + inline} {
		fetched(t, mirror, Location{Address: origin + "/x/a%20b.zip"}, module, "")
	}

	refused(t, Location{Address: open + "/a%20b.zip//top/n"}, "no directory top/n")
	refused(t, Location{Address: open + "/a%20b.zip//../n"}, "leads outside")
	refused(t, Location{Address: open + "/a%20b.zip?checksum=" + digestOf(nil)}, "sha256 checksum is "+digestOf(archive))
	refused(t, Location{Address: open + "/a%20b.zip?checksum="}, "checksum is empty")
	refused(t, Location{Address: open + "/"}, "web page")
	refused(t, Location{Address: strings.Replace(closed, "//", "//me:SECRET@", 1) + "/a.zip?token=SECRET"}, "401 Unauthorized")
	refused(t, Location{Address: strings.Replace(closed, "//", "//me:SECRET/#@", 1)}, "percent-encoded")
	refused(t, Location{Address: "s3::" + open + "/a.zip"}, "s3 addresses are not supported")
	refused(t, Location{Address: "relative.zip"}, "not a URL")
}

func TestRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/a//b":
			_, _ = w.Write([]byte(r.URL.RawQuery))
		case "/short":
			w.Header().Set("Content-Length", "100")
		case "/huge":
			w.Header().Set("Content-Length", "9000000000")
		case "/slow":
			cancel()
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	})
	read := func(address string) error {
		_, err := Fetcher{}.Read(ctx, Location{Address: address})
		return err
	}
	const signed = "z=a%20b&flag&a=x;y"
	if content, err := (Fetcher{}).Read(ctx, Location{Address: url + "/a//b?" + signed}); string(content) != signed {
		t.Errorf("the server saw %q, %v", content, err)
	}
	for _, address := range []string{url + "/absent", filepath.Join(t.TempDir(), "absent"), "file://" + t.TempDir() + "/absent"} {
		if err := read(address); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", address, err)
		}
	}
	wantError(t, read(url+"/short"), "cut short")
	wantError(t, read(url+"/huge"), "limit of 256 MiB")
	wantError(t, read(t.TempDir()), "not a regular file")
	if err := read(url + "/slow"); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestRedirectsKeepCredentialsSafe(t *testing.T) {
	plain := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request went out in clear") })
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if next := map[string]string{"/down": plain, "/on": "/echo"}[r.URL.Path]; next != "" {
			http.Redirect(w, r, next, http.StatusFound)
		} else {
			_, _ = w.Write([]byte("referer: " + r.Referer()))
		}
	}))
	defer secure.Close()
	fetcher := Fetcher{Certificates: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))}
	if seen, err := fetcher.Read(t.Context(), Location{Address: secure.URL + "/on?token=SECRET"}); string(seen) != "referer: " {
		t.Errorf("the next server saw %q, %v", seen, err)
	}
	_, err := fetcher.Read(t.Context(), Location{secure.URL + "/down", "me", password})
	wantError(t, err, "from https to http")
}

func TestEndlessDownloadIsRefused(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for range 1000 {
			_, _ = w.Write(make([]byte, 4096))
		}
	})
	wantError(t, Fetcher{}.download(t.Context(), address{place: url}, filepath.Join(t.TempDir(), "f"), 1<<20), "limit of 1 MiB")
}

func TestMirrorKeepsLoginsAndPathsInPlace(t *testing.T) {
	origin := serve(t, http.NotFound)
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.Header.Get("Authorization"))) })
	mirror, err := ParseMirror(origin + "/url/=" + echo + "," + origin + "/dir/=" + t.TempDir())
	must(t, err)
	fetcher := Fetcher{Mirror: mirror}
	if seen, err := fetcher.Read(t.Context(), Location{origin + "/url/f", "me", password}); err != nil || len(seen) > 0 {
		t.Errorf("the mirror saw %q, %v", seen, err)
	}
	_, err = fetcher.Read(t.Context(), Location{Address: origin + "/dir/%2e%2e/f"})
	wantError(t, err, "outside the mirror")
	_, err = fetcher.Read(t.Context(), Location{Address: origin + "/dir/f"})
	wantError(t, err, "from the mirror")
	_, err = ParseMirror(origin)
	wantError(t, err, "is not PREFIX=PLACE")
}

func TestAddressForms(t *testing.T) {
	for _, test := range []struct {
		text, shown string
		remote, git bool
	}{
		{"modules/a?b=c", "modules/a?b=c", false, false},
		{"/home/git@x/m.zip", "/home/git@x/m.zip", false, false},
		{"https://host/git@1/m.zip?sig=S&S", "https://host/git@1/m.zip?sig=xxxxx&xxxxx", true, false},
		{"https://TOKEN@host/r.git//m?ref=v1", "https://host/r.git//m?ref=v1", true, true},
		{"git::https://me:S@host/r", "git::https://host/r", true, true},
		{"git@host:team/r.git?sshkey=S", "git@host:team/r.git?sshkey=xxxxx", true, true},
		{"ssh://git@host:2222/r", "ssh://git@host:2222/r", true, true},
		{"git::deploy@host:r", "git::deploy@host:r", true, true},
		{"git::/srv/r", "git::/srv/r", true, true},
	} {
		a, _ := parseSource(Location{Address: test.text})
		if Redact(test.text) != test.shown || IsRemote(test.text) != test.remote || a.git != test.git {
			t.Errorf("%s: shown as %s, remote %v, git %v", test.text, Redact(test.text), IsRemote(test.text), a.git)
		}
	}
}
