package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var updateDocs = flag.Bool("update", false, "rewrite the generated part of docs/teams.md")

func TestEveryExampleIsRun(t *testing.T) {
	var tests strings.Builder
	scripts, _ := filepath.Glob("testdata/*/*.txtar") // the pattern is well formed
	for _, script := range scripts {
		tests.WriteString(readFile(t, script))
	}
	blueprints, _ := filepath.Glob("../examples/*/blueprint.yaml")
	for _, blueprint := range blueprints {
		if name := filepath.Base(filepath.Dir(blueprint)); !strings.Contains(tests.String(), "$EXAMPLES/"+name) {
			t.Errorf("no script runs the example %s", name)
		}
	}
}

// listing returns an example's files, less its modules, and how many lines in them are not blank.
func listing(t *testing.T, example string) (text string, lines int) {
	dir := filepath.Join("..", "examples", example)
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "modules/") {
			return err
		}
		content := readFile(t, filepath.Join(dir, path))
		text += fmt.Sprintf("# --- %s\n%s\n", path, content)
		lines += len(strings.FieldsFunc(content, func(r rune) bool { return r == '\n' }))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(text), lines
}

func TestSideBySideIsCurrent(t *testing.T) {
	const path, marker = "../docs/teams.md", "-run SideBySide -update -->\n"
	ours, ourLines := listing(t, "environments")
	theirs, theirLines := listing(t, "environments-in-terragrunt")
	if ourLines >= theirLines {
		t.Errorf("the example has %d lines, and Terragrunt's only %d", ourLines, theirLines)
	}
	head, _, _ := strings.Cut(readFile(t, path), marker)
	want := fmt.Sprintf("%s%s<table>\n<tr><th>terrace: %d lines</th><th>Terragrunt: %d lines</th></tr>\n"+
		"<tr valign=\"top\"><td>\n\n```yaml\n%s\n```\n\n</td><td>\n\n```hcl\n%s\n```\n\n</td></tr>\n</table>\n",
		head, marker, ourLines, theirLines, ours, theirs)
	if *updateDocs {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, path) != want {
		t.Error("docs/teams.md is out of date; run: go test ./e2e -run SideBySide -update")
	}
}
