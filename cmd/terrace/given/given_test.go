package given_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace/terrace/cmd/terrace/given"
)

func writeFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"dir/b.yaml":       "k: b\nb: no\n",
		"dir/a.yaml":       "k: a\na: 8\n",
		"dir/.a.yaml.swp":  "\x00",
		"dir/below/c.yaml": "c: 1\n",
		"k=v.yaml":         "from: file\n",
		"mes entrées.yaml": "\uFEFFcity: Zürich\r\n# note\r\nn: 1\r\n",
		"powershell.json":  "\xff\xfe{\x00\"\x00n\x00\"\x00:\x001\x00e\x003\x00}\x00\r\x00\n\x00",
		"empty.yaml":       "",
		"repeated.yaml":    "a: 1\na: 2\n",
		"octal.yaml":       "account: 0123\n",
		"list.yaml":        "- a\n",
		"misindented.yaml": "a: 1\npassword: [hunter2\n  b: : 2\n",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestForms(t *testing.T) {
	writeFiles(t)
	// A bar separates the arguments.
	for arguments, want := range map[string]string{
		"a=x y; b = z ;|c=":      `{"a":"x y","b":"z","c":""} [a b c]`,
		"pw=YWJj==|a.b=1|u=x: y": `{"pw":"YWJj==","a.b":"1","u":"x: y"} [pw a.b u]`,
		"node_ids=[tf_module_1]": `{"node_ids":"[tf_module_1]"} [node_ids]`,
		`{"n": 3}|{a: "x=y"}`:    `{"n":3,"a":"x=y"} []`,
		"a: [1.10, !!int 010]":   `{"a":[1.10,8]} []`,
		"a: x=y":                 `{"a":"x=y"} []`,
		"a=1;b=1|a: {x: 2}|b=2":  `{"a":{"x":2},"b":"2"} [b]`,
		"m: {x: 1}|m: {y: 2}":    `{"m":{"y":2}} []`,
		"k=v.yaml":               `{"from":"file"} []`,
		"dir":                    `{"k":"b","a":8,"b":false} []`,
		"dir/*.yaml":             `{"k":"b","a":8,"b":false} []`,
		"glob=dir/*.yaml":        `{"glob":"dir/*.yaml"} [glob]`,
		"mes entrées.yaml":       `{"city":"Zürich","n":1} []`,
		"powershell.json":        `{"n":1e3} []`,
		"empty.yaml":             `null []`,
	} {
		got, err := given.Read(strings.Split(arguments, "|"))
		if text := fmt.Sprint(got.Values, " ", got.Pairs); err != nil || text != want {
			t.Errorf("%s gives %s, %v; want %s", arguments, text, err, want)
		}
	}
}

func TestRefusalsNameTheCauseButShowNoValue(t *testing.T) {
	writeFiles(t)
	if err := os.Symlink("nowhere", "dangling.yaml"); err != nil {
		t.Fatal(err)
	}
	for argument, want := range map[string]string{
		"dangling.yaml":    "dangling.yaml: no such file",
		"dang*":            "dangling.yaml: no such file",
		"absent.yaml":      `cannot read "absent.yaml": no such file`,
		"absent/*.yaml":    `cannot read "absent/*.yaml"`,
		"a=x;hunter2":      `after "a" is not NAME=VALUE`,
		"octal.yaml":       "octal.yaml:1:10: YAML reads a number with a leading zero",
		"{a: [12:30]}":     "(argument):1:6: YAML reads a number",
		"a: 01.10":         "(argument):1:4: YAML reads a number",
		"list.yaml":        "list.yaml: this must be a map",
		"a:hunter2":        "must be a map",
		"{a: hunter2":      "(argument):1:1: invalid YAML",
		"misindented.yaml": "misindented.yaml:",
	} {
		_, err := given.Read([]string{argument})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want an error with %q", argument, err, want)
		}
	}
}

func TestFile(t *testing.T) {
	writeFiles(t)
	root, err := given.File("mes entrées.yaml")
	if err != nil || fmt.Sprint(root.Value, root.Get("n").Pos) != `{"city":"Zürich","n":1} mes entrées.yaml:3:4` {
		t.Errorf("got %v, %v", root, err)
	}
	for name, want := range map[string]string{
		"repeated.yaml": `:2:1: the key "a" is repeated`, "misindented.yaml": "invalid YAML", "absent.yaml": "no such file",
		"octal.yaml": ":1:10: YAML reads 0123 as 83",
	} {
		if _, err := given.File(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want an error with %q", name, err, want)
		}
	}
}
