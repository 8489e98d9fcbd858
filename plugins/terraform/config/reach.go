package config

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace/terrace/blueprint/value"
)

// In the text of a template, these stand for its interpolations.
const (
	anyText    = "\x00"
	modulePath = "\x01"
	rootPath   = "\x02"
)

// largestScannedFile bounds the files that are searched for paths. Larger ones are data.
const largestScannedFile = 256 << 10

// mention is a word with a ".." step in it.
type mention struct {
	word string
	// where is for messages.
	where string
	// alone is set if the word is a whole string, and certain if it can only be a file's path.
	alone, certain bool
	// called is set for a child module's source, which leads from the calling module alone.
	called bool
}

// Reach is the part of its tree that a module may read or write.
type Reach struct {
	// Paths lists files and directories in order, none inside another.
	Paths []string
	// Open is set if the module runs programs or downloads modules, whose use of files
	// no reading of it can bound. Unless Roams is set too, reading the downloads can.
	Open, Roams bool
}

// Holds reports whether a path of the tree is in the reach.
func (r Reach) Holds(name string) bool {
	for ; ; name = path.Dir(name) {
		if _, found := slices.BinarySearch(r.Paths, name); found || name == "." {
			return found
		}
	}
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (m *Module) addMentions(filename string, block *hcl.Block) {
	if block.Type == "terraform" || len(block.Labels) > 0 && block.Labels[0] == "terraform_remote_state" {
		return
	}
	m.runsPrograms = m.runsPrograms || len(block.Labels) == 2 && containsAny(block.Labels[0], "external", "shell", "script", "exec")
	eachExpression(block.Body, "", func(key string, expr hcl.Expression) {
		m.runsPrograms = m.runsPrograms || containsAny(key, "provisioner", "command", "program")
		native, ok := expr.(hclsyntax.Expression)
		if !ok || key == "description" || strings.HasSuffix(key, "error_message") {
			return
		}
		called := block.Type == "module" && key == "source"
		isPath := called || containsAny(key, "filename", "working_dir", "source_dir", "source_file", "output_path")
		_ = hclsyntax.VisitAll(native, func(node hclsyntax.Node) hcl.Diagnostics { // the visit reports nothing
			switch node := node.(type) {
			case *hclsyntax.TemplateExpr:
				where := fmt.Sprintf("%s:%d", filename, node.Range().Start.Line)
				for _, mentioned := range mentionsIn(templateText(node), where, isPath) {
					mentioned.called = called
					m.mentions = append(m.mentions, mentioned)
				}
			case *hclsyntax.FunctionCallExpr:
				m.readsFiles = m.readsFiles || strings.HasPrefix(node.Name, "file") || node.Name == "templatefile"
				m.climbs = m.climbs || climbs(node)
			}
			return nil
		})
	})
}

// climbs tells a call that may get to a parent directory without a "..".
func climbs(call *hclsyntax.FunctionCallExpr) bool {
	cuts := containsAny(call.Name, "split", "regex", "replace", "trim", "substr")
	return call.Name == "dirname" || cuts && slices.ContainsFunc(call.Variables(), func(t hcl.Traversal) bool {
		return t.RootName() == "path"
	})
}

func templateText(template *hclsyntax.TemplateExpr) string {
	var text strings.Builder
	for _, part := range template.Parts {
		if _, ok := part.(*hclsyntax.LiteralValueExpr); ok {
			text.WriteString(constantText(part))
			continue
		}
		_, direct := part.(*hclsyntax.ScopeTraversalExpr)
		switch names := references(part, nil); {
		case direct && slices.Contains(names, "path.module"):
			text.WriteString(modulePath)
		case direct && (slices.Contains(names, "path.root") || slices.Contains(names, "path.cwd")):
			text.WriteString(rootPath)
		default:
			text.WriteString(anyText)
		}
	}
	return text.String()
}

func mentionsIn(text, where string, isPath bool) []mention {
	if !strings.Contains(text, "..") {
		return nil
	}
	var found []mention
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=:;,()<>|&\\", r) }) {
		if slices.Contains(strings.Split(word, "/"), "..") {
			anchored := strings.HasPrefix(word, modulePath) || strings.HasPrefix(word, rootPath)
			found = append(found, mention{word: word, where: where, alone: word == text, certain: anchored || isPath && word == text})
		}
	}
	return found
}

// MayRoam reports whether a downloaded module may touch a file that its caller does not name.
func (m *Module) MayRoam() bool {
	return slices.ContainsFunc(m.family(), func(member *Module) bool {
		leaves := func(mentioned mention) bool {
			return !slices.ContainsFunc(member.calls, func(c call) bool { return c.child != nil && c.source == mentioned.word })
		}
		unread := member.Broken || slices.ContainsFunc(member.files, func(f file) bool { return strings.HasSuffix(f.name, ".json") })
		return unread || member.runsPrograms || member.readsFiles || member.climbs || slices.ContainsFunc(member.mentions, leaves)
	})
}

// reacher gathers a reach.
type reacher struct {
	files      fs.FS
	root       string
	readsFiles bool
	paths      map[string]bool
	unscanned  []string
}

