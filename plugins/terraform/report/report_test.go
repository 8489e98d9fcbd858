package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/report"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestSift(t *testing.T) {
	for _, c := range []struct {
		ignore, before, after string
		drifts                bool
	}{
		{`[]`, `{"a": null, "b": null, "c": {"d": null}}`, `{"a": "", "b": [], "c": {"d": {}}}`, false},
		{`[]`, `{"a": null}`, `{"a": false}`, true},
		{`[]`, `{"tags": {"a": "1"}}`, `{"tags": {}}`, true},
		{`["module.m"]`, `{"a": 1}`, `{"a": 2}`, false},
		{`["module.m.t.we"]`, `{"a": 1}`, `{"a": 2}`, true},
		{`["module.m.t.web[0]"]`, `{"a": 1}`, `{"a": 2}`, true},
		{`["module.m.t.web.tags.b"]`, `{"tags": null}`, `{"tags": {"b": "1"}}`, false},
		{`["*.tags"]`, `{"a": 1, "tags": {"a": "1"}}`, `{"a": 1, "tags": {"b": "1"}}`, false},
		{`["*.tags"]`, `{"a": 1, "tags": {"a": "1"}}`, `{"a": 2, "tags": {"b": "1"}}`, true},
		{`["*.rule.port"]`, `{"rule": [{"port": 1}]}`, `{"rule": [{"port": 2}]}`, false},
	} {
		ignored, err := report.ParseIgnored(parse(t, c.ignore))
		if err != nil {
			t.Fatal(err)
		}
		drift := plugins.Change{Address: `module.m["x"].t.web[1]`, Action: plugins.Update, Before: parse(t, c.before), After: parse(t, c.after)}
		repair := drift
		repair.Before, repair.After = drift.After, drift.Before
		plan := plugins.Plan{Drift: []plugins.Change{drift}, Changes: []plugins.Change{repair}}
		ignored.Sift(&plan, true)
		if got := len(plan.Drift) > 0; got != c.drifts || c.ignore != `[]` && plan.Differs() != c.drifts {
			t.Errorf("%+v: got drift %t and changes %t", c, got, plan.Differs())
		}
	}
}

func TestResourcesKeepEveryEntryAndHideSecrets(t *testing.T) {
	state, err := report.ParseState([]byte(`{"lineage": "l", "resources": [
		{"mode": "managed", "type": "a", "name": "x", "instances": [{"attributes": {"id": 12345678901234567890}}]},
		{"mode": "managed", "type": "b", "name": "x", "instances": [{"index_key": "k", "attributes":
			{"id": "root", "m": {"open": "o", "shut": "SECRET"}, "d": {"value": {"k": "SECRET", "l": "o"}, "type": "t"}, "old": [{"p": "SECRET"}]},
			"sensitive_attributes": [[{"type": "get_attr", "value": "m"}, {"type": "index", "value": {"value": "shut", "type": "string"}}],
				[{"type": "get_attr", "value": "d"}, {"type": "get_attr", "value": "k"}]]}]},
		{"module": "module.c", "mode": "data", "type": "c", "name": "x", "instances": [{"attributes": {"id": "child"}}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	published, err := report.Marker{Schema: map[string][]string{"b": {"old.p"}}}.Publish(state)
	resources := published.Resources()
	if want := []string{"x", "a.x", "b.x", "module.c.data.c.x"}; err != nil || !slices.Equal(resources.Keys(), want) || resources.Get("x", "type").Text() != "b" {
		t.Fatalf("got %s, %v", resources, err)
	}
	shown := resources.String()
	for _, want := range []string{"12345678901234567890", `"open":"o"`, `"l":"o"`} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "SECRET") {
			t.Fatalf("got %s", shown)
		}
	}
	if objects := state.Objects(); len(objects) != 2 || objects[`b.x["k"]`] == nil {
		t.Errorf("got the objects %v", objects)
	}
}

func TestLocationHoldsNoCredentials(t *testing.T) {
	for _, c := range []struct{ kind, config, want string }{
		{"s3", `{"bucket": "b", "key": "k", "secret_key": "SECRET", "region": "r"}`, "s3 bucket=b key=k"},
		{"pg", `{"conn_str": "postgres://u:SECRET@h:1/db?sslmode=disable&password=SECRET", "schema_name": "s"}`, "pg conn_str=postgres://h:1/db schema_name=s"},
		{"pg", `{"conn_str": "host=h password='SECRET host=x' dbname=db"}`, "pg conn_str=host:h,dbname:db"},
		{"http", `{"address": null}`, "http address=https://h/state?id=1"},
	} {
		getenv := func(name string) string {
			return map[string]string{"TF_HTTP_ADDRESS": "https://u:SECRET@h/state?id=1&token=SECRET&api_key=SECRET"}[name]
		}
		if got := (report.Backend{Kind: c.kind, Config: parse(t, c.config)}).Location(getenv); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestBegunReadsBothKindsOfOutput(t *testing.T) {
	got := report.Begun([]byte(`{"type": "apply_start", "hook": {"resource": {"addr": "a.done"}, "action": "create"}}
{"type": "apply_complete", "hook": {"resource": {"addr": "a.done"}, "action": "create"}}
{"type": "apply_start", "hook": {"resource": {"addr": "a.failed"}, "action": "create"}}
{"type": "apply_errored", "hook": {"resource": {"addr": "a.failed"}, "action": "create"}}
a.gone: Destroying... [id=1]
module.m["x"].a.old[0]: Creating...
{"type": "apply_start", "hook": {"reso`))
	if want := []string{"a.done", `module.m["x"].a.old[0]`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
