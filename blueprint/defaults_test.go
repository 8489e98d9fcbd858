package blueprint_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

func config(bound *blueprint.Bound, node string, fields ...string) string {
	var parts []string
	for _, field := range fields {
		parts = append(parts, bound.Node(node).Properties.At("resource_config", field).Raw().String())
	}
	return strings.Join(parts, " ")
}

func TestDefaultsLieBeneathEveryModule(t *testing.T) {
	bound := bind(t, terrace+`inputs: {config: {default: {source: s, variables: {own: 1}}}, variables: {default: {env: own}}}
module_defaults:
  backend: {name: s3, options: {bucket: b, key: {expr: node.id}}}
  backend_config: {region: eu}
  provider: [{name: aws}]
  environment_variables: {A: 1}
  variables: {env: dev, tags: {team: x, tier: 1}}
  protect: true
node_templates:
  bare: {type: terraform.Module}
  short:
    type: terraform.Module
    protect: false
    properties:
      backend: {options: {bucket: own}}
      provider: [{name: google}]
      environment_variables: {B: 2}
      variables: {tags: {tier: null, app: y}, size: 1}
  other: {type: terraform.Module, properties: {backend: {name: pg, options: {schema_name: s}}, variables: {get_input: variables}}}
  none: {type: terraform.Module, properties: {backend: null, variables: null, protect: false}}
  long: {type: cloudify.nodes.terraform.Module, properties: {resource_config: {variables: {env: prod}}}}
  empty: {type: cloudify.nodes.terraform.Module}
  computed: {type: cloudify.nodes.terraform.Module, properties: {resource_config: {get_input: config}}}
  plain: {type: cloudify.nodes.Root}
`, "")
	const all = `{"env":"dev","tags":{"team":"x","tier":1}}`
	for node, want := range map[string]string{
		"bare":     `{"name":"s3","options":{"bucket":"b","key":"bare"}} {} ` + all,
		"short":    `{"name":"s3","options":{"bucket":"own","key":"short"}} {"tags":{"team":"x","app":"y"},"size":1} {"env":"dev"}`,
		"other":    `{"name":"pg","options":{"schema_name":"s"}} {"env":"own"} ` + all,
		"none":     `{} {} null`,
		"long":     `{"name":"s3","options":{"bucket":"b","key":"long"}} {"env":"prod"} {"tags":{"team":"x","tier":1}}`,
		"empty":    `{"name":"s3","options":{"bucket":"b","key":"empty"}} {} ` + all,
		"computed": `{"name":"s3","options":{"bucket":"b","key":"computed"}} {"own":1} ` + all,
	} {
		same(t, config(bound, node, "backend", "variables", "default_variables"), want)
	}
	same(t, config(bound, "short", "provider", "environment_variables", "backend_config"), `[{"name":"google"}] {"A":1,"B":2} {"region":"eu"}`)
	same(t, config(bound, "other", "provider", "backend_config"), `[{"name":"aws"}] null`)
	var protected []string
	for _, node := range bound.Nodes {
		if node.Guards.Protect {
			protected = append(protected, node.ID)
		}
	}
	same(t, protected, "[bare other long empty computed]")
}

func TestDefaultsOfSeveralFiles(t *testing.T) {
	bound := bind(t, terrace+`imports: [base.yaml, team.yaml, late.yaml, ns--part.yaml]
module_defaults: {variables: {a: main}, lock: null}
node_templates: {m: {type: terraform.Module}}
-- base.yaml --
module_defaults: {variables: {a: base, b: base, c: base, d: base}, lock: false}
-- team.yaml --
imports: [late.yaml]
module_defaults: {variables: {b: team, c: team}}
-- late.yaml --
module_defaults: {variables: {c: late, d: late}}
-- part.yaml --
inputs: {i: {default: part}}
module_defaults: {variables: {a: part, e: {get_input: i}}}
node_templates: {m: {type: terraform.Module}}
`, "")
	same(t, config(bound, "m", "default_variables", "lock"), `{"a":"main","b":"team","c":"team","d":"late"} null`)
	same(t, config(bound, "ns--m", "default_variables"), `{"a":"main","b":"team","c":"team","d":"late","e":"part"}`)
}

