package blueprint_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

const (
	terrace  = "tosca_definitions_version: terrace_1_0\n"
	cloudify = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml]\n"
	// holder is a node type with two free properties.
	holder  = "node_types: {T: {derived_from: cloudify.nodes.Root, properties: {p: {default: 0}, q: {default: 0}}}}\n"
	unknown = `"` + value.UnknownText + `"`
	masked  = `"` + value.Mask + `"`
)

// sourceOf takes a main file, followed by any others in txtar form.
func sourceOf(text string) blueprint.Source {
	archive := txtar.Parse([]byte(text))
	files := fstest.MapFS{"blueprint.yaml": {Data: archive.Comment}}
	for _, file := range archive.Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	return blueprint.Source{Files: files, Main: "blueprint.yaml"}
}

func must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func yaml(t testing.TB, text string) value.Value {
	t.Helper()
	return must(yamltree.Parse("test", text))(t).Root.Value
}

func parse(t testing.TB, text string) *blueprint.Blueprint {
	t.Helper()
	return must(blueprint.Parse(sourceOf(text)))(t)
}

func bind(t testing.TB, text, inputs string) *blueprint.Bound {
	t.Helper()
	return must(parse(t, text).Bind(yaml(t, inputs)))(t)
}

func same(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func refused(t *testing.T, err error, wants ...string) {
	t.Helper()
	if _, ok := errors.AsType[blueprint.Diagnostics](err); !ok {
		t.Errorf("got %v, want diagnostics with %q", err, wants)
		return
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%.2000v", want, err)
		}
	}
}

// deployment is a runtime held in memory. Runtime properties are by node, or by instance id.
type deployment struct {
	*blueprint.Bound
	instances  []blueprint.Instance
	properties value.Value
}

func deploy(bound *blueprint.Bound, err error) (*deployment, error) {
	if err != nil {
		return nil, err
	}
	instances, err := bound.Layout(nil, nil)
	return &deployment{Bound: bound, instances: instances}, err
}

// create goes through every phase that can refuse a blueprint.
func create(src blueprint.Source, inputs value.Value) (*deployment, error) {
	b, err := blueprint.Parse(src)
	if err != nil {
		return nil, err
	}
	return deploy(b.Bind(inputs))
}

func (d *deployment) outputs() (value.Value, error) {
	outputs := value.Map()
	var problems blueprint.Diagnostics
	for _, output := range d.Outputs {
		v, err := d.Evaluate(output.Value, blueprint.Scope{}, d)
		found, _ := errors.AsType[blueprint.Diagnostics](err)
		outputs, problems = outputs.With(output.Name, v), append(problems, found...)
	}
	if problems != nil {
		return outputs, problems
	}
	return outputs, nil
}

func (d *deployment) Instances(node string) []*blueprint.Instance {
	var found []*blueprint.Instance
	for at := range d.instances {
		if d.instances[at].Node == node {
			found = append(found, &d.instances[at])
		}
	}
	return found
}

func (d *deployment) RuntimeProperties(id string) value.Value {
	if own, ok := d.properties.Lookup(id); ok {
		return own
	}
	return d.properties.Get(id[:strings.LastIndex(id, "_")])
}

func (*deployment) Secret(name string) (value.Value, error) {
	if text, ok := map[string]string{"password": "hunter2", "json": `{"keys": ["hunter2"]}`}[name]; ok {
		return value.String(text), nil
	}
	return value.Null(), fmt.Errorf("there is no secret %q", name)
}

func (*deployment) Env(name string) (string, bool) { return "hunter2", name == "TOKEN" }

func (*deployment) Capability(deployment, name string) (value.Value, error) {
	return value.Strings(deployment, name), nil
}

func (*deployment) Labels(key string) []string {
	return map[string][]string{"csys-obj-parent": {"parent"}, "tier": {"gold", "silver"}}[key]
}

func (*deployment) GroupMembers(string) ([]string, error) { return []string{"d1", "d2"}, nil }

func (*deployment) Consumers() ([]blueprint.Consumer, error) {
	return []blueprint.Consumer{{ID: "c1", Name: "First"}}, nil
}

func (*deployment) Deployment() blueprint.DeploymentInfo {
	return blueprint.DeploymentInfo{ID: "dep", Name: "Dep", Blueprint: "bp", Owner: "me", Tenant: "us"}
}
