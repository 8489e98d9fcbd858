package source

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/charmap"

	"github.com/terrace/terrace/plugins"
)

// Unpack writes into dir the content of a zip or tar archive, a compressed
// file, or a lone *.tf or *.tf.json file. An archive is known by its content.
func Unpack(name string, data []byte, dir string) error {
	if err := unpack(path.Base(name), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), dir); err != nil {
		return fmt.Errorf("cannot unpack %s: %w", name, err)
	}
	return nil
}

// UnpackTree stores what [Unpack] would write, and returns the tree's id.
func UnpackTree(blobs plugins.Blobs, name string, data []byte) (id string, err error) {
	return saveFilled(blobs, "", func(dir string) error { return Unpack(name, data, dir) })
}

// saveFilled stores what fill writes into a temporary directory.
func saveFilled(blobs plugins.Blobs, tempDir string, fill func(dir string) error) (string, error) {
	dir, err := makeTemp(tempDir)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := fill(dir); err != nil {
		return "", err
	}
	tree, err := Scan(dir, ScanOptions{})
	if err != nil {
		return "", err
	}
	return Save(blobs, dir, tree)
}

func makeTemp(parent string) (string, error) {
	if parent != "" {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(parent, "terrace-source-")
}

func unpack(name string, data *io.SectionReader, dir string) error {
	root, err := createRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	out := &extractor{root: root, links: map[string]string{}}
	stream := bufio.NewReader(data)
	if startsWith(stream, "PK\x03\x04") || startsWith(stream, "PK\x05\x06") {
		err = unpackZip(data, out)
	} else {
		err = unpackStream(name, stream, out)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, zip.ErrFormat) {
		return fmt.Errorf("the archive is damaged or cut short: %w", err)
	}
	if err != nil {
		return err
	}
	return out.finish()
}

func startsWith(stream *bufio.Reader, magic string) bool {
	head, _ := stream.Peek(len(magic))
	return string(head) == magic
}

// decompress returns the stream itself if it is not compressed.
func decompress(stream *bufio.Reader) (io.Reader, error) {
	switch {
	case startsWith(stream, "\x1f\x8b"):
		return gzip.NewReader(stream)
	case startsWith(stream, "BZh"):
		return bzip2.NewReader(stream), nil
	case startsWith(stream, "\xfd7zXZ\x00"):
		return xz.NewReader(stream)
	}
	return stream, nil
}

func unpackStream(name string, stream *bufio.Reader, out *extractor) error {
	plain, err := decompress(stream)
	if err != nil {
		return err
	}
	const tarBlock = 512
	content := bufio.NewReader(plain)
	head, err := content.Peek(tarBlock)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if _, err := tar.NewReader(bytes.NewReader(head)).Next(); len(head) == tarBlock && !errors.Is(err, tar.ErrHeader) {
		return unpackTar(content, out)
	}
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	switch suffix := path.Ext(name); {
	case kind == "text/html":
		return errors.New("it is a web page, such as a login form or a file viewer; use the address of the raw file, or put git:: before that of a repository")
	case plain != io.Reader(stream) && slices.Contains([]string{".gz", ".bz2", ".xz"}, suffix):
		return out.add(entry{name: strings.TrimSuffix(name, suffix), content: content})
	case suffix == ".tf" || strings.HasSuffix(name, ".tf.json"):
		return out.add(entry{name: name, content: content})
	case len(head) == 0:
		return errors.New("it is empty")
	}
	return fmt.Errorf("it is not a zip or tar archive, nor a .tf or .tf.json file; its content looks like %s", kind)
}

func unpackTar(stream io.Reader, out *extractor) error {
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A compressed stream is checked only when it is read to its end.
			_, err = io.Copy(io.Discard, io.LimitReader(stream, MaxFileSize))
			return err
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		err = out.add(entry{
			name: header.Name, mode: header.FileInfo().Mode(), size: header.Size, content: archive,
			link: header.Linkname, hardLink: header.Typeflag == tar.TypeLink,
		})
		if err != nil {
			return err
		}
	}
}

func unpackZip(data *io.SectionReader, out *extractor) error {
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return err
	}
	// A zip declares its sizes, and its reader holds it to them.
	var declared tally
	for _, file := range archive.File {
		if err := declared.add(file.Name, int64(file.UncompressedSize64)); err != nil {
			return err
		}
	}
	for _, file := range archive.File {
		if err := unpackZipEntry(file, out); err != nil {
			return err
		}
	}
	return nil
}

func unpackZipEntry(file *zip.File, out *extractor) error {
	const encrypted, madeOnUnix, maxLinkSize = 1, 3, 4096
	e := entry{name: file.Name, mode: file.Mode()}
	if !utf8.ValidString(e.name) {
		e.name, _ = charmap.CodePage437.NewDecoder().String(e.name) // Every byte has a meaning there.
	}
	if file.CreatorVersion>>8 != madeOnUnix {
		e.name = strings.ReplaceAll(e.name, `\`, "/")
	}
	if strings.HasSuffix(e.name, "/") {
		e.mode = fs.ModeDir
		return out.add(e)
	}
	if file.Flags&encrypted != 0 {
		return fmt.Errorf("%s is protected by a password", e.name)
	}
	content, err := file.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	defer content.Close()
	e.content = content
	if e.mode.Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkSize))
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		e.link = string(target)
	}
	return out.add(e)
}
