package blueprint_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

func evaluate(t *testing.T, term string) (value.Value, error) {
	t.Helper()
	d := must(create(sourceOf(terrace+holder+`inputs: {m: {default: {eu: 1}}, token: {default: {get_env: TOKEN}}}
node_templates:
  net: {type: T, properties: {p: {own: {get_attribute: [SELF, region]}}, q: {get_attribute: [SELF, map]}}}
  later: {type: T}
  script: {type: T}
  pair: {type: T, instances: {deploy: 2}}
outputs: {o: {value: [`+term+`]}}
`), value.Null()))(t)
	d.properties = yaml(t, `net:
  region: eu
  map: {k: v}
  stored: {get_secret: password}
  lookalike: {merge: true}
  circular: {concat: [{get_attribute: [net, circular]}, {get_attribute: [net, circular]}]}
  outputs: {ids: {value: [a, b]}, none: {value: null}, key: {value: hunter2, sensitive: true}, data: {value: {get_secret: password}}}
`).With("later", value.Unknown()).With("script", yaml(t, "set: 1").With(blueprint.OtherProperties, value.Unknown()))
	outputs, err := d.outputs()
	v, _ := outputs.Get("o").Index(0)
	return v, err
}

func TestFunctions(t *testing.T) {
	for term, want := range map[string]string{
		"{get_output: [net, ids, -1]}":                                           `"b"`,
		"{get_output: [net, none]}":                                              `null`,
		"{get_output: [net, data]}":                                              `{"get_secret":"password"}`,
		"{expr: 'nodes.net.outputs.ids[0] + string(inputs.m.eu)'}":               `"a1"`,
		"{expr: inputs.m.us ?? 2}":                                               `2`,
		"{get_property: [net, p, own]}":                                          `"eu"`,
		"{get_property: [net, q, k]}":                                            `"v"`,
		"{get_attribute: [net, p, own]}":                                         `"eu"`,
		"{get_attribute: [net, lookalike]}":                                      `{"merge":true}`,
		"{get_input: [m, {get_attribute: [net, region]}]}":                       `1`,
		"{string_upper: {get_attribute: [net, region]}}":                         `"EU"`,
		"{string_upper: straße}":                                                 `"STRASSE"`,
		"{get_attributes_list: [pair, node_instance_index]}":                     `[1,2]`,
		"{get_capability: [other, name, 0]}":                                     `"other"`,
		"{get_environment_capability: name}":                                     `["parent","name"]`,
		"{get_group_capability: [g, name, 0]}":                                   `["d1","d2"]`,
		"{get_group_capability: [g, [a, b], 1]}":                                 `[["a","b"],["a","b"]]`,
		"{get_group_capability: [g, 'deployment_id:name', 1]}":                   `{"d1":"name","d2":"name"}`,
		"[{get_label: tier}, {get_label: [tier, '1']}]":                          `[["gold","silver"],"silver"]`,
		"[{get_sys: [deployment, owner]}, {get_sys: [tenant, name]}]":            `["me","us"]`,
		"[{get_consumers: ids}, {get_consumers: names}, {get_consumers: count}]": `[["c1"],["First"],1]`,

		"{get_output: [later, x, 0]}":                                    unknown,
		"{expr: nodes.later.outputs.x + 1}":                              unknown,
		"{get_input: [m, {get_attribute: [later, x]}]}":                  unknown,
		"{merge: [{a: 1}, {b: {get_output: [later, x]}}]}":               `{"a":1,"b":` + unknown + `}`,
		"{get_attribute: [later, node_instance_index]}":                  `1`,
		"[{get_attribute: [script, set]}, {get_attribute: [script, p]}]": `[1,` + unknown + `]`,

		"{get_secret: [json, keys, 0]}":                  masked,
		"{get_output: [net, key]}":                       masked,
		"{get_attribute: [net, stored]}":                 masked,
		"{expr: len(inputs.token)}":                      masked,
		"{get_capability: [{get_env: TOKEN}, name]}":     masked,
		"{merge: [{a: 1}, {b: {get_secret: password}}]}": `{"a":1,"b":` + masked + `}`,
	} {
		got, err := evaluate(t, term)
		if got.String() != want || err != nil {
			t.Errorf("%s = %s, %v; want %s", term, got, err, want)
		}
	}
}

func TestFailuresAreUnknownAndShowNoSecret(t *testing.T) {
	for term, want := range map[string]string{
		"{get_output: [net, idz]}":                  `did you mean "ids"?`,
		"{expr: nodes.net.outputs.absent}":          `has no output "absent"`,
		"{get_output: [net, ids, 2]}":               "list of length 2",
		"{get_attribute: [pair, p]}":                "has 2 instances",
		"{get_attribute: [net, circular]}":          "limit",
		"{get_env: UNSET}":                          "UNSET is not set",
		"{get_label: absent}":                       `no label "absent"`,
		"{get_secret: [password, k]}":               "is not JSON",
		"{get_secret: {get_env: TOKEN}}":            "sensitive argument",
		"{get_input: [m, {get_secret: password}]}":  "sensitive argument",
		"{get_attribute: [{get_env: TOKEN}, x]}":    "sensitive argument",
		"{get_sys: [deployment, {get_env: TOKEN}]}": "cannot give",
		"{expr: int(inputs.token)}":                 "sensitive value",
		"{string_split: [{get_env: TOKEN}, x, 3]}":  "has no part 3",
		"{merge: [{get_secret: [json, keys]}]}":     "merge cannot take a list",
	} {
		got, err := evaluate(t, "[1, "+term+"]")
		refused(t, err, want, "blueprint.yaml:9:")
		same(t, got, "[1,"+unknown+"]")
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s shows a secret: %v", term, err)
		}
	}
}

