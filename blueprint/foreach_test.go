package blueprint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
)

// order lists each node with those that it reads or has a relationship to.
func order(nodes []*blueprint.Node) string {
	var lines []string
	for _, node := range nodes {
		var after []string
		for _, read := range node.References {
			after = append(after, read.Node)
		}
		for _, r := range node.Relationships {
			after = append(after, r.Target)
		}
		slices.Sort(after)
		lines = append(lines, fmt.Sprint(node.ID, slices.Compact(after)))
	}
	return strings.Join(lines, " ")
}

// property evaluates one of a node's properties for its first instance.
func (d *deployment) property(t *testing.T, node string, path ...string) string {
	t.Helper()
	return must(d.Evaluate(d.Node(node).Properties.At(path...), blueprint.Scope{Self: d.Instances(node)[0]}, d))(t).String()
}

const regions = terrace + holder + `inputs: {regions: {type: dict}}
node_templates:
  net:
    type: T
    for_each: inputs.regions
    when: each.value.enabled ?? true
    properties: {p: {expr: each.value.cidr}, q: {expr: 'deployment.id + "/" + node.template + "/" + node.id'}}
  app:
    type: T
    for_each: {get_input: regions}
    when: each.value.enabled ?? true
    properties:
      p: [{get_output: [net, id]}, {expr: 'nodes.net.outputs.id + "@" + each.key'}]
      q: [{get_property: [net, p]}, {get_property: [net, q]}]
  peer:
    type: T
    for_each: [1]
    properties: {p: {get_output: [{expr: '"net." + "us"'}, id]}, q: {expr: each}}
  one: {type: T, properties: {p: {get_output: [net.eu, id]}, q: {expr: 'nodes["net.eu"].outputs.id'}}}
  every: {type: T, properties: {p: {get_output: [net.*, id]}}}
  summed: {type: T, properties: {p: {expr: 'values(nodes["net.*"].outputs.id)'}}}
`

func TestForEach(t *testing.T) {
	b := parse(t, regions)
	same(t, order(b.Nodes), "net[] app[net] peer[] one[net] every[net] summed[net]")
	d := must(deploy(b.Bind(yaml(t, "regions: {eu: {cidr: a}, us: {cidr: b}, ap: {enabled: false}}"))))(t)
	same(t, order(d.Nodes), "net.eu[] net.us[] app.eu[net.eu] app.us[net.us] peer.1[net.us] one[net.eu] every[net.eu net.us] summed[net.eu net.us]")
	same(t, []string{d.Node("app.us").Template, d.Node("one").Template}, "[app one]")

	d.properties = yaml(t, "{net.eu: {outputs: {id: {value: E}}}, net.us: {outputs: {id: {value: U}}}}")
	for node, want := range map[string]string{
		"net.eu": `{"use_external_resource":false,"p":"a","q":"dep/net/net.eu"}`,
		"app.us": `{"use_external_resource":false,"p":["U","U@us"],"q":["b","dep/net/net.us"]}`,
		"peer.1": `{"use_external_resource":false,"p":"U","q":{"key":"1","value":1}}`,
		"one":    `{"use_external_resource":false,"p":"E","q":"E"}`,
		"every":  `{"use_external_resource":false,"p":{"eu":"E","us":"U"},"q":0}`,
		"summed": `{"use_external_resource":false,"p":["E","U"],"q":0}`,
	} {
		same(t, d.property(t, node), want)
	}
}

func TestAddingAKeyChangesOnlyThoseThatReadAll(t *testing.T) {
	before := bind(t, regions, "regions: {eu: {cidr: a}, us: {cidr: b}}")
	after := bind(t, regions, "regions: {ap: {cidr: c}, us: {cidr: b}, eu: {cidr: a}}")
	var changed []string
	for _, node := range before.Nodes {
		if !node.Properties.Raw().Equal(after.Node(node.ID).Properties.Raw()) {
			changed = append(changed, node.ID)
		}
	}
	same(t, changed, "[every summed]")
}

