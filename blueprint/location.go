package blueprint

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/yamltree"
	"github.com/terrace/terrace/schemas"
)

// Source is where a blueprint is read from.
type Source struct {
	Files fs.FS
	// Main is the main file's path in Files.
	Main string
	// Prefix is joined before file names in positions.
	Prefix string
	// Fetch reads what lies outside Files: a URL, an absolute path, or a path
	// such as ../x.yaml from the root of Files. It may be nil.
	Fetch func(location string) ([]byte, error)
	// Stored opens the blueprint of an import NAMESPACE--blueprint:ID. It may be nil.
	Stored func(id string) (Source, error)
}

// origin is the blueprint being parsed, or a stored one with its id.
type origin struct {
	Source
	id string
}

// location names one file: a path or URL as its origin sees it, or with no origin an embedded file.
type location struct {
	origin *origin
	name   string
}

// The embedded files.
const (
	typesFile       = "cloudify/types/types.yaml"
	terraformPlugin = "plugin:cloudify-terraform-plugin"
	utilitiesPlugin = "plugin:cloudify-utilities-plugin"
	scriptedPlugin  = "plugin:terrace-script-resources"
)

var embedded = map[string]func() (*document, error){
	typesFile:       parseOnce(typesFile, schemas.Types),
	terraformPlugin: parseOnce(terraformPlugin, schemas.Terraform),
	utilitiesPlugin: parseOnce(utilitiesPlugin, schemas.Utilities),
	scriptedPlugin:  parseOnce(scriptedPlugin, schemas.Scripted),
}

func isScriptedType(name string) bool {
	return name == "shell.Script" || name == "shell.Data" || name == "multiverse.Resource"
}

type document struct {
	*yamltree.Document
	bytes int
}

func parseDocument(name, text string) (*document, error) {
	doc, err := yamltree.Parse(name, text)
	return &document{doc, len(text)}, err
}

func parseOnce(name, text string) func() (*document, error) {
	return sync.OnceValues(func() (*document, error) { return parseDocument(name, text) })
}

// String returns the name that positions show, which hides a URL's credentials.
func (at location) String() string {
	if address, ok := parseURL(at.name); ok {
		return hideLogins(address.Redacted())
	}
	if at.origin == nil || path.IsAbs(at.name) {
		return at.name
	}
	return path.Join(at.origin.Prefix, at.name)
}

func parseURL(text string) (*url.URL, bool) {
	if !strings.Contains(text, ":/") {
		return nil, false
	}
	address, err := url.Parse(text)
	return address, err == nil && address.Scheme != "" && address.Opaque == "" && !strings.Contains(address.Scheme, namespaceMark)
}

// inFiles reports whether the location is one of its origin's own files.
func (at location) inFiles() bool {
	_, remote := parseURL(at.name)
	return at.origin != nil && !remote && fs.ValidPath(at.name)
}

func (at location) isFile() bool {
	if !at.inFiles() {
		return false
	}
	info, err := fs.Stat(at.origin.Files, at.name)
	return err == nil && !info.IsDir()
}

// suggestFile hints at a file beside one that does not exist.
func (at location) suggestFile() string {
	if !at.inFiles() {
		return ""
	}
	entries, _ := fs.ReadDir(at.origin.Files, path.Dir(at.name)) // no directory, no hint
	return Suggest(path.Base(at.name), mapped(entries, fs.DirEntry.Name))
}

// locate resolves what a file refers to.
func (at location) locate(reference string) (location, error) {
	address, absolute := parseURL(reference)
	base, remote := parseURL(at.name)
	switch {
	case reference == "":
		return at, problemf("", "an import needs a path, a URL, plugin:NAME or blueprint:ID")
	case reference == typesFile || absolute && isTypesURL(address):
		return location{name: typesFile}, nil
	case strings.HasPrefix(reference, "plugin:"):
		name, _, _ := strings.Cut(reference, "?")
		if name = strings.TrimSpace(name); embedded[name] == nil {
			return at, problemf("the plugins that can be imported are "+terraformPlugin+", "+utilitiesPlugin+" and "+scriptedPlugin,
				"terrace does not have the plugin %q", strings.TrimPrefix(name, "plugin:"))
		}
		return location{name: name}, nil
	case absolute:
		return location{at.origin, reference}, nil
	case remote:
		relative, err := url.Parse(reference)
		if err != nil {
			return at, err
		}
		return location{at.origin, base.ResolveReference(relative).String()}, nil
	case path.IsAbs(reference):
		return location{at.origin, path.Clean(reference)}, nil
	}
	return location{at.origin, path.Join(path.Dir(at.name), reference)}, nil
}

func isTypesURL(address *url.URL) bool {
	host := strings.TrimPrefix(strings.ToLower(address.Host), "www.")
	matches, _ := path.Match("/spec/cloudify/*/types.yaml", address.Path) // the pattern is valid
	return matches && (host == "cloudify.co" || host == "getcloudify.org")
}

// splitNamespace takes NAMESPACE-- off an import, unless the dashes are part of a file's name.
func (at location) splitNamespace(line string) (namespace, reference string, err error) {
	isPlain := func(text string) bool {
		before, _, marked := strings.Cut(text, namespaceMark)
		if !marked || before == "" || strings.ContainsAny(before, "/:") {
			return true
		}
		found, err := at.locate(text)
		return err == nil && found.isFile()
	}
	if isPlain(line) {
		return "", line, nil
	}
	namespace, reference, _ = strings.Cut(line, namespaceMark)
	if !isPlain(reference) {
		return "", "", problemf("write NAMESPACE--FILE", "cannot import %q: there is no such file, and a namespace cannot hold %s", line, namespaceMark)
	}
	return namespace, reference, nil
}

func (l *loader) read(at location) (*document, error) {
	if at.origin == nil {
		return embedded[at.name]()
	}
	if doc, ok := l.documents[at]; ok {
		return doc, nil
	}
	data, err := at.bytes()
	if err != nil {
		return nil, err
	}
	text, err := yamltree.Decode(at.String(), data)
	if err != nil {
		return nil, err
	}
	l.sources.add(at.String(), text)
	doc, err := parseDocument(at.String(), text)
	if err == nil {
		l.documents[at] = doc
	}
	return doc, err
}

func (at location) bytes() ([]byte, error) {
	if at.inFiles() {
		return yamltree.ReadFile(at.origin.Files.Open(at.name))
	}
	if at.origin.Fetch == nil {
		return nil, errors.New("it lies outside the blueprint's directory")
	}
	return at.origin.Fetch(at.name)
}
