// Package config reads a module's HCL, to learn what it declares, which files
// it can reach and where its variables flow.
//
// It judges nothing: what does not parse is left for Terraform to report.
package config

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/terrace/terrace/blueprint/value"
)

// Module is one directory of configuration files.
type Module struct {
	// Dir is its path in the tree.
	Dir       string
	Variables []Variable
	Outputs   []string
	Backend   Backend
	// Broken is set if some file did not parse, so that the rest is incomplete.
	Broken bool

	files        []file
	calls        []call
	symbols      []symbol
	providers    []string
	remoteStates []RemoteState
	mentions     []mention
	// readsFiles, climbs and runsPrograms are explained in reach.go.
	readsFiles, climbs, runsPrograms bool
}

// Variable is a declared input variable.
type Variable struct {
	Name                           string
	Required, Sensitive, Ephemeral bool
	// Kind is what its type asks for, or null if anything will do.
	Kind value.Kind
}

// Backend is a module's backend or cloud block.
type Backend struct {
	// Kind is the backend's label, or "cloud".
	Kind string
	// Text tells one block from another.
	Text string
}

// RemoteState is a terraform_remote_state data source.
type RemoteState struct {
	Name string
	// LocalPath is its literal path from the root module, if it reads a local file.
	LocalPath string
}

type file struct {
	name string
	text []byte
	body hcl.Body
}

type call struct {
	name, source string
	// child is nil unless the source is a local path.
	child *Module
}

func (c call) isLocal() bool {
	return strings.HasPrefix(c.source, "./") || strings.HasPrefix(c.source, "../")
}

// IsConfig reports whether Terraform or OpenTofu loads a file of this name.
func IsConfig(name string) bool {
	extension := path.Ext(strings.TrimSuffix(name, ".json"))
	return (extension == ".tf" || extension == ".tofu") && !strings.HasPrefix(name, ".")
}

// HasConfig reports whether a directory holds configuration files.
func HasConfig(files fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(files, dir) // a missing directory holds none
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && IsConfig(e.Name()) })
}

// Load reads the module in dir, with the local modules that it calls.
func Load(files fs.FS, dir string) *Module {
	return (&loader{files: files, loaded: map[string]*Module{}}).load(dir)
}

type loader struct {
	files fs.FS
	// loaded holds nil for a module that is being loaded, which cuts loops.
	loaded map[string]*Module
}

func (l *loader) load(dir string) *Module {
	if m, ok := l.loaded[dir]; ok {
		return m
	}
	l.loaded[dir] = nil
	entries, err := fs.ReadDir(l.files, dir)
	m := &Module{Dir: dir, Broken: err != nil}
	for _, name := range inMergingOrder(entries) {
		text, err := fs.ReadFile(l.files, path.Join(dir, name))
		m.Broken = m.Broken || err != nil
		m.add(name, text)
	}
	for at, c := range m.calls {
		if childDir := path.Join(dir, c.source); c.isLocal() && fs.ValidPath(childDir) {
			m.calls[at].child = l.load(childDir)
		}
	}
	l.loaded[dir] = m
	return m
}

// inMergingOrder names a directory's configuration files with the override files last, since those win.
func inMergingOrder(entries []fs.DirEntry) []string {
	var primary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		switch stem := strings.TrimSuffix(name, ".json"); {
		case entry.IsDir() || !IsConfig(name):
		case strings.HasSuffix("_"+strings.TrimSuffix(stem, path.Ext(stem)), "_override"):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...)
}

// With returns the module as it is with more files, which call no module.
func (m *Module) With(files map[string][]byte) *Module {
	more := *m
	more.Variables, more.Outputs, more.files = slices.Clone(m.Variables), slices.Clip(m.Outputs), slices.Clip(m.files)
	more.calls, more.symbols, more.providers = slices.Clip(m.calls), slices.Clip(m.symbols), slices.Clip(m.providers)
	more.remoteStates, more.mentions = slices.Clip(m.remoteStates), slices.Clip(m.mentions)
	for name, text := range files {
		more.add(name, text)
	}
	more.Backend = m.Backend
	return &more
}

// OfFile returns the module that one file makes.
func OfFile(name string, text []byte) *Module {
	m := &Module{}
	m.add(name, text)
	return m
}

func parse(name string, text []byte) (hcl.Body, bool) {
	if strings.HasSuffix(name, ".json") {
		parsed, problems := hcljson.Parse(text, name)
		return parsed.Body, !problems.HasErrors()
	}
	parsed, problems := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	return parsed.Body, !problems.HasErrors()
}

// blocksOf returns the blocks of the given kinds, each with its number of labels.
func blocksOf(body hcl.Body, labels map[string]int) hcl.Blocks {
	schema := &hcl.BodySchema{}
	for kind, count := range labels {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: kind, LabelNames: make([]string, count)})
	}
	content, _, _ := body.PartialContent(schema) // a malformed block is Terraform's to report
	return content.Blocks
}

// attributesOf leaves nested blocks out, of which JustAttributes complains.
func attributesOf(body hcl.Body) hcl.Attributes {
	attributes, _ := body.JustAttributes()
	return attributes
}

func (m *Module) add(name string, text []byte) {
	body, ok := parse(name, text)
	m.Broken = m.Broken || !ok
	m.files = append(m.files, file{name, text, body})
	kinds := map[string]int{"terraform": 0, "locals": 0, "import": 0, "variable": 1, "output": 1, "module": 1,
		"provider": 1, "check": 1, "resource": 2, "data": 2, "ephemeral": 2, "action": 2}
	for _, block := range blocksOf(body, kinds) {
		m.declare(block, text)
		m.addSymbols(block)
		m.addMentions(path.Join(m.Dir, name), block)
	}
}

