package blueprint_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

// Each case's expected.json holds the outputs that Cloudify gives, or words that the refusal must have.
func TestCloudifyCases(t *testing.T) {
	for _, entry := range must(os.ReadDir("testdata/language"))(t) {
		t.Run(entry.Name(), func(t *testing.T) {
			dir := filepath.Join("testdata/language", entry.Name())
			expected := must(value.ParseJSON(must(os.ReadFile(filepath.Join(dir, "expected.json")))(t)))(t)
			inputs, _ := os.ReadFile(filepath.Join(dir, "inputs.yaml")) // most cases have none
			d, err := create(blueprint.Source{Files: os.DirFS(dir), Main: "blueprint.yaml"}, yaml(t, string(inputs)))
			if words, ok := expected.Lookup("error"); ok {
				refused(t, err, words.Texts()...)
			} else if got := must(must(d, err)(t).outputs())(t); !got.Equal(expected.Get("outputs")) {
				t.Errorf("got  %s\nwant %s", got, expected.Get("outputs"))
			}
		})
	}
}
