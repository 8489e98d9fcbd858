package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// conformanceStep is one workflow of a case, with what Cloudify's own engine did.
type conformanceStep struct {
	Workflow   string
	Parameters json.RawMessage
	OK         bool
	// Ran is sorted; Before holds the pairs whose order matters.
	Ran     []string
	Before  [][2]string
	Outputs map[string]any
}

func TestWorkflowsAgreeWithCloudify(t *testing.T) {
	t.Parallel()
	cases, err := filepath.Glob("testdata/conformance/*/expected.json")
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			var expected struct{ Steps []conformanceStep }
			u := newUser(t)
			u.decode(readFile(t, path), &expected)
			trace := filepath.Join(u.dir, "trace")
			u.must("blueprints", "upload", filepath.Join(suite.root, "e2e", filepath.Dir(path)), "-b", "case")
			u.must("deployments", "create", "-b", "case", "-i", "trace="+trace)
			for _, step := range expected.Steps {
				step.check(t, u, trace)
			}
		})
	}
}

func (step conformanceStep) check(t *testing.T, u user, trace string) {
	if err := os.WriteFile(trace, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	arguments := []string{"executions", "start", step.Workflow, "-d", "case"}
	if step.Parameters != nil {
		arguments = append(arguments, "-p", string(step.Parameters))
	}
	if _, err := u.terrace(arguments...); (err == nil) != step.OK {
		t.Fatalf("%s: want success %t, got %v", step.Workflow, step.OK, err)
	}
	ran := strings.FieldsFunc(readFile(t, trace), func(r rune) bool { return r == '\n' })
	if sorted := slices.Sorted(slices.Values(ran)); !slices.Equal(sorted, step.Ran) {
		t.Fatalf("%s ran %q, want %q", step.Workflow, sorted, step.Ran)
	}
	for _, pair := range step.Before {
		if slices.Contains(ran[slices.Index(ran, pair[1]):], pair[0]) {
			t.Errorf("%s: %q must come before %q in %q", step.Workflow, pair[0], pair[1], ran)
		}
	}
	if step.Outputs != nil {
		var outputs map[string]any
		u.decode(u.must("deployments", "outputs", "-b", "case"), &outputs)
		if !reflect.DeepEqual(outputs, step.Outputs) {
			t.Errorf("%s: the outputs are %v, want %v", step.Workflow, outputs, step.Outputs)
		}
	}
}
