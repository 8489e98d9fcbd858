package blueprint

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// file is one file in one namespace.
type file struct {
	dialect
	location
	root *yamltree.Node
	// foundation marks a file that defines the root type, as the built-in one does.
	foundation bool
	imports    []*file
}

// loader reads a main file and its imports, breadth first.
type loader struct {
	*reporter
	main      *file
	files     []*file
	documents map[location]*document
	loaded    map[loadKey]*file
	// stored holds the imported blueprints by id, and namespaces the same by their prefix.
	stored, namespaces map[string]*origin
	bytes              int
	// incomplete is set once a file could not be read, after which names would seem to be missing.
	incomplete bool
}

type loadKey struct {
	location
	prefix string
}

func load(src Source, r *reporter) *loader {
	l := &loader{reporter: r, documents: map[location]*document{}, loaded: map[loadKey]*file{},
		stored: map[string]*origin{}, namespaces: map[string]*origin{}}
	at := location{&origin{Source: src}, src.Main}
	doc, err := l.read(at)
	if errors.Is(err, fs.ErrNotExist) {
		err = problemf("", "there is no such blueprint file")
	}
	if err != nil {
		l.giveUp(Pos{File: at.String()}, err)
		return l
	}
	written := doc.Root.Get("tosca_definitions_version")
	version, ok := grammar.ParseVersion(written.Text())
	if !ok {
		l.refuseVersion(doc.Root, written)
		return l
	}
	l.main = &file{dialect: dialect{version: version, programs: &programs{}}, location: at}
	l.admit(l.main, doc)
	if l.main.extended() {
		for _, name := range []string{typesFile, terraformPlugin, utilitiesPlugin, scriptedPlugin} {
			l.giveUp(Pos{File: at.String()}, l.importLine(l.main, name, nil))
		}
	}
	for next := 0; next < len(l.files) && len(l.files) <= maxImports; next++ {
		l.importAll(l.files[next])
	}
	return l
}

func (l *loader) giveUp(pos Pos, err error) {
	l.incomplete = l.incomplete || err != nil
	l.fail(pos, err)
}

func (l *loader) refuseVersion(root, written *yamltree.Node) {
	if written.IsNull() {
		l.giveUp(root.Pos, problemf("begin with tosca_definitions_version: "+grammar.Terrace10.String(), "the blueprint has no tosca_definitions_version"))
		return
	}
	l.giveUp(written.Pos, problemf("the choices are "+strings.Join(grammar.VersionNames(), ", "), "unknown tosca_definitions_version %s", written.Value))
}

// admit checks a file's grammar and queues it.
func (l *loader) admit(f *file, doc *document) {
	f.root = doc.Root
	l.loaded[loadKey{f.location, f.prefix}] = f
	l.files = append(l.files, f)
	if f.embedded {
		return
	}
	grammar.Check(f.root, f.version, l.fault)
	l.checkSpelling(f, doc)
}

func (l *loader) importAll(parent *file) {
	seen := map[string]bool{}
	for _, item := range parent.root.Get("imports").Items() {
		line, settings := item.Text(), (*yamltree.Node)(nil)
		if item.Kind() == value.KindMap {
			if len(item.Keys) != 1 {
				l.giveUp(item.Pos, problemf("", "an import with properties is a map with one key"))
				continue
			}
			line, settings = item.Keys[0].Text(), item.Members[0]
		}
		if settings != nil && parent.version < grammar.DSL15 {
			l.fault(grammar.TooNew(item.Pos, "an import with properties", grammar.DSL15, parent.version))
		}
		if seen[line] {
			l.errorf(item.Pos, "remove one of them", "%q is imported twice", line)
		}
		if seen[line] = true; len(l.files) <= maxImports {
			l.giveUp(item.Pos, l.importLine(parent, line, settings))
		}
	}
}

