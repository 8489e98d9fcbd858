package blueprint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// derivedType is a node, relationship or data type with all that it inherits.
type derivedType struct {
	// lineage runs from the root to the type itself.
	lineage    []string
	properties *schema
	// interfaces holds the operations under each of the keys interfaces, source_interfaces and target_interfaces.
	interfaces map[string]*operationSet
	// shortFields, for terraform.Module and its subtypes, are the properties that belong in resource_config.
	shortFields *schema
}

type typeKey struct{ section, name string }

// typeWord names a section's types in messages.
func typeWord(section string) string {
	return map[string]string{"data_types": "data type", "node_types": "node type", "relationships": "relationship type"}[section]
}

// derive resolves a type that is named at pos. It returns nil after reporting why it cannot.
func (p *parser) derive(section, name string, pos Pos) *derivedType {
	key := typeKey{section, name}
	if t, done := p.types[key]; done {
		return t
	}
	d := p.section(section).byName[name]
	start := slices.Index(p.deriving, key)
	switch {
	case d == nil && section == "node_types" && name == shortModuleType && p.dialect.extended():
		p.types[key] = p.shortModule(pos)
	case d == nil && section == "node_types" && name == shortBackendType && p.dialect.extended():
		p.types[key] = p.shortBackend(pos)
	case d == nil:
		p.fail(pos, p.unknownType(section, name))
	case start >= 0:
		names := mapped(p.deriving[start:], func(key typeKey) string { return key.name })
		p.errorf(pos, "", "types are defined by each other in a loop: %s -> %s", strings.Join(names, " -> "), name)
	case len(p.deriving) >= maxTypeDepth:
		p.refuseTypeDepth(pos)
	default:
		p.deriving = append(p.deriving, key)
		p.types[key] = p.buildType(section, d)
		p.deriving = p.deriving[:len(p.deriving)-1]
	}
	return p.types[key]
}

func (p *parser) refuseTypeDepth(pos Pos) {
	p.errorf(pos, "", "types build on each other deeper than the limit of %d", maxTypeDepth)
}

func (p *parser) unknownType(section, name string) error {
	if slices.Contains(absentUtilityTypes, name) {
		return absentUtility(typeWord(section), name)
	}
	names := slices.Collect(p.section(section).names())
	if p.dialect.extended() {
		names = append(names, shortModuleType, shortBackendType)
	}
	unknown := p.unknown(typeWord(section), name, section, slices.Values(names))
	switch guessed := strings.HasPrefix(unknown.hint, "did you mean"); {
	case isShortType(name):
		unknown.hint = "it needs tosca_definitions_version: terrace_1_0"
	case isScriptedType(name):
		unknown.hint = "import " + scriptedPlugin
	case !strings.HasPrefix(name, "cloudify."):
	case !p.section("node_types").has(rootType):
		unknown.hint = "import " + typesFile
	case strings.Contains(name, ".terraform") && !p.section("node_types").has(moduleType):
		unknown.hint = "import " + terraformPlugin
	case !guessed:
		unknown.hint = "of Cloudify's plugins, terrace has the Terraform plugin's types, and of cloudify-utilities-plugin only cloudify.nodes.keys.RSAKey"
	}
	return unknown
}

func (p *parser) buildType(section string, d *definition) *derivedType {
	parent := &derivedType{}
	if from := d.get("derived_from"); from.Text() != "" {
		if parent = p.derive(section, from.file.qualifyType(from.Text()), from.Pos); parent == nil {
			return nil
		}
	}
	if len(parent.lineage) >= maxTypeDepth {
		p.refuseTypeDepth(d.pos)
		return nil
	}
	owner := subject(typeWord(section), d.name)
	t := &derivedType{
		lineage:     slices.Concat(parent.lineage, []string{d.name}),
		properties:  p.properties(owner, d.get("properties"), parent.properties),
		interfaces:  map[string]*operationSet{},
		shortFields: parent.shortFields,
	}
	p.properties(owner, d.get("runtime_properties"), nil)
	for _, key := range []string{"interfaces", "source_interfaces", "target_interfaces"} {
		t.interfaces[key] = cmp.Or(parent.interfaces[key], &operationSet{})
		if own := p.operationSpecs(d.get(key), true); len(own) > 0 {
			set := &operationSet{specs: map[string]*operationSpec{}}
			maps.Copy(set.specs, t.interfaces[key].specs)
			maps.Copy(set.specs, own)
			t.interfaces[key] = set
		}
	}
	return t
}

// checkTypes resolves the types that nothing may use, so that their faults show too.
func (p *parser) checkTypes() {
	for _, section := range []string{"data_types", "node_types", "relationships"} {
		for _, d := range p.section(section).order {
			if d.parts[0].file.embedded {
				continue
			}
			if section == "data_types" && isPrimitive(d.name) {
				p.errorf(d.pos, "give it another name", "the type %q is built in", d.name)
			}
			if t := p.derive(section, d.name, d.pos); t != nil && section == "relationships" {
				p.checkImplementations(t.interfaces["source_interfaces"])
				p.checkImplementations(t.interfaces["target_interfaces"])
			}
		}
	}
}

const (
	shortModuleType  = "terraform.Module"
	shortBackendType = "terraform.Backend"
	resourceConfig   = "resource_config"
)

func isShortType(name string) bool { return name == shortModuleType || name == shortBackendType }

// shortBackend makes the type that differs from its parent in name alone.
func (p *parser) shortBackend(pos Pos) *derivedType {
	backend := p.derive("node_types", "cloudify.nodes."+shortBackendType, pos)
	if backend == nil {
		return nil
	}
	short := *backend
	short.lineage = slices.Concat(backend.lineage, []string{shortBackendType})
	return &short
}

// shortModule makes the type that has the fields of a module's resource_config as its own properties.
func (p *parser) shortModule(pos Pos) *derivedType {
	module := p.derive("node_types", moduleType, pos)
	if module == nil {
		return nil
	}
	config := module.properties.byName[resourceConfig]
	if config == nil || config.fields == nil {
		p.errorf(pos, "", "%s needs the built-in definition of %s", shortModuleType, moduleType)
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(module.properties.order), func(d *declaration) bool { return d == config })
	return &derivedType{
		lineage:     slices.Concat(module.lineage, []string{shortModuleType}),
		properties:  newSchema(slices.Concat(config.fields.order, others)...),
		interfaces:  module.interfaces,
		shortFields: config.fields,
	}
}

// lower makes a short module's properties, moving its fields, which its type declares first, into resource_config.
func lower(pos Pos, members []member, fields *schema) Term {
	end := 0
	for end < len(members) && fields.byName[members[end].key] != nil {
		end++
	}
	config := member{resourceConfig, pos, mapTerm(pos, members[:end:end]...)}
	return mapTerm(pos, append(members[end:], config)...)
}

// propertyPath lets a path name a short module's properties as they were written.
func (n *Node) propertyPath(path []value.Value) []value.Value {
	if n.shortFields == nil || len(path) == 0 || n.shortFields.byName[path[0].Text()] == nil {
		return path
	}
	return append([]value.Value{value.String(resourceConfig)}, path...)
}
