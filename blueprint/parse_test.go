package blueprint_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

func TestEveryProblemIsShownInOnePass(t *testing.T) {
	src := sourceOf(terrace + `inputs: {region: {}}
node_templates:
  network:
    type: terraform.Module
    properties: {sorce: net}
  app:
    type: terraform.module
    relationship: []
outputs:
  id: {value: { get_output: [ netwark, id ] }}
  at: {value: {expr: inputs.regoin}}
`)
	src.Prefix = "my dir"
	_, err := blueprint.Parse(src)
	same(t, err, `my dir/blueprint.yaml:6:18: node "network" has no property "sorce"
        properties: {sorce: net}
                     ^
  did you mean "source"?
my dir/blueprint.yaml:8:11: unknown node type "terraform.module"
        type: terraform.module
              ^
  did you mean "terraform.Module"?
my dir/blueprint.yaml:9:5: unknown key "relationship" in node_templates.app
        relationship: []
        ^
  did you mean "relationships"?
my dir/blueprint.yaml:11:31: unknown node "netwark"
      id: {value: { get_output: [ netwark, id ] }}
                                  ^
  did you mean "network"?
my dir/blueprint.yaml:12:15: unknown input "regoin"
      at: {value: {expr: inputs.regoin}}
                  ^
  did you mean "region"?`)
}

func TestRefusals(t *testing.T) {
	node := func(body string) string { return "node_templates: {a: {type: cloudify.nodes.Root, " + body + "}}\n" }
	module := func(body string) string {
		return "node_templates: {a: {type: terraform.Module, properties: {" + body + "}}}\n"
	}
	output := func(v string) string { return node("") + "outputs: {o: {value: " + v + "}}\n" }
	steps := func(list string) string { return node("") + "workflows: {w: {steps: [" + list + "]}}\n" }
	for text, want := range map[string]string{
		"imports: []": "has no tosca_definitions_version",
		terrace + "imports: [plugin:cloudify-aws-plugin]":                                                 `does not have the plugin "cloudify-aws-plugin"`,
		terrace + "imports: [part.yml]\n-- part.yaml --":                                                  `did you mean "part.yaml"?`,
		terrace + "imports: [blueprint:x]":                                                                "only be imported under a namespace",
		terrace + "imports: [n--cloudify/types/types.yaml]":                                               "cannot be given a namespace",
		cloudify + "node_templates: {a: {type: terraform.Module}}":                                        "it needs tosca_definitions_version: terrace_1_0",
		cloudify + "node_templates: {a: {type: cloudify.nodes.terraform.Module}}":                         "import plugin:cloudify-terraform-plugin",
		terrace + "node_templates: {a: {type: cloudify.ansible.Roles}}":                                   "cloudify-utilities-plugin only",
		cloudify + node("protect: true"):                                                                  "protect is not part of cloudify_dsl_1_5",
		terrace + "inputs: {a: {type: number}}":                                                           `did you mean "float"?`,
		terrace + "data_types: {D: {properties: {d: {type: D}}}}":                                         "loop: D -> D",
		terrace + node("interfaces: {i: {op: run.hs}}") + "-- run.sh --":                                  `did you mean "run.sh"?`,
		terrace + node("interfaces: {i: {op: {timeout: -1}}}"):                                            "timeout cannot be negative",
		terrace + node("renamed_from: a"):                                                                 "still a node",
		terrace + node("when: nodes.a.outputs.x"):                                                         "when cannot read nodes",
		terrace + node("when: {get_secret: x}"):                                                           "when cannot use get_secret",
		terrace + node("plan_checks: [{rule: destroys == 0}]"):                                            "unknown name destroys",
		terrace + "plan_checks: [{message: x}]":                                                           "has no rule",
		terrace + "resource_groups: {g: 'addresses == 1'}":                                                "unknown name addresses",
		terrace + output("{expr: 1 +}"):                                                                   "invalid expression",
		terrace + output("{expr: nodes.b.outputs.x}"):                                                     `unknown node "b"`,
		terrace + output("{expr: 'nodes[lower(\"A\")].outputs'}"):                                         "a node that it names",
		terrace + output("{expr: parameters.x}"):                                                          "only a workflow's steps",
		terrace + "inputs: {a: {default: {expr: inputs.b}}}":                                              `unknown input "b"`,
		terrace + node("source: m"):                                                                       "move it into properties",
		terrace + node("depends_on: [b]"):                                                                 "write relationships:",
		terrace + "inputs: {env: dev}":                                                                    "write {default: VALUE}",
		terrace + "node_templates: {'': {type: cloudify.nodes.Root}}":                                     "id cannot be empty",
		terrace + module("resource_config: {source: m}"):                                                  "move its fields up",
		terrace + module("variables: {v: {get_output: [a, o]}}"):                                          "read its own output",
		terrace + module("variables: {v: {get_output: [SELF, o]}}"):                                       "read its own output",
		terrace + "node_templates: {a: {type: cloudify.nodes.terraform.Module, properties: {source: m}}}": "move it into resource_config",
		terrace + steps("{operation: stap}"):                                                              `did you mean "stop"?`,
		terrace + steps("{operation: stop, node_ids: b}"):                                                 `unknown node "b"`,
		terrace + steps("{operation: stop, where: 'stat == 1'}"):                                          "unknown name stat",
		terrace + steps("{operation: stop, when: parameters.x}"):                                          `unknown parameter "x"`,
		terrace + steps("{operation: stop, workflow: heal}"):                                              "either an operation or a workflow",
		terrace + steps("{workflow: instal}"):                                                             `did you mean "install"?`,
		terrace + steps("{workflow: scale}"):                                                              `needs the parameter "scalable_entity_name"`,
		terrace + steps("{workflow: heal, node_ids: [a]}"):                                                `has no parameter "node_ids"`,
		terrace + steps("{workflow: w}"):                                                                  "loop: w -> w",
	} {
		_, err := blueprint.Parse(sourceOf(text))
		refused(t, err, want)
	}
}

