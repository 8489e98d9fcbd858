package blueprint

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

const scriptPlugin = "script"

// plugin is an entry of plugins.
type plugin struct {
	// name carries no namespace.
	name, executor string
	builtIn        bool
}

// mapping is what an implementation stands for.
type mapping struct {
	plugin *plugin
	task   string
	// script is the value of the input scriptKey, where the implementation is a script.
	scriptKey, script string
	origin            string
}

type mappingKey struct {
	file           *file
	implementation string
}

func (p *parser) readPlugins() {
	for _, d := range p.section("plugins").order {
		f, install := d.parts[0].file, d.get("install")
		if (install.IsNull() || install.Value.IsTrue()) && d.get("source").Text() == "" && d.get("package_name").Text() == "" {
			p.errorf(d.pos, "add one, or install: false", "plugin %q has no source or package_name", d.name)
		}
		for key, setting := range d.get("properties").Entries() {
			p.declare(key.Name(), key.Pos, item{setting, f})
		}
		p.plugins[d.name] = &plugin{strings.TrimPrefix(d.name, f.prefix), d.get("executor").Text(), f.embedded}
	}
}

func (p *parser) sameImplementation(a, b item) bool {
	first, errA := p.mapping(a)
	second, errB := p.mapping(b)
	return errA == nil && errB == nil && first == second
}

func (p *parser) mapping(implementation item) (m mapping, err error) {
	key := mappingKey{implementation.file, implementation.Text()}
	if m, ok := p.mappings[key]; ok {
		return m, nil
	}
	if key.implementation == "" || p.full() {
		return m, problemf("", "the implementation is empty")
	}
	if m = p.script(key.file, key.implementation); m.scriptKey == "" {
		m, err = p.task(key.file, key.implementation)
	} else if m.plugin = p.scriptPlugin(); m.plugin == nil {
		err = problemf("import "+typesFile, "a script needs the plugin %q", scriptPlugin)
	}
	if err == nil {
		p.mappings[key] = m
	}
	return m, err
}

// script recognises a URL, a file beside the main one, or several lines of text.
func (p *parser) script(f *file, text string) mapping {
	if f.embedded {
		return mapping{}
	}
	m := mapping{task: "script_runner.tasks.run", scriptKey: "script_path", script: text, origin: f.origin.id}
	if strings.Contains(strings.TrimSpace(text), "\n") {
		m.scriptKey = "script_source"
		return m
	}
	if _, remote := parseURL(text); remote || scriptFile(f.origin, text).isFile() {
		return m
	}
	// An importer names the script of an import by that one's namespace.
	if at := strings.LastIndex(text, namespaceMark); at > 0 {
		prefix, name := text[:at+len(namespaceMark)], text[at+len(namespaceMark):]
		if holder := cmp.Or(p.loader.namespaces[f.prefix+prefix], f.origin); scriptFile(holder, name).isFile() {
			m.script, m.origin = name, holder.id
			return m
		}
	}
	return mapping{}
}

func scriptFile(o *origin, name string) location {
	if path.IsAbs(name) {
		return location{o, name}
	}
	return location{o, path.Join(path.Dir(o.Main), name)}
}

func (p *parser) scriptPlugin() *plugin {
	if found := p.plugins[scriptPlugin]; found != nil {
		return found
	}
	for _, d := range p.section("plugins").order {
		if p.plugins[d.name].name == scriptPlugin {
			return p.plugins[d.name]
		}
	}
	return nil
}

// task recognises PLUGIN.TASK. Every namespace sees the plugins of the built-in files.
func (p *parser) task(f *file, text string) (mapping, error) {
	var found []mapping
	for at := range len(text) {
		if text[at] != '.' {
			continue
		}
		name := f.qualify(text[:at])
		if d := p.section("plugins").byName[text[:at]]; p.plugins[name] == nil && d != nil && (d.parts[0].file.embedded || d.parts[0].file.foundation) {
			name = d.name
		}
		if p.plugins[name] != nil {
			found = append(found, mapping{plugin: p.plugins[name], task: text[at+1:]})
		}
	}
	switch {
	case len(found) > 1:
		return mapping{}, problemf("rename one", "%q could belong to plugin %q or %q", text, found[0].plugin.name, found[1].plugin.name)
	case len(found) == 0 && isAbsentUtilityTask(text):
		return mapping{}, absentUtility("task", text)
	case len(found) == 0:
		return mapping{}, problemf(p.implementationHint(f, text), "%q is neither a file of the blueprint nor a task of a declared plugin", text)
	case !f.embedded && found[0].plugin.name == scriptPlugin:
		found[0].origin = f.origin.id
	}
	return found[0], nil
}

func (p *parser) implementationHint(f *file, text string) string {
	if f.embedded {
		return "import " + typesFile
	}
	name, _, _ := strings.Cut(text, ".")
	return cmp.Or(scriptFile(f.origin, text).suggestFile(), Suggest(name, slices.Collect(maps.Keys(p.plugins))),
		"a script's path starts from the main file's directory and stays within it; an inline script needs more than one line")
}
