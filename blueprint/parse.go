// Package blueprint turns YAML into a checked, immutable model, and evaluates
// its functions.
//
// There are three phases. [Parse] needs only files. [Blueprint.Bind] takes the
// inputs and folds in all that they decide. [Bound.Evaluate] runs what is left
// against a deployment. Each reports every problem that it finds, with its
// position. The package starts no process, and fetches only through a [Source].
package blueprint

import "github.com/terrace/terrace/blueprint/grammar"

// parser builds a Blueprint from loaded files. It goes on after an error, so
// it takes what has the wrong shape, which the grammar has reported, as absent.
type parser struct {
	*reporter
	*Blueprint
	loader   *loader
	version  grammar.Version
	sections map[string]*section

	plugins  map[string]*plugin
	mappings map[mappingKey]mapping
	types    map[typeKey]*derivedType
	deriving []typeKey

	// defaultLayers holds each file's module_defaults, and defaults their sum for each namespace.
	defaultLayers []item
	defaults      map[string]*moduleDefaults

	guards         *guardReader
	budget         budget
	unchecked      []*siteTerm
	outputsRead    map[Reference]bool
	operationNames map[string]bool
}

// Parse reads and checks a blueprint with its imports. Its error is [Diagnostics].
func Parse(src Source) (*Blueprint, error) {
	b, err := ParsePartly(src)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// ParsePartly is [Parse], except that an error comes with as much of the blueprint
// as could be read, if any. That is fit only for finding further problems in.
func ParsePartly(src Source) (*Blueprint, error) {
	r := &reporter{sources: sources{}}
	l := load(src, r)
	if l.incomplete {
		return nil, r.err()
	}
	p := &parser{
		reporter: r, loader: l, version: l.main.version,
		Blueprint: &Blueprint{sources: r.sources, dialect: l.main.dialect},
		sections:  map[string]*section{}, plugins: map[string]*plugin{}, mappings: map[mappingKey]mapping{},
		types: map[typeKey]*derivedType{}, guards: newGuardReader(r, false), outputsRead: map[Reference]bool{},
		defaults: map[string]*moduleDefaults{},
	}
	for _, f := range l.files {
		if p.mergeFile(f); !f.embedded {
			p.checkLookalikes(f)
		}
	}
	p.build()
	if err := r.err(); err != nil {
		return p.Blueprint, err
	}
	p.Warnings = r.sorted()
	return p.Blueprint, nil
}

func (p *parser) build() {
	p.Description = p.section("description").first().Text()
	p.readPlugins()
	p.checkTypes()
	p.readInputs()
	p.readDefaults()
	p.readNodes()
	p.readGroups()
	p.checkGroupPolicies()
	p.readWorkflows()
	p.Outputs, p.Capabilities = p.outputs("outputs"), p.outputs("capabilities")
	p.Labels = p.labels("labels", true)
	p.labels("blueprint_labels", false) // they are only checked
	p.readSettings()
	p.readResourceGroups()
	for _, body := range p.section("plan_checks").whole {
		checks := body.term()
		p.planChecks = append(p.planChecks, checks)
		p.guards.planChecks(checks)
		p.checkLater(checks, site{})
	}
	p.checkCalls()
}