func (l *loader) importLine(parent *file, line string, settings *yamltree.Node) error {
	namespace, reference, err := parent.splitNamespace(line)
	if err != nil {
		return err
	}
	f := &file{dialect: parent.dialect}
	if namespace != "" {
		f.prefix += namespace + namespaceMark
	}
	if id, ok := strings.CutPrefix(reference, "blueprint:"); ok {
		f.location, err = l.locateStored(id, namespace, f.prefix)
	} else {
		f.location, err = parent.locate(reference)
	}
	if err != nil {
		return err
	}
	doc, err := l.read(f.location)
	if err != nil {
		return importFailure(line, f.location, err)
	}
	f.embedded, f.foundation = f.origin == nil, doc.Root.Get("node_types", rootType) != nil
	if f.foundation && namespace != "" {
		return problemf("import it without "+namespace+namespaceMark, "the built-in types cannot be given a namespace")
	}
	if f.foundation || f.embedded {
		f.prefix = ""
	}
	l.checkPluginSettings(doc.Root, settings)
	loaded := l.loaded[loadKey{f.location, f.prefix}]
	if parent.imports = append(parent.imports, cmp.Or(loaded, f)); loaded != nil {
		return nil
	}
	l.settleVersion(f, doc.Root.Get("tosca_definitions_version"))
	l.admit(f, doc)
	if l.bytes += doc.bytes; l.bytes > maxImportBytes || len(l.files) > maxImports {
		return problemf("a file that imports itself under a namespace never ends", "the imports pass the limit of %d files or %d MiB", maxImports, maxImportBytes>>20)
	}
	return nil
}

func importFailure(line string, at location, err error) error {
	_, located := errors.AsType[*yamltree.Error](err)
	switch {
	case located:
		return err
	case errors.Is(err, fs.ErrNotExist):
		hint := cmp.Or(at.suggestFile(), "a path is relative to the file that imports it")
		if _, remote := parseURL(at.name); remote {
			hint = "check the URL, and the mirror if one is set"
		}
		return problemf(hint, "cannot import %q: %s does not exist", line, at)
	}
	return problemf("", "cannot import %q: %v", line, err)
}

// settleVersion applies the main file's version, except that a file which
// declares one of Cloudify's keeps Cloudify's meaning.
func (l *loader) settleVersion(f *file, written *yamltree.Node) {
	own, declared := grammar.ParseVersion(written.Text())
	switch {
	case f.embedded:
		f.version = grammar.DSL15
	case !declared:
	case own > l.main.version:
		l.errorf(written.Pos, "raise the main file's tosca_definitions_version", "an import cannot be %s when the main file is %s", own, l.main.version)
		f.version = own
	default:
		f.version = max(own, min(l.main.version, grammar.DSL15))
	}
}

func (l *loader) locateStored(id, namespace, prefix string) (location, error) {
	switch {
	case namespace == "":
		return location{}, problemf("write NAMESPACE--blueprint:"+id, "a stored blueprint can only be imported under a namespace")
	case l.namespaces[prefix] != nil:
		return location{}, problemf("give each its own", "two stored blueprints share the namespace %q", namespace)
	case l.main.origin.Stored == nil:
		return location{}, problemf("", "cannot import blueprint %q: there are no stored blueprints here", id)
	case l.stored[id] == nil:
		src, err := l.main.origin.Stored(id)
		if err != nil {
			return location{}, problemf("", "cannot import blueprint %q: %v", id, err)
		}
		src.Prefix = cmp.Or(src.Prefix, "blueprint:"+id)
		l.stored[id] = &origin{src, id}
	}
	l.namespaces[prefix] = l.stored[id]
	return location{l.stored[id], l.stored[id].Main}, nil
}

// checkPluginSettings checks the properties given with an import against those that its plugins declare.
func (l *loader) checkPluginSettings(root, settings *yamltree.Node) {
	for key, setting := range settings.Entries() {
		t := l.main.term(setting)
		if t.is(value.KindMap) {
			l.errorf(setting.Pos, "", "the import's property %q cannot be a map", key.Name())
		}
		for _, plugin := range root.Get("plugins").Entries() {
			declared := plugin.Get("properties")
			typeName := declared.Get(key.Name(), "type").Text()
			switch {
			case declared.IsNull():
			case !slices.Contains(declared.Value.Keys(), key.Name()):
				l.errorf(key.Pos, choose(key.Name(), declared.Value.Keys()), "the imported plugin has no property %q", key.Name())
			case !t.isCall() && !fits(t.raw, typeName):
				l.errorf(setting.Pos, "", "the import's property %q must be of type %s", key.Name(), typeName)
			}
		}
	}
}
