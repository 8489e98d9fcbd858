package lockfile

import (
	"errors"
	"strings"
	"testing"
)

func block(name, version string) string {
	return "provider \"" + name + "\" {\n  version = \"" + version + "\"\n}\n"
}

func TestModulesShareAFile(t *testing.T) {
	const heading = "# Made by init.\n\n"
	var f File
	err := errors.Join(f.Keep([]byte(heading+block("b", "1")+block("c", "1"))),
		f.Add("one", []byte(block("b", "2"))), f.Add("two", []byte(block("a", "1")+block("b", "2"))))
	if want := heading + block("a", "1") + "\n" + block("b", "2") + "\n" + block("c", "1"); err != nil || string(f.Text()) != want {
		t.Fatalf("got %v\n%s", err, f.Text())
	}
	if err := f.Add("three", []byte(block("b", "3"))); err == nil || !strings.Contains(err.Error(), `one needs version "2" of b, and three needs "3"`) {
		t.Errorf("a conflict gave %v", err)
	}
}