func TestOutputReadsFollowTheExpansion(t *testing.T) {
	read := func(reads []blueprint.Reference) (lines []string) {
		for _, read := range reads {
			lines = append(lines, fmt.Sprint(read.Node, ":", read.Output, "@", read.Pos.Line))
		}
		return lines
	}
	bound := bind(t, terrace+`node_templates:
  a: {type: terraform.Module, for_each: [x, z]}
  b: {type: terraform.Module, for_each: [z], properties: {variables: {v: {get_output: [a, own]}}}}
  c: {type: terraform.Module, properties: {variables: {v: {get_output: [a.*, all]}}}}
outputs: {o: {value: {get_output: [c, plain]}}}`, "")
	same(t, read(bound.Blueprint.OutputReads()), "[a:own@4 a:all@5 c:plain@6]")
	same(t, read(bound.OutputReads()), "[c:plain@6 a.z:own@4 a.x:all@5 a.z:all@5]")
}

func TestForEachInRelationshipsAndOperations(t *testing.T) {
	d := must(deploy(parse(t, terrace+holder+`node_templates:
  vm: {type: cloudify.nodes.Compute, for_each: [a, b]}
  cache: {type: T, for_each: [a, b], when: 'each.key == "a"'}
  app:
    type: T
    for_each: {a: {get_secret: password}, b: {get_output: [cache.a, url]}}
    properties: {p: {expr: each.value}}
    relationships:
      - {type: cloudify.relationships.contained_in, target: vm}
      - type: cloudify.relationships.depends_on
        target: cache
        target_interfaces: {i: {op: {implementation: "x\ny", inputs: {who: {expr: node.id}}}}}
  front:
    type: T
    relationships: [{type: cloudify.relationships.depends_on, target: app.*}, {type: cloudify.relationships.contained_in, target: vm.b}]
workflows: {w: {steps: [{operation: create, node_ids: [app, vm.a]}]}}
`).Bind(yaml(t, ""))))(t)
	same(t, order(d.Nodes), "vm.a[] vm.b[] cache.a[] app.a[cache.a vm.a] app.b[cache.a vm.b] front[app.a app.b vm.b]")
	same(t, []string{d.Node("app.a").Host, d.Node("app.b").Host, d.Node("front").Host}, "[vm.a vm.b vm.b]")
	same(t, d.Instances("app.b")[0].Container, d.Instances("vm.b")[0].ID)
	same(t, d.Node("app.a").Relationships[1].TargetOperations["i.op"].Inputs.At("who").Raw(), `"app.a"`)
	same(t, d.Secrets[0].Name+d.property(t, "app.a", "p"), "password"+masked)
}

func TestForEachInANamespace(t *testing.T) {
	bound := bind(t, terrace+`imports: [ns--part.yaml]
outputs: {o: {value: {get_property: [ns--b.*, variables, v]}}}
-- part.yaml --
node_templates:
  a: {type: terraform.Module, for_each: [x], properties: {workspace: {expr: node.id}}}
  b: {type: terraform.Module, for_each: [x], properties: {variables: {v: {get_property: [a, workspace]}, w: {expr: nodes.a.outputs.o}}}}
`, "")
	same(t, order(bound.Nodes), "ns--a.x[] ns--b.x[ns--a.x]")
	same(t, bound.Outputs[0].Value.Raw(), `{"x":"ns--a.x"}`)
}

func TestRenamesWithForEach(t *testing.T) {
	bound := bind(t, terrace+holder+`node_templates:
  a: {type: T, for_each: [x], renamed_from: old}
  b: {type: T, for_each: [x, w, z], renamed_from: {x: b, w: b.v}}
  c: {type: T, renamed_from: c.x}`, "")
	var renames []string
	for _, node := range bound.Nodes {
		renames = append(renames, node.ID+"<"+node.RenamedFrom)
	}
	same(t, renames, "[a.x<old.x b.x<b b.w<b.v b.z< c<c.x]")
}