func TestADefaultVariableNeverClosesALoop(t *testing.T) {
	b := parse(t, terrace+`module_defaults:
  variables:
    vpc: {get_output: [net, id]}
    zone: {expr: nodes.dns.outputs.id}
    cluster: {get_output: [cluster, id]}
    region: {expr: 'each.key ?? "global"'}
node_templates:
  account: {type: terraform.Module}
  dns: {type: terraform.Module}
  net: {type: terraform.Module, properties: {variables: {account: {get_output: [account, id]}}}}
  cluster: {type: terraform.Module, for_each: [eu]}
  app: {type: terraform.Module, for_each: [eu, us]}
`)
	same(t, order(b.Nodes), "account[] dns[net] net[account] cluster[dns net] app[cluster dns net]")
	bound := must(b.Bind(yaml(t, "")))(t)
	same(t, order(bound.Nodes), "account[] dns[net] net[account] cluster.eu[dns net] app.eu[cluster.eu dns net] app.us[dns net]")
	same(t, config(bound, "net", "default_variables"), `{"region":"global"}`)
	same(t, bound.Node("app.us").Properties.At("resource_config", "default_variables").Raw().Keys(), "[vpc zone region]")
}

const scripts = "\n-- a.sh --\n-- b.sh --\n"

func TestHooks(t *testing.T) {
	bound := bind(t, terrace+`module_defaults:
  hooks:
    before_plan: a.sh
    on_error: {implementation: a.sh, inputs: {to: {team: x}, who: {expr: node.id}}, timeout: 5}
node_templates:
  vm: {type: cloudify.nodes.Compute}
  bare: {type: terraform.Module, relationships: [{type: cloudify.relationships.contained_in, target: vm}]}
  keyed:
    type: cloudify.nodes.terraform.Module
    hooks: {before_plan: null, after_apply: {implementation: "echo\ndone", inputs: {url: {get_output: [bare, url]}}}, on_error: {inputs: {to: {pager: y}}}}
  short: {type: terraform.Module, properties: {hooks: {on_error: b.sh}}}
  none: {type: terraform.Module, hooks: null}`+scripts, "")
	for node, want := range map[string]string{
		"vm":    "",
		"bare":  `before_plan{"script_path":"a.sh"} on_error{"to":{"team":"x"},"who":"bare","script_path":"a.sh"}`,
		"keyed": `after_apply{"url":{"get_output":["bare","url"]},"script_source":"echo\ndone"} on_error{"to":{"team":"x","pager":"y"},"who":"keyed","script_path":"a.sh"}`,
		"short": `before_plan{"script_path":"a.sh"} on_error{"script_path":"b.sh"}`,
		"none":  "",
	} {
		var got []string
		for _, name := range []string{"before_plan", "before_apply", "after_apply", "on_error"} {
			if op := bound.Node(node).Operations["terrace.hooks."+name]; op != nil {
				got = append(got, name+op.Inputs.Raw().String())
				same(t, op.Plugin+" "+op.Executor, "script central_deployment_agent")
			}
		}
		same(t, strings.Join(got, " "), want)
	}
	same(t, bound.Node("keyed").Operations[blueprint.HookOnError].Timeout, "5s")
	same(t, order(bound.Nodes), "vm[] bare[vm] keyed[bare] short[] none[]")
	same(t, bound.Node("short").Properties.Raw().Equal(bound.Node("none").Properties.Raw()), "true")
}

func TestRetry(t *testing.T) {
	bound := bind(t, terrace+`inputs: {tries: {default: 5}}
module_defaults: {retry: {errors: [timeout, '5\d\d']}}
node_templates:
  bare: {type: terraform.Module}
  keyed: {type: terraform.Module, retry: {attempts: {get_input: tries}, interval: 0.5}}
  short: {type: terraform.Module, properties: {retry: {errors: [busy]}}}
  none: {type: terraform.Module, retry: null}
`, "")
	for node, want := range map[string]string{"bare": `[timeout 5\d\d] 3 <nil>`, "keyed": `[timeout 5\d\d] 5 500ms`, "short": "[busy] 3 <nil>", "none": "[] 0 <nil>"} {
		retry := bound.Node(node).Retry
		same(t, fmt.Sprint(retry.Errors, retry.Attempts, retry.Interval), want)
	}
}