func (m *Module) declare(block *hcl.Block, text []byte) {
	attributes := attributesOf(block.Body)
	switch block.Type {
	case "terraform":
		m.declareSettings(block, text)
	case "variable":
		m.declareVariable(block.Labels[0], attributes)
	case "output":
		if !slices.Contains(m.Outputs, block.Labels[0]) {
			m.Outputs = append(m.Outputs, block.Labels[0])
		}
	case "module":
		if source, ok := attributes["source"]; ok {
			m.calls = append(m.calls, call{name: block.Labels[0], source: constantText(source.Expr)})
		}
	case "resource", "data", "ephemeral", "provider":
		provider, _, _ := strings.Cut(block.Labels[0], "_")
		m.providers = append(m.providers, provider)
		if block.Type == "data" && block.Labels[0] == "terraform_remote_state" {
			m.remoteStates = append(m.remoteStates, RemoteState{block.Labels[1], localStatePath(attributes)})
		}
	}
}

func (m *Module) declareSettings(settings *hcl.Block, text []byte) {
	for _, block := range blocksOf(settings.Body, map[string]int{"backend": 1, "cloud": 0, "required_providers": 0}) {
		if block.Type == "required_providers" {
			m.providers = slices.AppendSeq(m.providers, maps.Keys(attributesOf(block.Body)))
			continue
		}
		m.Backend = Backend{Kind: cmp.Or(strings.Join(block.Labels, ""), block.Type)}
		eachExpression(block.Body, "", func(name string, expr hcl.Expression) {
			m.Backend.Text += name + "=" + string(expr.Range().SliceBytes(text)) + "\n"
		})
	}
}

// declareVariable merges a second declaration, which an override file may hold.
func (m *Module) declareVariable(name string, attributes hcl.Attributes) {
	at := slices.IndexFunc(m.Variables, func(v Variable) bool { return v.Name == name })
	if at < 0 {
		at, m.Variables = len(m.Variables), append(m.Variables, Variable{Name: name, Required: true})
	}
	isTrue := func(key string) bool {
		return attributes[key] != nil && constant(attributes[key].Expr).RawEquals(cty.True)
	}
	v := &m.Variables[at]
	v.Required = v.Required && attributes["default"] == nil
	v.Sensitive = v.Sensitive || isTrue("sensitive")
	v.Ephemeral = v.Ephemeral || isTrue("ephemeral")
	if constraint := attributes["type"]; constraint != nil {
		v.Kind = kindOf(constraint.Expr)
	}
}

func kindOf(constraint hcl.Expression) value.Kind {
	switch t, _, _ := typeexpr.TypeConstraintWithDefaults(constraint); {
	case t == cty.String:
		return value.KindString
	case t == cty.Bool:
		return value.KindBool
	case t == cty.Number:
		return value.KindFloat
	case t.IsListType() || t.IsSetType() || t.IsTupleType():
		return value.KindList
	case t.IsMapType() || t.IsObjectType():
		return value.KindMap
	}
	return value.KindNull
}

// constant evaluates an expression as in a root module, and is unknown if it needs more.
func constant(expr hcl.Expression) cty.Value {
	here := cty.StringVal(".")
	paths := cty.ObjectVal(map[string]cty.Value{"module": here, "root": here, "cwd": here})
	result, problems := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"path": paths}})
	if problems.HasErrors() {
		return cty.DynamicVal
	}
	return result
}

func constantText(expr hcl.Expression) string {
	if result := constant(expr); result.Type() == cty.String && result.IsKnown() && !result.IsNull() {
		return result.AsString()
	}
	return ""
}

func localStatePath(attributes hcl.Attributes) string {
	if attributes["backend"] == nil || attributes["config"] == nil || constantText(attributes["backend"].Expr) != "local" {
		return ""
	}
	pairs, _ := hcl.ExprMap(attributes["config"].Expr) // anything else has no literal path
	for _, pair := range pairs {
		if constantText(pair.Key) == "path" {
			return constantText(pair.Value)
		}
	}
	return ""
}

// Variable looks a declared variable up.
func (m *Module) Variable(name string) (Variable, bool) {
	at := slices.IndexFunc(m.Variables, func(v Variable) bool { return v.Name == name })
	if at < 0 {
		return Variable{}, false
	}
	return m.Variables[at], true
}

// Declares reports whether the module has a variable.
func (m *Module) Declares(name string) bool {
	_, declared := m.Variable(name)
	return declared
}

// family lists the module and every local module below it, once each.
func (m *Module) family() []*Module {
	family, seen := []*Module{m}, map[*Module]bool{nil: true}
	for at := 0; at < len(family); at++ {
		for _, c := range family[at].calls {
			if !seen[c.child] {
				seen[c.child], family = true, append(family, c.child)
			}
		}
	}
	return family
}

// Providers lists the local names of the providers that the module and its local children use.
func (m *Module) Providers() []string {
	var names []string
	for _, member := range m.family() {
		names = append(names, member.providers...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "terraform" || !hclsyntax.ValidIdentifier(name) })
	slices.Sort(names)
	return slices.Compact(names)
}

// RemoteStates lists the states that the module and its local children read.
func (m *Module) RemoteStates() []RemoteState {
	var states []RemoteState
	for _, member := range m.family() {
		states = append(states, member.remoteStates...)
	}
	return states
}
