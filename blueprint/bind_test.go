package blueprint_test

import (
	"fmt"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

// pairs takes names and texts in turn.
func pairs(words ...string) blueprint.Given {
	var given blueprint.Given
	for at := 0; at < len(words); at += 2 {
		given.Values, given.Pairs = given.Values.With(words[at], value.String(words[at+1])), append(given.Pairs, words[at])
	}
	return given
}

func TestPairsAreReadByDeclaredType(t *testing.T) {
	b := parse(t, terrace+`data_types: {D: {properties: {k: {}}}}
inputs:
  {i: {type: integer}, f: {type: float}, b: {type: boolean}, s: {type: string}, u: {default: 1}, d: {type: D},
   l: {type: list}, one: {type: list}, ports: {type: list, item_type: integer}, none: {type: list}, file: {type: integer}}
`)
	given := pairs("i", "3", "f", "1e3", "b", "no", "s", "007", "u", "3", "d", "{k: 1}", "l", "[a, 1]", "one", "on", "ports", "80", "none", "")
	given.Values = given.Values.With("file", value.String("3"))
	same(t, must(b.ConvertInputs(given))(t), `{"i":3,"f":1e3,"b":false,"s":"007","u":"3","d":{"k":1},"l":["a",1],"one":["on"],"ports":[80],"none":[],"file":"3"}`)
}

func TestAnExpressionReadsUntypedTextAsItsDefaultsKind(t *testing.T) {
	b := parse(t, terrace+`inputs: {b: {default: true}, n: {default: 1}, l: {default: []}, m: {default: {}}, s: {default: a}, odd: {default: 1}, none: {}}
outputs: {o: {value: [{expr: inputs}, {expr: inputs.m.k}, {get_input: b}]}}`)
	inputs := must(b.ConvertInputs(pairs("b", "false", "n", "2.5", "l", "[x]", "m", "{k: 1}", "s", "3", "odd", "auto", "none", "true")))(t)
	same(t, must(b.Bind(inputs))(t).Outputs[0].Value.Raw(), `[{"b":false,"l":["x"],"m":{"k":1},"n":2.5,"none":"true","odd":"auto","s":"3"},1,"false"]`)
}

func TestPatternsAreSpeltAsInPython(t *testing.T) {
	for _, pattern := range []string{`[a-z]{,3}$`, `(?P<x>a)(?P=x)b\Z`, `(?u)\w+`, `aab(\{,3})?$`} {
		b := parse(t, terrace+"inputs: {n: {constraints: [{pattern: '"+pattern+"'}]}}")
		must(b.Bind(yaml(t, "n: aab")))(t)
		_, err := b.Bind(yaml(t, "n: '-aab'"))
		refused(t, err, "breaks the constraint pattern")
	}
}

func TestParameters(t *testing.T) {
	bound := bind(t, terrace, "")
	workflows := bound.Blueprint.Workflows
	got := must(bound.Parameters(workflows["execute_operation"], pairs("operation", "1", "node_ids", "[a]", "type_names", "T", "allow_kwargs_override", "true"), false))(t)
	if want := yaml(t, `{operation: "1", node_ids: [a], type_names: [T], node_instance_ids: [], allow_kwargs_override: true, operation_kwargs: {}, run_by_dependency_order: false}`); !got.Equal(want) {
		t.Errorf("got %s, want %s", got, want)
	}
	same(t, must(bound.Parameters(workflows["heal"], pairs("own", "1"), true))(t).Get("own"), `"1"`)
	_, err := bound.Parameters(workflows["scale"], pairs("detla", "1", "scale_compute", "maybe"), false)
	refused(t, err, `did you mean "delta"?`, `parameter "scalable_entity_name" is required`, `"scale_compute" must be of type boolean`)
}

func TestCreateRefusals(t *testing.T) {
	node := func(body string) string { return "node_templates: {a: {type: terraform.Module, " + body + "}}\n" }
	for _, c := range []struct{ text, inputs, want string }{
		{"inputs: {n: {type: integer}}", "n: null", "must be of type integer, not null"},
		{"inputs: {n: {constraints: [{greater_than: 1}]}}", "n: {get_secret: x}", "cannot be a function"},
		{"inputs: {n: {constraints: [{less_than: {get_input: top}}]}, top: {default: 5}}", "n: 5", "less_than: 5"},
		{"inputs: {n: {constraints: [{equal: a, error_message: say a}]}}", "n: b", "say a"},
		{"inputs: {n: {constraints: [{pattern: '(?P<x>\\_)(?!a)'}]}}", "n: _a", "breaks the constraint pattern"},
		{"inputs: {n: {type: list, item_type: integer}}", "n: [1, a]", "each item"},
		{"inputs: {n: {default: a}}\noutputs: {o: {value: {get_input: n, type: integer}}}", "", "must give type integer"},
		{"inputs: {a: {default: {get_input: b}}, b: {default: {get_input: a}}}\noutputs: {o: {value: {get_input: a}}}", "", `input "a" -> input "b" -> input "a"`},
		{"inputs: {n: {}}\noutputs: {o: {value: {expr: 1 / inputs.n}}}", "n: 0", "division by zero"},
		{"inputs: {n: {}}\noutputs: {o: {value: {expr: '\"a\" + inputs.n'}}}", "n: 0", "use string(x)"},
		{"outputs: {o: {value: {string_split: [a, b, 5]}}}", "", "has no part 5"},
		{"inputs: {m: {required: false}}\noutputs: {o: {value: {merge: [{get_input: m}]}}}", "", "merge cannot take null"},
		{"inputs: {on_: {}}\n" + node("when: inputs.on_"), "on_: 'false'", "must give type boolean"},
		{"inputs: {on_: {}}\n" + node("when: inputs.on_"), "on_: {get_secret: x}", "when must be known"},
		{node("when: false") + "outputs: {o: {value: {get_output: [a, x]}}}", "", "left it out"},
		{node("when: false") + "outputs: {o: {value: {expr: nodes.a.outputs.x}}}", "", "left it out"},
		{node("protect: {get_secret: x}"), "", "protect must be known"},
		{"inputs: {p: {}}\n" + node("properties: {protect: {get_input: p}}"), "p: 'true'", "protect must be a boolean"},
		{"inputs: {n: {}}\n" + node("capabilities: {scalable: {properties: {default_instances: {get_input: n}}}}"), "n: -1", "cannot be -1"},
		{`node_templates:
  vm: {type: cloudify.nodes.Compute, when: false}
  a: {type: cloudify.nodes.Root, relationships: [{type: cloudify.relationships.contained_in, target: vm}]}`, "", "without its host"},
	} {
		_, err := parse(t, terrace+c.text).Bind(yaml(t, c.inputs))
		refused(t, err, c.want)
	}
}

func TestWhenLeavesANodeOut(t *testing.T) {
	b := parse(t, terrace+holder+`inputs: {cache: {type: boolean}}
node_templates:
  cache: {type: terraform.Module, when: inputs.cache}
  app:
    type: T
    relationships: [{type: cloudify.relationships.depends_on, target: cache}]
    properties: {p: {expr: 'inputs.cache ? nodes.cache.outputs.url : "none"'}}
`)
	without, with := must(b.Bind(yaml(t, "cache: false")))(t), must(b.Bind(yaml(t, "cache: true")))(t)
	app := without.Node("app")
	same(t, fmt.Sprint(len(without.Nodes), app.Relationships, app.References, app.Properties.At("p").Raw()), `1 [] [] "none"`)
	app = with.Node("app")
	same(t, fmt.Sprint(len(with.Nodes), len(app.Relationships), app.References), "2 1 [{cache blueprint.yaml:9:21 url}]")
	same(t, b.OutputReads(), "[{cache blueprint.yaml:9:21 url}]")
}

func TestAChangedInputShowsEvenWhereItsReaderWaits(t *testing.T) {
	for _, reader := range []string{
		"{expr: nodes.a.outputs.x + inputs.m.k}",
		"{get_input: [m, {get_output: [a, x]}]}",
		"{concat: [{get_output: [a, x]}, {get_input: [m, k]}]}",
	} {
		text := terrace + holder + "inputs: {m: {}}\nnode_templates: {a: {type: T}, b: {type: T, properties: {p: " + reader + "}}}"
		raw := func(inputs string) value.Value { return bind(t, text, inputs).Node("b").Properties.Raw() }
		if raw("m: {k: 1}").Equal(raw("m: {k: 2}")) || !raw("m: {k: 1}").Equal(raw("m: {k: 1}")) {
			t.Errorf("%s does not follow its input", reader)
		}
	}
}

func TestReferencesAndSecretsAreFoundThroughIndirection(t *testing.T) {
	bound := bind(t, terrace+holder+`inputs: {via: {default: {get_output: [byInput, x]}}, name: {default: db}}
node_templates:
  byInput: {type: T}
  byProperty: {type: T, properties: {p: {get_attribute: [SELF, ip]}}}
  byFallback: {type: T}
  plain: {type: T, properties: {p: {get_output: [byFallback, x]}, q: {get_attribute: [unread, x]}}}
  unread: {type: T}
  reader:
    type: T
    properties:
      p: [{get_input: via}, {get_property: [byProperty, p]}, {get_attribute: [plain, p]}, {get_property: [unread, q]}]
      q: {get_secret: {concat: [{get_input: name}, _password]}}
`, "")
	var nodes []string
	for _, read := range bound.Node("reader").References {
		nodes = append(nodes, read.Node)
	}
	same(t, nodes, "[byInput byProperty plain byFallback]")
	same(t, bound.Secrets, "[{db_password blueprint.yaml:14:10}]")
}

func TestGuards(t *testing.T) {
	bound := bind(t, terrace+`inputs: {prod: {default: true}}
plan_checks: [{rule: add < 9, message: too many}]
node_templates:
  keyed: {type: cloudify.nodes.Root, protect: {get_input: prod}, plan_checks: [{rule: destroy == 0}]}
  short: {type: terraform.Module, protect: false, properties: {protect: true, check_destroy: true}}
  merged:
    type: cloudify.nodes.terraform.Module
    properties: {resource_config: {merge: [{get_capability: [base, config]}, {check_destroy: true}]}}
`, "")
	same(t, bound.Node("keyed").Guards, "{true false [{add < 9 too many} {destroy == 0 destroy == 0}]}")
	same(t, bound.Node("short").Guards, "{true true [{add < 9 too many}]}")
	same(t, bound.Node("merged").Guards.CheckDestroy, "true")
}

func TestAModuleCannotReadANodeThatOnlyTheRunNames(t *testing.T) {
	reading := func(name string) error {
		_, err := parse(t, terrace+`inputs: {peer: {default: net}}
node_templates:
  net: {type: terraform.Module, properties: {source: m}}
  app: {type: terraform.Module, properties: {source: m, variables: {v: {get_output: [`+name+`, id]}}}}
`).Bind(value.Null())
		return err
	}
	refused(t, reading("{get_sys: [deployment, id]}"), `blueprint.yaml:5:72: node "app" runs after the nodes whose outputs it reads`)
	same(t, reading("{get_input: peer}"), "<nil>")
}

func TestNamePatterns(t *testing.T) {
	b := parse(t, cloudify+`inputs:
  key: {type: secret_key, default: dev_db_key, constraints: [{name_pattern: {starts_with: dev_, contains: db, ends_with: key}}]}
`)
	must(b.Bind(value.Null()))(t)
	_, err := b.Bind(yaml(t, "{key: prod_db_key}"))
	refused(t, err, `input "key" breaks the constraint name_pattern`)
	_, err = blueprint.Parse(sourceOf(cloudify + "inputs: {key: {constraints: [{name_pattern: {begins: a}}]}}"))
	refused(t, err, "name_pattern takes only the keys contains, ends_with")
}

func TestAPairIsNeverOctal(t *testing.T) {
	b := parse(t, terrace+"inputs: {n: {type: integer}}")
	_, err := b.Bind(must(b.ConvertInputs(blueprint.Given{Values: yaml(t, "n: '010'"), Pairs: []string{"n"}}))(t))
	refused(t, err, `input "n" must be of type integer, not a string`)
}

func TestNullMeetsARequiredInputOnlyAsInCloudify(t *testing.T) {
	must(parse(t, cloudify+"inputs: {env: {}}").Bind(yaml(t, "env:")))(t)
	_, err := parse(t, terrace+"inputs: {env: {}}").Bind(yaml(t, "env:"))
	refused(t, err, `input "env" is required, and what was given for it is empty`)
}
