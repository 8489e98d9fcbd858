package blueprint

import (
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

const (
	defaultsKey         = "module_defaults"
	hooksKey            = "hooks"
	retryKey            = "retry"
	variablesKey        = "variables"
	defaultVariablesKey = "default_variables"
)

// moduleDefaults is module_defaults, merged over the files that reach one namespace.
type moduleDefaults struct {
	// fields is a map of terraform.Module's properties.
	fields, retry, queue Term
	hooks                hooks
}

// readDefaults checks each file's module_defaults, and keeps the sound ones, the winner last.
func (p *parser) readDefaults() {
	for _, f := range p.loader.importedFirst() {
		written := f.root.Get(defaultsKey)
		if !f.extended() || written.Kind() != value.KindMap {
			continue
		}
		module := p.derive("node_types", shortModuleType, written.Pos)
		if module == nil {
			return
		}
		shared := *f
		shared.shared = true
		body, before := item{written, &shared}, p.errors
		all := p.namedValues(body, written.Pos)
		grammar.CheckHooks(written.Get(hooksKey), p.fault)
		fields := all.without(hooksKey, retryKey, queueKey).filter(func(m member) bool { return !m.term.raw.IsNull() })
		check := filler{reporter: p.reporter, subject: defaultsKey, near: written.Pos, partial: true}
		check.members(fields, Term{}, module.properties, "")
		if variables := fields.At(variablesKey); !variables.isCall() && !variables.raw.IsNull() && !variables.is(value.KindMap) {
			check.mismatch(variables, "dict", check.describe(variablesKey))
		}
		p.checkLater(all, site{near: written.Pos, floating: true})
		if p.errors == before {
			p.defaultLayers = append(p.defaultLayers, body)
			p.defaultVariables = append(p.defaultVariables, written.Get(variablesKey).Data().Keys()...)
		}
	}
}

// importedFirst lists the files, each after all that it imports.
func (l *loader) importedFirst() []*file {
	var order []*file
	seen := map[*file]bool{}
	var visit func(*file)
	visit = func(f *file) {
		if seen[f] {
			return
		}
		seen[f] = true
		for _, imported := range f.imports {
			visit(imported)
		}
		order = append(order, f)
	}
	visit(l.main)
	return order
}

// defaultsFor merges the defaults of a namespace and of those around it.
func (p *parser) defaultsFor(prefix string) *moduleDefaults {
	if p.defaults[prefix] != nil {
		return p.defaults[prefix]
	}
	merged := &moduleDefaults{}
	for _, body := range p.defaultLayers {
		if !strings.HasPrefix(prefix, body.file.prefix) {
			continue
		}
		fields := overlayFields(p.namedValues(body, body.Pos).without(hooksKey, retryKey, queueKey), merged.fields)
		merged.fields = fields.filter(func(m member) bool { return !m.term.raw.IsNull() })
		merged.retry, merged.hooks = layRetry(body.get(retryKey), merged.retry), p.layHooks(body.get(hooksKey), merged.hooks)
		if queue := body.get(queueKey); queue.Node != nil {
			merged.queue = queue.term()
		}
	}
	p.defaults[prefix] = merged
	return merged
}

func layRetry(body item, below Term) Term {
	if body.Node == nil {
		return below
	}
	return overlay(body.term(), below)
}

// readModule takes a module's hooks and retry, and returns its properties with the defaults beneath them.
func (p *parser) readModule(node *Node, d *definition, t *derivedType, given Term) (Term, hooks) {
	properties := d.get("properties")
	setting := func(key string) item {
		keyed, among := d.get(key), properties.get(key)
		if among.Node == nil || !among.file.extended() || t.properties.byName[key] != nil {
			return keyed
		}
		if given = given.without(key); keyed.Node != nil {
			p.errorf(keyed.Pos, "keep one of them", "%s has %s both as a key and as a property", node.subject(), key)
		}
		if key == hooksKey {
			grammar.CheckHooks(among.Node, p.fault)
		}
		return among
	}
	defaults := p.defaultsFor(d.get("type").file.prefix)
	own := p.layHooks(setting(hooksKey), defaults.hooks)
	node.retry, node.queue = layRetry(setting(retryKey), defaults.retry), defaults.queue
	if defaults.fields.raw.Len() == 0 {
		return given, own
	}
	// A guard that the node has as a key wins too.
	fields := defaults.fields.filter(func(m member) bool { return !slices.Contains(guardKeys, m.key) || d.get(m.key).IsNull() })
	if t.shortFields != nil {
		return overlayModule(given, fields), own
	}
	return overlayLongForm(given, fields, p.derive("node_types", shortModuleType, node.Pos).shortFields), own
}

func overlayLongForm(given, defaults Term, config *schema) Term {
	inner := defaults.filter(func(m member) bool { return config.byName[m.key] != nil })
	own, set := given.lookup(resourceConfig)
	switch {
	case inner.raw.Len() == 0:
		return overlay(given, defaults)
	case !set:
		own = overlayModule(mapTerm(given.pos), inner)
	case own.isCall():
		own = call{name: "merge", written: listTerm(own.pos, overlayModule(mapTerm(own.pos), inner), own)}.term(own.pos)
	default:
		own = overlayModule(own, inner)
	}
	return overlay(given.with(resourceConfig, own), defaults.without(slices.Collect(maps.Keys(config.byName))...))
}

// overlayModule sets apart the variables that only the defaults give, since the module may not declare them.
func overlayModule(given, defaults Term) Term {
	variables, set := defaults.lookup(variablesKey)
	own, overridden := given.lookup(variablesKey)
	if !set || overridden && own.raw.IsNull() {
		return overlayFields(given, defaults)
	}
	defaults = defaults.without(variablesKey)
	if variables.is(value.KindMap) && own.is(value.KindMap) {
		defaults, variables = defaults.with(variablesKey, variables.filter(func(m member) bool {
			_, both := own.lookup(m.key)
			return both
		})), variables.without(own.raw.Keys()...)
	}
	if variables.raw.Len() > 0 {
		defaults = defaults.with(defaultVariablesKey, overlay(variables, defaults.At(defaultVariablesKey)))
	}
	return overlayFields(given, defaults)
}

// overlayFields is overlay, except that another kind of backend takes none of the settings below.
func overlayFields(over, under Term) Term {
	own, below := over.At("backend", "name").raw, under.At("backend", "name").raw
	if !own.IsNull() && !below.IsNull() && !own.Equal(below) {
		under = under.without("backend", "backend_config", "backend_config_files")
	}
	return overlay(over, under)
}

// overlay merges maps at every depth. Anything else replaces what is below it, and null takes that away.
func overlay(over, under Term) Term {
	if !over.is(value.KindMap) || !under.is(value.KindMap) {
		return over
	}
	members := slices.Clone(under.members())
	var removed []string
	for _, m := range over.members() {
		below, both := under.lookup(m.key)
		if both && m.term.raw.IsNull() {
			removed = append(removed, m.key)
		}
		members = append(members, member{m.key, m.pos, overlay(m.term, below)})
	}
	return mapTerm(over.pos, members...).without(removed...)
}