func TestSlipsAreRefusedUnlessTheFileIsCloudifys(t *testing.T) {
	const slips = "inputs: {a: {}, a: {}}\nworkflows: {heal: default_workflows.x}\noutputs: {o: {value: [{get_secrets: db}, {get_labels: true}]}}\n"
	_, err := blueprint.Parse(sourceOf(terrace + slips))
	refused(t, err, `2:17: the key "a" is repeated`, `3:13: "heal" is built in`, `4:24: get_secrets is no function`)
	b := parse(t, cloudify+slips)
	refused(t, b.Warnings, `3:17: warning: the key "a" is repeated`, `4:13: warning: "heal" is built in`, `5:24: warning: get_secrets is no function`)
	same(t, len(b.Warnings), "3")
}

func TestTextThatYAMLWouldChangeIsPointedOut(t *testing.T) {
	const changed = "outputs: {o: {value: [012345670123, 22:22, {no: Norway}, 1.10]}}"
	_, err := blueprint.Parse(sourceOf(terrace + changed))
	refused(t, err, "2:23: YAML reads 012345670123 as 1402433619", "2:37: YAML reads 22:22 as 1342", "2:45: YAML reads no as false", "2:58: warning: YAML reads 1.10 as 1.1")
	same(t, len(parse(t, cloudify+changed).Warnings), "4")
	plain := parse(t, terrace+"outputs: {o: {value: ['0755', !!str 0755, !!int 0755, 0, 10, 1.0, 0x1F, 80:80, no, {true: 1, 'on': 2}]}}")
	same(t, len(plain.Warnings), "0")
}

func TestWarnings(t *testing.T) {
	b := parse(t, cloudify+`inputs: {d: {type: deployment_id}}
outputs: {o: {value: [{get_inputs: d}, {get_attrbute: [a, b]}, {get_output: [a, b]}, {get_state: 1}, {expr: x}, {strings: 1}]}}`)
	refused(t, b.Warnings, `did you mean "get_input"?`, `did you mean "get_attribute"?`, "get_output is no function of cloudify_dsl_1_5")
	same(t, len(b.Warnings), "3")
}

func TestAPartlyReadBlueprintCanBeCheckedFurther(t *testing.T) {
	b, err := blueprint.ParsePartly(sourceOf(terrace + `node_templates:
  a: {type: terraform.Module, properties: {source: m, sorce_path: x}}
  b: {type: nonsense}
outputs: {o: {value: {get_output: [a, x]}}}`))
	refused(t, err, "sorce_path", "nonsense")
	same(t, b.Node("a").Properties.At("resource_config", "source").Raw(), `"m"`)
	same(t, len(b.OutputReads()), "1")
}

