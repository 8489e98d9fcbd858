package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
)

// script is a script that is ready to run.
type script struct {
	// label names it in messages, and file on disk.
	label, file string
	content     []byte
	// python is set if it runs as Python with ctx, and not as a program.
	python  bool
	process process
}

func (r *runner) load(ctx context.Context, op *plugins.Operation) (script, error) {
	settings, err := readProcess(op.Inputs.Get("process"))
	if err != nil {
		return script{}, err
	}
	name, inline := op.Inputs.Get("script_path").Text(), op.Inputs.Get("script_source").Text()
	s := script{process: settings}
	switch {
	case (name == "") == (inline == ""):
		return s, plugins.Finalf("a script needs exactly one of the inputs script_path and script_source")
	case name != "":
		s.label, s.file = source.Redact(name), fileName(name)
		s.content, err = r.read(ctx, op, name)
		s.content = normalize(s.content)
		s.python = strings.EqualFold(path.Ext(s.file), ".py")
	default:
		s.label, s.file = "the inline script", "script.sh"
		s.content = []byte(dedent(string(normalize([]byte(inline)))))
		if settings.evalPython.IsNull() {
			s.python, err = r.looksLikePython(ctx, string(s.content))
		}
	}
	if settings.evalPython.Kind() == value.KindBool {
		s.python = settings.evalPython.IsTrue()
	}
	if s.python && inline != "" {
		s.file = "script.py"
	}
	return s, err
}

// read returns a file of the blueprint, or one that a URL or an absolute path names.
func (r *runner) read(ctx context.Context, op *plugins.Operation, name string) (content []byte, err error) {
	fetcher := r.Fetcher
	fetcher.Certificates = op.Inputs.Get("ssl_cert_content").Text()
	fetch := func() ([]byte, error) { return fetcher.Read(ctx, source.Location{Address: name}) }
	switch {
	case path.IsAbs(name) || strings.HasPrefix(name, "file://"):
		content, err = fetch()
	case source.IsRemote(name):
		content, err = r.downloads.get(name+"\x00"+fetcher.Certificates, fetch)
	default:
		return r.readBundled(op, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = &plugins.FinalError{Err: err}
	}
	return content, err
}

func (r *runner) readBundled(op *plugins.Operation, name string) ([]byte, error) {
	tree, err := r.trees.get(op.Tree, func() (source.Tree, error) { return source.Load(op.Keeper, op.Tree) })
	if err != nil {
		return nil, err
	}
	content, err := fs.ReadFile(tree.FS(op.Keeper), path.Clean(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		return nil, plugins.Finalf("the blueprint has no file %s; paths start at the main blueprint file's directory and stay inside it", name)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the blueprint's files: %w", err)
	}
	return content, nil
}

// fileName returns the last part of a path or URL.
func fileName(name string) string {
	if source.IsRemote(name) {
		name, _, _ = strings.Cut(name, "?")
	}
	return path.Base(name)
}

// normalize undoes what an editor on Windows does to a script, and a shell cannot read.
func normalize(content []byte) []byte {
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	if first, _, _ := bytes.Cut(content, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) && !isBinary(content) {
		return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	return content
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// interpreter returns the words after "#!", if the script starts so.
func interpreter(content []byte) []string {
	first, _, _ := bytes.Cut(content, []byte("\n"))
	if words, found := bytes.CutPrefix(first, []byte("#!")); found {
		return strings.Fields(string(words))
	}
	return nil
}
