package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// user runs terrace with an empty home, for tests that are easier to write in Go than as scripts.
type user struct {
	t   *testing.T
	dir string
}

func newUser(t *testing.T) user { return user{t, t.TempDir()} }

func (u user) terrace(arguments ...string) (stdout string, err error) {
	var stderr strings.Builder
	cmd := exec.Command(suite.binary, arguments...)
	cmd.Dir, cmd.Env, cmd.Stderr = u.dir, environment("terraform", u.dir), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("terrace %s: %w\n%s%s", strings.Join(arguments, " "), err, output, &stderr)
	}
	return string(output), err
}

func (u user) must(arguments ...string) string {
	u.t.Helper()
	stdout, err := u.terrace(arguments...)
	if err != nil {
		u.t.Fatal(err)
	}
	return stdout
}

func (u user) decode(text string, into any) {
	u.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		u.t.Fatalf("%v in %s", err, text)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
