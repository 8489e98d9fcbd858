package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

func verifiedRelease(t tool) ([]byte, error) {
	checksums, err := get(t.checksums)
	if err != nil {
		return nil, err
	}
	archive, err := get(t.archive)
	if err == nil && !listed(string(checksums), path.Base(t.archive), archive) {
		err = fmt.Errorf("%s does not match its checksum in %s", t.archive, t.checksums)
	}
	return archive, err
}

// buildRelease compiles a tool from its maker's source archive.
func (b toolbox) buildRelease(t tool, home string) error {
	archive, err := verifiedRelease(t)
	if err != nil {
		return err
	}
	source := filepath.Join(b.scratch(), t.name)
	if err := os.WriteFile(source+".tar.gz", archive, 0o644); err != nil {
		return err
	}
	// The make that runs us must not pass its own settings on.
	const script = `unset MAKEFLAGS MAKELEVEL && mkdir "$0" && cd "$0" && tar -xzf "$0.tar.gz" --strip-components=1 &&
		./configure --quiet "$@" && make --silent -j4 && make --silent install`
	return b.run("sh", append([]string{"-c", script, source, "--prefix=" + home}, t.configure...)...)
}

// installRelease takes a tool's executables out of its maker's archive.
func installRelease(t tool, home string) error {
	archive, err := verifiedRelease(t)
	if err != nil {
		return err
	}
	for _, file := range t.files() {
		content, err := extract(t.archive, archive, path.Base(file))
		if err != nil {
			return fmt.Errorf("reading %s from %s: %w", path.Base(file), t.archive, err)
		}
		if err := os.MkdirAll(filepath.Join(home, path.Dir(file)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(home, file), content, 0o755); err != nil {
			return err
		}
	}
	return nil
}

func get(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

// listed reports whether the output of sha256sum vouches for content under name.
func listed(checksums, name string, content []byte) bool {
	digest := fmt.Sprintf("%x", sha256.Sum256(content))
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			return fields[0] == digest
		}
	}
	return false
}

// extract takes a release that is no archive for the program itself.
func extract(name string, archive []byte, program string) ([]byte, error) {
	switch path.Ext(name) {
	case ".zip":
		return extractFromZip(archive, program)
	case ".gz":
		return extractFromTar(archive, program)
	}
	return archive, nil
}

// isProgram allows for the protocol suffix, such as _x5, of a provider's file.
func isProgram(entry, program string) bool {
	return path.Base(entry) == program || strings.HasPrefix(path.Base(entry), program+"_x")
}

func extractFromZip(archive []byte, program string) ([]byte, error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	for _, entry := range reader.File {
		if entry.Mode().IsRegular() && isProgram(entry.Name, program) {
			content, err := entry.Open()
			if err != nil {
				return nil, err
			}
			return io.ReadAll(content)
		}
	}
	return nil, os.ErrNotExist
}

func extractFromTar(archive []byte, program string) ([]byte, error) {
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for reader := tar.NewReader(plain); ; {
		entry, err := reader.Next()
		if err != nil {
			return nil, err
		}
		if entry.Typeflag == tar.TypeReg && isProgram(entry.Name, program) {
			return io.ReadAll(reader)
		}
	}
}