func TestARenameCannotMoveAState(t *testing.T) {
	text := func(properties string) string {
		return terrace + `module_defaults:
  backend: {name: s3, options: {key: {expr: 'deployment.id + "/" + node.id'}}}
  variables: {name: {expr: node.id}}
node_templates: {new: {type: terraform.Module, renamed_from: old, properties: {` + properties + "}}}"
	}
	_, err := parse(t, text("")).Bind(yaml(t, ""))
	refused(t, err, `node "new" is renamed, and its backend is made from its id`)
	_, err = parse(t, text("backend: null, workspace: {expr: node.template}")).Bind(yaml(t, ""))
	refused(t, err, "its workspace is made from its id")
	bind(t, text(`backend: {options: {key: {expr: 'deployment.id + "/old"'}}}`), "")
}

func TestForEachRefusals(t *testing.T) {
	const family = "  a: {type: T, for_each: inputs.keys}\n"
	reader := func(body string) string { return family + "  b: {type: T, " + body + "}\n" }
	for _, c := range []struct{ nodes, keys, want string }{
		{family, "[x, x]", `has the key "x" twice`},
		{family, "['a b']", `"a b" cannot be a key`},
		{family, "{'../x': 1}", `"../x" cannot be a key`},
		{family, "['']", `"" cannot be a key`},
		{family, "[" + strings.Repeat("k", 101) + "]", "1 to 100 letters"},
		{family, "[no]", "cannot be a boolean"},
		{family, "[{name: x}]", "cannot be a map"},
		{family, "x", "must be a list or a map, not a string"},
		{family, "null", "must be a list or a map, not null"},
		{family, "{get_secret: x}", "for_each must be known"},
		{"  a: {type: T, for_each: [{get_env: X}]}", "[]", "a key of for_each must be known"},
		{"  a: {type: T, for_each: 'map(1..100001, string(#))'}", "[]", "limit of 100000 nodes"},
		{"  a: {type: T, for_each: node.id}", "[]", "node has a meaning only in a node"},
		{"  a: {type: T, for_each: 3}", "[]", "for_each must be a string or a list or a map"},
		{family + "  a.x: {type: T}", "[x]", `makes the id "a.x", which another node has`},
		{family + "  a.x: {type: T, for_each: [z]}", "[x.z]", `makes the id "a.x.z"`},
		{reader("properties: {p: {get_output: [a, o]}}"), "[x]", "write a.KEY for one or a.* for all"},
		{reader("properties: {p: {expr: nodes.a.outputs.o}}"), "[x]", "stands for several"},
		{reader("relationships: [{type: cloudify.relationships.depends_on, target: a}]"), "[x]", "stands for several"},
		{reader("relationships: [{type: cloudify.relationships.depends_on, target: a.z}]"), "[x]", `has no key "z"`},
		{reader("relationships: [{type: cloudify.relationships.contained_in, target: a.*}]"), "[x]", "contained in all"},
		{reader("properties: {p: {get_output: [a.europ, o]}}"), "[europe]", `did you mean "europe"?`},
		{reader("for_each: [z], properties: {p: {get_output: [a, o]}}"), "[x]", `has no key "z"`},
		{reader("for_each: [x], when: false") + "outputs: {o: {value: {get_output: [b.x, o]}}}", "[]", "left it out"},
		{reader("properties: {p: {expr: each.key}}"), "[x]", "only in a node with for_each"},
		{reader("properties: {p: {expr: node.name}}"), "[x]", `node has no "name"`},
		{reader(`when: 'deployment.id == "x"'`), "[x]", "when cannot read deployment"},
		{reader("renamed_from: {x: c}"), "[x]", "only beside for_each"},
		{reader("for_each: [x], renamed_from: {x: c, z: c}"), "[x]", `both "b.x" and "b.z" are renamed from "c"`},
		{family + "groups: {g: {members: [a]}}\npolicies: {p: {type: cloudify.policies.scaling, targets: [g]}}", "[x]", "cannot be in the scaling group"},
	} {
		_, err := create(sourceOf(terrace+holder+"inputs: {keys: {required: false}}\nnode_templates:\n"+c.nodes), yaml(t, "keys: "+c.keys))
		refused(t, err, c.want)
	}
}