func TestShortFormLowersToTheLongOne(t *testing.T) {
	short := parse(t, terrace+`imports: ['plugin:cloudify-terraform-plugin?version= >=0.19', 'http://www.getcloudify.org/spec/cloudify/4.5/types.yaml']
node_types:
  Network: {derived_from: terraform.Module, properties: {source: {default: net}}}
node_templates:
  a: {type: Network, properties: {provider_upgrade: true, variables: {size: 2}}}
outputs: {o: {value: {get_property: [a, variables, size]}}}
`)
	long := parse(t, `tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, plugin:cloudify-terraform-plugin]
node_templates:
  a: {type: cloudify.nodes.terraform.Module, properties: {provider_upgrade: true, resource_config: {source: net, variables: {size: 2}}}}
`)
	a := short.Node("a")
	if !a.Properties.Raw().Equal(long.Node("a").Properties.Raw()) || !a.IsA("cloudify.nodes.terraform.Module") {
		t.Errorf("%v has %s, want %s", a.Types, a.Properties.Raw(), long.Node("a").Properties.Raw())
	}
	same(t, a.Properties.At("resource_config", "variables", "size").Pos(), "blueprint.yaml:6:77")
	same(t, a.Properties.At("resource_config", "backend", "absent").Pos(), "blueprint.yaml:6:3")
	same(t, must(short.Bind(value.Null()))(t).Outputs[0].Value.Raw(), "2")
}

func TestAdditionsDoNotReachCloudifyFiles(t *testing.T) {
	bound := bind(t, terrace+`imports: [old.yaml, plain.yaml]
-- old.yaml --
tosca_definitions_version: cloudify_dsl_1_3
outputs: {old: {value: {expr: 1 + 1}}}
-- plain.yaml --
outputs: {plain: {value: {expr: 1 + 1}}}
`, "")
	same(t, fmt.Sprint(bound.Outputs[0].Value.Static(), bound.Outputs[1].Value.Static()), `{"expr":"1 + 1"} 2`)
}

func TestDiagnosticsShowNoCredentialOfAURL(t *testing.T) {
	src := sourceOf(terrace + `imports: ['https://SECRET@example.test/absent.yaml?ref=v1&token=SECRET', "https://me:SECRET@example.test/faulty.yaml?sig=SECRET"]`)
	src.Fetch = func(location string) ([]byte, error) {
		if strings.Contains(location, "absent") {
			return nil, fs.ErrNotExist
		}
		return []byte("bogus: 1"), nil
	}
	_, err := blueprint.Parse(src)
	refused(t, err, `cannot import "https://xxxxxx@example.test/absent.yaml?ref=v1&token=xxxxxx"`, `faulty.yaml?sig=xxxxxx:1:1: unknown key "bogus"`)
	if strings.Contains(fmt.Sprint(err), "SECRET") {
		t.Error(err)
	}
}

func TestImportsFromOutside(t *testing.T) {
	src := sourceOf(terrace + `imports: ['https://me:pw@example.test/a/one.yaml', ../up.yaml, my--file.yaml, lib--blueprint:library]
node_templates:
  mine: {type: cloudify.nodes.Root, interfaces: {i: {op: lib--run.sh}}}
-- my--file.yaml --
inputs: {dashes: {default: 1}}
`)
	src.Fetch = func(location string) ([]byte, error) {
		text, ok := map[string]string{
			"https://me:pw@example.test/a/one.yaml": "imports: [../two.yaml]",
			"https://me:pw@example.test/two.yaml":   "inputs: {remote: {default: 1}}",
			"../up.yaml":                            "inputs: {above: {default: 1}}",
		}[location]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return []byte(text), nil
	}
	src.Stored = func(string) (blueprint.Source, error) {
		return sourceOf(terrace + `inputs: {which: {default: size}, size: {default: 4}, twice: {default: {expr: inputs.size * 2}}}
node_templates:
  db: {type: terraform.Module, interfaces: {i: {op: run.sh}}}
outputs:
  o: {value: [{get_input: {get_input: which}}, {get_input: twice}, {expr: keys(inputs)}, {get_attributes_list: [db, node_instance_index]}]}
-- run.sh --
`), nil
	}
	d := must(create(src, value.Null()))(t)
	same(t, d.Inputs.Keys(), "[above dashes lib--which lib--size lib--twice remote]")
	same(t, d.Blueprint.Inputs[5].Pos, "https://xxxxxxxx@example.test/two.yaml:1:10")
	for _, id := range []string{"mine", "lib--db"} {
		op := d.Node(id).Operations["i.op"]
		same(t, fmt.Sprint(op.Origin, " ", op.Inputs.Raw()), `library {"script_path":"run.sh"}`)
	}
	same(t, d.Node("mine").Origin+"/"+d.Node("lib--db").Origin, "/library")
	const want = `{"lib--o":[4,8,["size","twice","which"],[1]]}`
	same(t, must(d.outputs())(t), want)
	same(t, must(must(create(src, d.Inputs))(t).outputs())(t), want)
}