func TestAnInstanceReadsItsOwnPeers(t *testing.T) {
	d := must(create(sourceOf(terrace+holder+`node_templates:
  host: {type: T, instances: {deploy: 2}, properties: {p: {get_attribute: [SELF, node_instance_id]}}}
  peer: {type: T}
  app:
    type: T
    properties: {p: [{get_attribute: [host, node_instance_id]}, {get_attribute: [peer, node_instance_id]}]}
    relationships:
      - type: cloudify.relationships.contained_in
        target: host
        source_interfaces: {i: {op: {implementation: "a\nb", inputs: {at: {get_property: [TARGET, p]}}}}}
groups: {g: {members: [host, peer]}}
policies: {p: {type: cloudify.policies.scaling, targets: [g], properties: {default_instances: 2}}}
`), value.Null()))(t)
	byID := map[string]*blueprint.Instance{}
	for at, instance := range d.instances {
		byID[instance.ID] = &d.instances[at]
	}
	same(t, len(d.Instances("app")), "4")
	var readers sync.WaitGroup
	for _, app := range d.Instances("app") {
		readers.Go(func() {
			read, err := d.Evaluate(d.Node("app").Properties.At("p"), blueprint.Scope{Self: app}, d)
			if ids := read.Texts(); err != nil || ids[0] != app.Container || byID[ids[1]].Groups["g"] != app.Groups["g"] {
				t.Errorf("%v read %s, %v", app, read, err)
			}
			inputs := d.Node("app").Relationships[0].SourceOperations["i.op"].Inputs
			read, err = d.Evaluate(inputs, blueprint.Scope{Source: app, Target: byID[app.Container]}, d)
			if err != nil || read.Get("at").Text() != app.Container {
				t.Errorf("%v read %s of its target, %v", app, read, err)
			}
		})
	}
	readers.Wait()
}

func TestWhatAResourceReportsIsData(t *testing.T) {
	d := must(create(sourceOf(terrace+`node_templates:
  module: {type: terraform.Module, properties: {source: m}}
  api: {type: shell.Data, properties: {lifecycle_commands: {read: "true"}}}
outputs: {o: {value: [{get_attribute: [module, outputs, x, value]}, {get_attributes_list: [api, result]}]}}
`), value.Null()))(t)
	d.properties = yaml(t, `{module: {outputs: {x: {value: {concat: [a, b]}}}}, api: {result: {get_secret: password}}}`)
	same(t, must(d.outputs())(t), `{"o":[{"concat":["a","b"]},[{"get_secret":"password"}]]}`)
}

func TestStepsReadParametersThatAreFunctions(t *testing.T) {
	d := must(create(sourceOf(terrace+`inputs: {a: {default: A}}
node_templates: {n: {type: cloudify.nodes.Root}}
workflows:
  w:
    parameters:
      name: {default: {expr: inputs.a + deployment.id}}
      wipe: {type: boolean, default: {expr: deployment.id == "scratch"}}
      given: {}
    steps:
      - {operation: stop, when: parameters.wipe != false, inputs: {v: {expr: '[parameters.name, parameters.given.k, parameters.given.absent]'}}}
`), value.Null()))(t)
	w := d.Blueprint.Workflows["w"]
	read := func(given string, term blueprint.Term) (value.Value, error) {
		return d.Evaluate(term, blueprint.Scope{Parameters: must(d.Parameters(w, blueprint.Given{Values: yaml(t, given)}, false))(t)}, d)
	}
	inputs := w.Steps[0].Parameters.At("operation_kwargs", "v")
	same(t, must(read("given: 1", w.Steps[0].When))(t), "false")
	same(t, must(read("given: {k: {get_input: a}}", inputs))(t), `["Adep","A",null]`)
	_, err := read("given: {expr: parameters.given}", inputs)
	refused(t, err, "limit")
}

func TestAGuardThatOnlyTheRunRevealsIsRefused(t *testing.T) {
	configure := func(own, config string) error {
		d := must(create(sourceOf(terrace+holder+`node_templates:
  settings: {type: T}
  app: {type: cloudify.nodes.terraform.Module, `+own+` properties: {resource_config: {get_attribute: [settings, config]}}}
`), value.Null()))(t)
		d.properties = yaml(t, "settings: {config: "+config+"}")
		_, err := d.Evaluate(d.Node("app").Properties, blueprint.Scope{Self: d.Instances("app")[0]}, d)
		return err
	}
	refused(t, configure("", "{check_destroy: true}"), "blueprint.yaml:5:", "check_destroy must be known when the deployment is created")
	same(t, configure("check_destroy: true,", "{check_destroy: true}"), "<nil>")
	same(t, configure("", "{check_destroy: false}"), "<nil>")
}
