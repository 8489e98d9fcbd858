package crud

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

var findings = []struct {
	stdout, object string
	last, broken   bool
}{
	{stdout: `log {x} foo{"a":"1"}`, object: `{"a":"1"}`, last: true},
	{stdout: "{\"z\":\"0\"}\r\n{\"a\":\"1\"}\r\n\r\n", object: `{"a":"1"}`, last: true},
	{stdout: "\ufeff{}", object: `{}`, last: true},
	{stdout: "{\"a\":\"x\ny\"}", object: `{"a":"xy"}`, last: true},
	{stdout: `say " {"a": "}{ \" \\", "b": {}}`, object: `{"a": "}{ \" \\", "b": {}}`, last: true},
	{stdout: ""},
	{stdout: "log {x}"},
	{stdout: "{'python': {}}"},
	{stdout: `[{"a":"1"}]`},
	{stdout: `[0, {"a":"1"}, {"b":{}} ]`},
	{stdout: "{\"a\":\"1\"}\ndone", object: `{"a":"1"}`},
	{stdout: "\x1b[0m[info] {\"z\": 0} { {\"a\": {\"b\": \"\\\"}\"}} log {x}", object: `{"a": {"b": "\"}"}}`},
	{stdout: `{"a": {"b": 1}, "c": `, broken: true},
	{stdout: `{"a": oops, "b": {"c": 1}} done`, broken: true},
}

func TestFind(t *testing.T) {
	for _, want := range findings {
		got := find([]byte(want.stdout))
		if string(got.object) != want.object || got.last != want.last || got.broken != want.broken {
			t.Errorf("%q: found %q, last %t, broken %t", want.stdout, got.object, got.last, got.broken)
		}
	}
}

// findSlowly is the protocol's rule to the letter.
func findSlowly(text []byte) []byte {
	for at := len(text) - 1; at >= 0; at-- {
		if text[at] == '{' && json.Valid(text[at:]) {
			return bytes.TrimSpace(text[at:])
		}
	}
	return nil
}

func FuzzFind(f *testing.F) {
	for _, seed := range findings {
		f.Add([]byte(seed.stdout))
	}
	f.Fuzz(func(t *testing.T, stdout []byte) {
		text, found := withoutLineBreaks(stdout), find(stdout)
		if want := findSlowly(text); found.last != (want != nil) || found.last && !bytes.Equal(found.object, want) {
			t.Fatalf("found %q (last: %t), but the rule gives %q", found.object, found.last, want)
		}
		if found.braces != bytes.Contains(stdout, []byte("{")) {
			t.Fatal("output with a brace would mean that the resource is gone, or the reverse")
		}
		if found.object == nil {
			return
		}
		if _, err := flatten(found.object); err != nil || !bytes.Contains(text, found.object) {
			t.Fatalf("%q is no object of the output: %v", found.object, err)
		}
		if chatty := find(append(bytes.Clone(found.object), "\ndone"...)); !bytes.Equal(chatty.object, found.object) {
			t.Fatalf("a log line turns %q into %q", found.object, chatty.object)
		}
	})
}

// hostile returns outputs of a size that a search from every brace would take quadratic time on.
func hostile(size int) map[string][]byte {
	fill := func(unit string, parts int) string { return strings.Repeat(unit, size/parts/len(unit)) }
	outputs := map[string][]byte{}
	for name, text := range map[string]string{
		"opening": fill("{", 1), "closing": fill("}", 1), "balanced": fill("{", 2) + fill("}", 2),
		"pairs": fill("{}", 1) + ".", "members": fill(`{"a":`, 2) + fill("}", 2), "invalid": fill(`{""}`, 1),
		"escapes": "{" + fill(`\\\"`, 1) + "}", "spaces": fill("{"+strings.Repeat(" ", 999), 1),
	} {
		outputs[name] = []byte(text)
	}
	return outputs
}

// A quadratic search would need hours here, and so fail by the test timeout.
func TestFindOnTenMegabytesOfBraces(t *testing.T) {
	for name, stdout := range hostile(10 << 20) {
		if found := find(stdout); found.last || (found.object != nil) != (name == "pairs") {
			t.Errorf("%s: found %.20q", name, found.object)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	for _, megabytes := range []int{1, 10} {
		for name, stdout := range hostile(megabytes << 20) {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				b.SetBytes(int64(len(stdout)))
				for b.Loop() {
					find(stdout)
				}
			})
		}
	}
}