func TestModuleSettingRefusals(t *testing.T) {
	module := func(body string) string { return "node_templates: {m: {type: terraform.Module, " + body + "}}" }
	for text, want := range map[string]string{
		"module_defaults: {providers: []}":                                      `did you mean "provider"?`,
		"module_defaults: {parallelism: many}\n" + module(""):                   `property "parallelism" of module_defaults must be of type integer`,
		"module_defaults: {variables: [a]}":                                     "must be of type dict",
		"module_defaults: {variables: {a: {get_input: nope}}}\n" + module(""):   `unknown input "nope"`,
		"module_defaults: {hooks: {after_aply: a.sh}}":                          `did you mean "after_apply"?`,
		"module_defaults: {workspace: {get_output: [m, w]}}\n" + module(""):     `this default makes node "m" read its own output`,
		module("properties: {hooks: [a.sh]}"):                                   "hooks must be a map",
		module("hooks: {on_error: c.sh}"):                                       "neither a file of the blueprint",
		module("hooks: {on_error: {inputs: {a: 1}}}"):                           "has no implementation",
		module("hooks: {}, properties: {hooks: {}}"):                            "both as a key and as a property",
		module("retry: {attempts: 2}"):                                          "retry has no errors",
		module("retry: {errors: x}"):                                            "errors must be a list",
		module("retry: {errors: [429]}"):                                        "must be a string",
		module("retry: {errors: ['(']}"):                                        "missing closing )",
		module("retry: {errors: [x], attempts: 0}"):                             "attempts cannot be 0",
		module("retry: {errors: [x], interval: 5s}"):                            "interval, in seconds, must be",
		module("retry: {errors: [x], interval: -1}"):                            "cannot be negative",
		module("retry: {errors: [x], atempts: 2}"):                              `did you mean "attempts"?`,
		module("retry: {errors: [{get_secret: x}]}"):                            "must be known when the deployment is created",
		"node_templates: {r: {type: cloudify.nodes.Root, retry: {errors: []}}}": "only a Terraform module can have retry",
	} {
		_, err := create(sourceOf(terrace+text+scripts), yaml(t, ""))
		if refused(t, err, want); err != nil && strings.Count(err.Error(), "blueprint.yaml:") != 1 {
			t.Errorf("want one diagnostic, got:\n%v", err)
		}
	}
}

func TestCloudifyVersionsHaveNoneOfIt(t *testing.T) {
	_, err := blueprint.Parse(sourceOf(`tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']
module_defaults: {}
node_templates:
  m: {type: cloudify.nodes.terraform.Module, for_each: [a], hooks: {}, retry: {errors: []}}
  p: {type: cloudify.nodes.terraform.Module, properties: {hooks: {}}}
`))
	refused(t, err, "module_defaults is not part of", "for_each is not part of", "hooks is not part of", "retry is not part of", `has no property "hooks"`)
}

// However a module's settings are shared out between it and the defaults, it ends up with the same.
func TestDefaultsAndNodeAddUpToTheWhole(t *testing.T) {
	var share func(random *rand.Rand, depth int) (whole, own, shared value.Value)
	share = func(random *rand.Rand, depth int) (whole, own, shared value.Value) {
		whole, own, shared = value.Map(), value.Map(), value.Map()
		for _, key := range []string{"a", "b", "c"} {
			leaf := value.List(value.Int(random.IntN(100)))
			switch random.IntN(4 + depth) {
			case 0:
				whole, own = whole.With(key, leaf), own.With(key, leaf)
			case 1:
				whole, shared = whole.With(key, leaf), shared.With(key, leaf)
			case 2:
				whole, own, shared = whole.With(key, leaf), own.With(key, leaf), shared.With(key, value.Strings("overridden"))
			case 3:
				own, shared = own.With(key, value.Null()), shared.With(key, leaf)
			default:
				w, o, s := share(random, depth-1)
				whole, own, shared = whole.With(key, w), own.With(key, o), shared.With(key, s)
			}
		}
		return whole, own, shared
	}
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		whole, own, shared := share(random, 3)
		text := fmt.Sprintf("module_defaults: {variables: %s, backend: {options: %[1]s}}\n"+
			"node_templates: {m: {type: terraform.Module, properties: {variables: %s, backend: {options: %[2]s}}}}", shared.JSON(), own.JSON())
		got := bind(t, terrace+text, "").Node("m").Properties.Raw().Get("resource_config")
		if !got.Get("backend", "options").Equal(whole) || !value.Merge(got.Get("default_variables"), got.Get("variables")).Equal(whole) {
			t.Errorf("%s\ngives %s\nwant %s", text, got, whole)
		}
	})
}
