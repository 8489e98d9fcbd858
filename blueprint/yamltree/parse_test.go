package yamltree_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/terrace/terrace/blueprint/yamltree"
)

func parse(data string) (*yamltree.Document, error) {
	text, err := yamltree.Decode("f", []byte(data))
	if err != nil {
		return nil, err
	}
	return yamltree.Parse("f", text)
}

func mustParse(t *testing.T, data string) *yamltree.Node {
	t.Helper()
	doc, err := parse(data)
	if err != nil {
		t.Fatalf("%.200q: %v", data, err)
	}
	return doc.Root
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"[yes, No, ON, off, y, oFF, ~, null]":                          `[true,false,true,false,"y","oFF",null,null]`,
		"[0755, 0x1F, 0b11, 1_000, +1, 12:30, -0, 0_]":                 `[493,31,3,1000,1,750,0,0]`,
		"[1., .5, 1.10, 1.0e+3, 1:30.5, -.inf]":                        `[1.0,0.5,1.1,1000.0,90.5,"-inf"]`,
		"[1e3, 1.0e3, -.5, 089, 0o17, 80:80, 0:30, 2001-01-01]":        `["1e3","1.0e3","-.5","089","0o17","80:80","0:30","2001-01-01"]`,
		"[123456789012345678901234567890, 0.1234567890123456789]":      `[123456789012345678901234567890,0.1234567890123456789]`,
		"[!!str 0755, !!float 1, !!int '3', 'yes']":                    `["0755",1.0,3,"yes"]`,
		"{on: 1, 80: 2, ~: 3}":                                         `{"true":1,"80":2,"null":3}`,
		`{a: [host:80, arn:aws:iam::1:x, a?b], "b":1, c:[2]}`:          `{"a":["host:80","arn:aws:iam::1:x","a?b"],"b":1,"c":[2]}`,
		"a: x\ty\nb: \"x\ty\"":                                         `{"a":"x\ty","b":"x\ty"}`,
		"a: {b: long\n  words}":                                        `{"a":{"b":"long words"}}`,
		"a: 'x\n\n  '' y'":                                             `{"a":"x\n' y"}`,
		"a: >\n  x\n  y":                                               `{"a":"x y"}`,
		"a: |-\n  x  \nb: |\n  y\n":                                    `{"a":"x  ","b":"y\n"}`,
		"a: |+\nb: |+\n\nc: >+\n":                                      `{"a":"","b":"\n","c":""}`,
		"a: |2\n    x\n\n":                                             `{"a":"  x\n"}`,
		"a: |-\n  x\n    \nb: 1":                                       `{"a":"x\n  ","b":1}`,
		"- k: | # c\n    \tx\n    \ty\n  j: 1":                         `[{"k":"\tx\n\ty\n","j":1}]`,
		"a: >\n\n  x\n  y\n\n  z\n   w\n  v\n\n":                       `{"a":"\nx y\nz\n w\nv\n"}`,
		"a: \"x\n  b: |\n  y\"\nc: [it's, # '\n  ']']\nd: |\n e":       `{"a":"x b: | y","c":["it's","]"],"d":"e"}`,
		"a: !!str\nb: &x !!null # c\nc: !!seq\n- *x\nd: !!str\n  1":    `{"a":"","b":null,"c":[null],"d":"1"}`,
		"a: 1\nb: 2\na: 3":                                             `{"a":3,"b":2}`,
		"- &x {k: 1, j: 1}\n- &y {k: 2, i: 2}\n- {j: 3, <<: [*x, *y]}": `[{"k":1,"j":1},{"k":2,"i":2},{"k":1,"i":2,"j":3}]`,
		"[&x 1, &x 2, *x]":                                             `[1,2,2]`,
		"%YAML 1.1\n---\na: 1\n...\n":                                  `{"a":1}`,
		"# nothing\n":                                                  `null`,
	} {
		if got := mustParse(t, text).Value.String(); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestSavedFormsAgreeInValueAndPosition(t *testing.T) {
	const clean = "# é\nä:   x   \nb: { c: [ !!str ü , host:80 ] }\nd: >\n  one\n  two\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range []string{clean, windows, "\uFEFF" + windows, wide} {
		root := mustParse(t, data)
		got := fmt.Sprint(root.Value, root.Get("ä").Pos, root.Get("b", "c").Members[1].Pos, root.Keys[2].Pos)
		if want := `{"ä":"x","b":{"c":["ü","host:80"]},"d":"one two\n"} f:2:6 f:3:21 f:4:1`; got != want {
			t.Errorf("%q gives %s, want %s", data, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb, tower := "a0: &a0 [x, x]\n", "a0: &a0 x\n"
	for n := 1; n < 110; n++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", n, n-1)
		tower += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", n, n-1)
	}
	for text, want := range map[string]string{
		"a: 1\n b: 2":                            "invalid YAML",
		"a:\n\tb: 1":                             "f:2:1: invalid YAML",
		"a: !secret x":                           "f:1:4: the tag !secret is unknown",
		"a: &x [*x]":                             `f:1:8: unknown anchor "x"`,
		"a: {<<: 1}":                             "<< takes a map",
		"a: 1\n---\nb: 2":                        "one YAML document",
		"a: 1\nb: caf\xe9\n":                     "f:2:7: this is not UTF-8",
		bomb:                                     "aliases expand to more than the limit",
		tower:                                    "nested deeper than the limit",
		strings.Repeat("[", 20000):               "nested deeper than the limit",
		strings.Repeat("- ", 20000):              "nested deeper than the limit",
		strings.Repeat("#", yamltree.MaxBytes+1): "larger than the limit",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want an error with %q", text, err, want)
		}
	}
}

func TestHintsNameWhatAnEditorHides(t *testing.T) {
	for text, want := range map[string]string{"a:\n\tb: 1": "tab", "a: 1\nb:\u00A02\nc: 3": "no-break space", "```yaml\na: 1\n```": "Markdown"} {
		_, err := parse(text)
		if located, ok := errors.AsType[*yamltree.Error](err); !ok || !strings.Contains(located.Hint, want) {
			t.Errorf("%q gives %#v, want a hint with %q", text, err, want)
		}
	}
}

// A long map is parsed in pieces, which must not show.
func TestLongMaps(t *testing.T) {
	const entry = "  n%d:\n    <<: *base\n    empty:\n    list:\n    - {\n  inner: %[1]d}\n    text: |\n      n0: x\n"
	text := "base: &base {k: 1}\nnodes:\n"
	for n := range 500 {
		text += fmt.Sprintf(entry, n)
	}
	for _, ending := range []string{"last: 1\n", "&anchored last: 1\n"} {
		root := mustParse(t, text+ending)
		if len(root.Keys) != 3 || len(root.Get("nodes").Keys) != 500 {
			t.Fatalf("got the keys %v", root.Value.Keys())
		}
		for n, node := range root.Get("nodes").Members {
			if want := fmt.Sprintf(`{"k":1,"empty":null,"list":[{"inner":%d}],"text":"n0: x\n"}`, n); node.Value.String() != want {
				t.Fatalf("entry %d is %s, want %s", n, node.Value, want)
			}
		}
	}
	if _, err := parse(text + " misindented: 1\n"); err == nil || !strings.HasPrefix(err.Error(), "f:4003:2") {
		t.Errorf("got %v, want an error on the last line", err)
	}
}