func TestOperationOverrides(t *testing.T) {
	b := parse(t, cloudify+`plugins: {p: {executor: central_deployment_agent, install: false}}
node_types:
  Base:
    derived_from: cloudify.nodes.Root
    interfaces:
      i:
        kept: &full {implementation: p.base, max_retries: 3, timeout: 1.5, inputs: {a: {default: 1}, b: {default: {x: 1}}, c: {required: false}}}
        tuned: *full
        swapped: *full
        disabled: *full
        retyped: *full
  Derived: {derived_from: Base, interfaces: {i: {retyped: {max_retries: 9}}}}
node_templates:
  vm: {type: cloudify.nodes.Compute}
  a:
    type: Derived
    relationships: [{type: cloudify.relationships.contained_in, target: vm}]
    interfaces:
      i: {tuned: {max_retries: 0, inputs: {b: {y: 2}, extra: 3}}, swapped: p.other, disabled: {}, stop: "echo 1\necho 2"}
      j: {kept: p.second}
`)
	for name, want := range map[string]string{
		"i.kept":   `p base central_deployment_agent {"a":1,"b":{"x":1}} 1.5s 3`,
		"tuned":    `p base central_deployment_agent {"a":1,"b":{"y":2},"extra":3} 1.5s 0`,
		"swapped":  `p other central_deployment_agent {} 0s`,
		"disabled": `  central_deployment_agent {} 0s`,
		"retyped":  `  central_deployment_agent {} 0s`,
		"stop":     `script script_runner.tasks.run host_agent {"script_source":"echo 1\necho 2"} 0s`,
	} {
		op := must(b.Node("a").Operation(name))(t)
		got := fmt.Sprintf("%s %s %s %s %s", op.Plugin, op.Task, op.Executor, op.Inputs.Raw(), op.Timeout)
		if op.MaxRetries != nil {
			got += fmt.Sprint(" ", *op.MaxRetries)
		}
		same(t, got, want)
	}
	_, err := b.Node("a").Operation("kept")
	same(t, err, `operation "kept" is ambiguous on node "a"; use one of i.kept, j.kept`)
	same(t, must(b.Node("a").Operation("absent"))(t), "<nil>")
}

func TestSteps(t *testing.T) {
	d := must(create(sourceOf(terrace+`inputs: {env: {default: prod}}
node_templates: {app: {type: terraform.Module}}
workflows:
  restart:
    parameters: {hard: {default: false}}
    steps:
      - {operation: stop, node_ids: app, where: state == "started", inputs: {force: {expr: parameters.hard}}}
      - {workflow: reload_terraform_template, parameters: {variables: {env: {get_input: env}}}, when: 'parameters.hard && inputs.env == "prod"'}
`), value.Null()))(t)
	w := d.Blueprint.Workflows["restart"]
	at := blueprint.Scope{Parameters: must(d.Parameters(w, pairs("hard", "yes"), false))(t)}
	var got []value.Value
	for _, step := range w.Steps {
		got = append(got, must(d.Evaluate(step.When, at, d))(t), must(d.Evaluate(step.Parameters, at, d))(t))
	}
	same(t, got, `[true {"node_ids":["app"],"where":"state == \"started\"","operation":"stop","operation_kwargs":{"force":true},"allow_kwargs_override":true} true {"variables":{"env":"prod"}}]`)
}

func TestLoop(t *testing.T) {
	same(t, blueprint.Loop(map[string][]string{"a": {"b", "b"}, "b": {"c"}}), "[]")
	same(t, blueprint.Loop(map[string][]string{"a": {"b"}, "b": {"c"}, "c": {"d", "x"}, "d": {"b"}}), "[b c d b]")
	same(t, blueprint.Loop(map[string][]string{"": {"a"}, "a": {""}}), "[ a ]")
}