// Reach finds what the module, as a root, may touch given its variables and the
// texts of its variables files. It errs on the wide side, and fails for a
// literal path that leaves the tree.
func (m *Module) Reach(files fs.FS, variables value.Value, variableFiles []string) (Reach, error) {
	family := m.family()
	r := &reacher{files: files, root: m.Dir, paths: map[string]bool{},
		readsFiles: slices.ContainsFunc(family, func(member *Module) bool { return member.readsFiles })}
	var given []mention
	for name, variable := range variables.Entries() {
		variable.Transform(func(part value.Value) value.Value {
			given = append(given, mentionsIn(part.Text(), "variable "+name, false)...)
			return part
		})
	}
	for _, text := range variableFiles {
		given = append(given, mentionsIn(text+"\n", "", false)...)
	}
	var reach Reach
	for _, member := range family {
		r.add(member.Dir)
		if member.climbs {
			r.add(".")
		}
		reach.Roams = reach.Roams || member.runsPrograms || member.readsFiles || slices.ContainsFunc(member.calls, func(c call) bool { return c.source == "" })
		reach.Open = reach.Open || member.runsPrograms || slices.ContainsFunc(member.calls, func(c call) bool { return !c.isLocal() })
		for _, mentioned := range slices.Concat(member.mentions, given) {
			if err := r.follow(mentioned, member.Dir); err != nil {
				return Reach{}, err
			}
		}
	}
	for len(r.unscanned) > 0 && !r.paths["."] {
		next := r.unscanned[0]
		r.unscanned = r.unscanned[1:]
		if err := fs.WalkDir(files, next, r.scan); err != nil {
			return Reach{}, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.paths)) {
		if name == "." || !r.holds(path.Dir(name)) {
			reach.Paths = append(reach.Paths, name)
		}
	}
	return reach, nil
}

func (r *reacher) holds(name string) bool {
	for ; !r.paths[name]; name = path.Dir(name) {
		if name == "." {
			return false
		}
	}
	return true
}

// add takes a path in. For one that does not exist it takes the directory
// where it would appear, and for one that passes a link, the link.
func (r *reacher) add(name string) {
	reached := "."
	for step := range strings.SplitSeq(name, "/") {
		info, err := fs.Lstat(r.files, path.Join(reached, step))
		if err != nil {
			break
		}
		if reached = path.Join(reached, step); !info.IsDir() {
			break
		}
	}
	if r.holds(reached) {
		return
	}
	r.paths[reached] = true
	if !r.addTarget(reached) {
		r.unscanned = append(r.unscanned, reached)
	}
}

// addTarget takes in what a link leads to, and reports whether name is one.
func (r *reacher) addTarget(name string) bool {
	target, err := fs.ReadLink(r.files, name)
	if linked := path.Join(path.Dir(name), target); err == nil && !path.IsAbs(target) && fs.ValidPath(linked) {
		r.add(linked)
	}
	return err == nil
}

// follow takes in what a word may name, from dir or from the root module.
func (r *reacher) follow(m mention, dir string) error {
	word, bases := m.word, []string{r.root, dir}
	if rest, ok := strings.CutPrefix(word, modulePath); ok {
		word, bases = "."+rest, bases[1:]
	} else if rest, ok := strings.CutPrefix(word, rootPath); ok {
		word, bases = "."+rest, bases[:1]
	} else if m.called {
		bases = bases[1:]
	}
	// What follows an interpolation or a wildcard may be anything below the directory before it.
	if at := strings.IndexAny(word, anyText+modulePath+rootPath+"*?[{$%"); at >= 0 {
		if strings.Contains(word[at:], "..") {
			r.add(".")
			return nil
		}
		word, _ = path.Split(word[:at])
	}
	if m.word == ".." || strings.HasPrefix(word, "/..") {
		r.add(".") // a piece of a path that is put together elsewhere
		return nil
	}
	inside := path.IsAbs(word)
	for _, base := range bases {
		if name := path.Join(base, word); !path.IsAbs(word) && fs.ValidPath(name) {
			r.add(name)
			inside = true
		}
	}
	if !inside && (m.certain || m.alone && r.readsFiles) {
		return fmt.Errorf("%s: the path %s leaves the module's source, so Terraform would not find it; "+
			"bring it into the source, widen the source and set source_path, or make the path absolute", m.where, path.Clean(word))
	}
	return nil
}

// scan searches scripts, templates and the like for more paths.
func (r *reacher) scan(name string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	extension := path.Ext(name)
	if entry.Type()&fs.ModeSymlink != 0 && r.addTarget(name) || extension == ".tf" || extension == ".tofu" || extension == ".md" {
		return nil
	}
	if info, err := entry.Info(); err != nil || info.Size() > largestScannedFile {
		return err
	}
	text, err := fs.ReadFile(r.files, name)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return err
	}
	for _, m := range mentionsIn(string(text), name, false) {
		// Whatever comes first in a script, such as $DIR, is taken for its own directory.
		climb := m.word[strings.Index("/"+m.word+"/", "/../"):]
		if err := r.follow(mention{word: "./" + climb}, path.Dir(name)); err != nil {
			return err
		}
	}
	return nil
}
