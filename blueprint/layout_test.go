package blueprint_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
)

const estate = terrace + `inputs: {workers: {default: 2}}
node_templates:
  db: {type: cloudify.nodes.Root, instances: {deploy: 2}}
  ip: {type: cloudify.nodes.Root}
  vm:
    type: cloudify.nodes.Compute
    relationships: [{type: cloudify.relationships.connected_to, target: ip}]
  worker:
    type: cloudify.nodes.Root
    capabilities: {scalable: {properties: {default_instances: {get_input: workers}}}}
    relationships:
      - {type: cloudify.relationships.contained_in, target: vm}
      - {type: cloudify.relationships.connected_to, target: db, properties: {connection_type: all_to_one}}
groups: {cell: {members: [vm, ip, worker]}}
policies: {p: {type: cloudify.policies.scaling, targets: [cell], properties: {default_instances: 2}}}
`

// sketch writes each instance as its node and index, followed by its links.
func sketch(instances []blueprint.Instance) string {
	names := map[string]string{}
	for _, instance := range instances {
		names[instance.ID] = fmt.Sprint(instance.Node, instance.Index)
	}
	var words []string
	for _, instance := range instances {
		word := names[instance.ID]
		for _, link := range instance.Links {
			word += ">" + names[link.Target]
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func idOf(instances []blueprint.Instance, node string, index int) string {
	return instances[slices.IndexFunc(instances, func(i blueprint.Instance) bool { return i.Node == node && i.Index == index })].ID
}

func TestLayoutAndResize(t *testing.T) {
	bound := bind(t, estate, "")
	first := must(bound.Layout(nil, nil))(t)
	same(t, sketch(first), "db1 db2 ip1 ip2 vm1>ip1 vm2>ip2 worker1>vm1>db1 worker2>vm1>db1 worker3>vm2>db1 worker4>vm2>db1")
	if last := first[len(first)-1]; !regexp.MustCompile(`^worker_[a-z0-9]{6}$`).MatchString(last.ID) || last.Host != idOf(first, "vm", 2) {
		t.Errorf("got %+v", last)
	}
	resize := func(from []blueprint.Instance, r blueprint.Resize) []blueprint.Instance {
		return must(bound.Layout(from, &r))(t)
	}
	same(t, sketch(resize(first, blueprint.Resize{Entity: "worker", Delta: -1, Include: []string{idOf(first, "worker", 1)}})),
		"db1 db2 ip1 ip2 vm1>ip1 vm2>ip2 worker2>vm1>db1 worker3>vm2>db1")
	same(t, sketch(resize(first, blueprint.Resize{Entity: "cell", Delta: -1, Exclude: []string{idOf(first, "worker", 4)}})),
		"db1 db2 ip2 vm2>ip2 worker3>vm2>db1 worker4>vm2>db1")
	same(t, len(resize(first, blueprint.Resize{Entity: "worker", Delta: 1, Compute: true})), "16")

	none := resize(first, blueprint.Resize{Entity: "worker", Delta: -2})
	same(t, sketch(resize(none, blueprint.Resize{Entity: "cell", Delta: 1})), "db1 db2 ip1 ip2 ip3 vm1>ip1 vm2>ip2 vm3>ip3")

	moved := resize(first, blueprint.Resize{Entity: "db", Delta: -1, Include: []string{idOf(first, "db", 1)}})
	same(t, sketch(resize(moved, blueprint.Resize{Entity: "db", Delta: 1})),
		"db2 db3 ip1 ip2 vm1>ip1 vm2>ip2 worker1>vm1>db2 worker2>vm1>db2 worker3>vm2>db2 worker4>vm2>db2")

	for want, r := range map[string]blueprint.Resize{
		`did you mean "worker"?`: {Entity: "wroker", Delta: 1},
		"which has 2":            {Entity: "db", Delta: -3},
		`unknown instance "x"`:   {Entity: "db", Delta: -1, Include: []string{"x"}},
		"keep every excluded":    {Entity: "db", Delta: -2, Exclude: []string{idOf(first, "db", 1)}},
		"limit":                  {Entity: "cell", Delta: 1 << 62},
	} {
		_, err := bound.Layout(first, &r)
		refused(t, err, want)
	}
}

func TestUpdateKeepsAScaledCountUntilItIsEdited(t *testing.T) {
	bound := bind(t, estate, "")
	scaled := must(bound.Layout(must(bound.Layout(nil, nil))(t), &blueprint.Resize{Entity: "worker", Delta: 2}))(t)
	if again := must(bound.Layout(scaled, nil))(t); !reflect.DeepEqual(again, scaled) {
		t.Errorf("got  %v\nwant %v", again, scaled)
	}
	same(t, sketch(must(bind(t, estate, "workers: 1").Layout(scaled, nil))(t)), "db1 db2 ip1 ip2 vm1>ip1 vm2>ip2 worker1>vm1>db1 worker3>vm2>db1")
}

func TestUpdateMovesAnInstanceRatherThanReplacingIt(t *testing.T) {
	before := must(bind(t, terrace+"node_templates: {app: {type: terraform.Module}, gone: {type: terraform.Module}}", "").Layout(nil, nil))(t)
	after := must(bind(t, terrace+`node_templates:
  box: {type: cloudify.nodes.Root}
  app: {type: terraform.Module, relationships: [{type: cloudify.relationships.contained_in, target: box}]}
groups: {g: {members: [app]}}
policies: {p: {type: cloudify.policies.scaling, targets: [g], properties: {default_instances: 2}}}
`, "").Layout(before, nil))(t)
	same(t, sketch(after), "box1 app1>box1 app2>box1")
	same(t, idOf(after, "app", 1), idOf(before, "app", 1))
}
